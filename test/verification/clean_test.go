package verification_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"emend/agent/event"
	"emend/agent/verdict"
	"emend/test/harness"
	"emend/test/testenv"
)

// waiting is a check that runs the suite once the test lets it.
func (p project) waiting() (check string, goAhead func()) {
	return "until test -f '" + filepath.Join(p.Home, "go-ahead") + "'; do sleep 0.05; done; " + py.suite,
		func() { testenv.Write(p.T, p.Home, map[string]string{"go-ahead": ""}) }
}

func TestSavingAFileDuringTheChecks(t *testing.T) {
	during := func(t *testing.T, edits, typed string) (project, harness.Result) {
		p := open(t)
		check, goAhead := p.waiting()
		p.Write(configured(check))
		flags := p.flags([]any{py.fix(), py.writeTest(), claim}, append([]string{"--json", "--edits", edits}, unconfined...)...)
		process := p.Start(p.Command(append([]string{"run", "Make double double"}, flags...)...))
		process.Await(event.CheckStarted)
		p.Write(map[string]string{"test_mine.py": typed})
		goAhead()
		return p, process.Wait()
	}
	t.Run("makes the pass stale", func(t *testing.T) {
		p, result := during(t, "review", "this is not Python")
		result.Want(0)
		end := p.end()
		equal(t, "the answer", end.Answer, claim)
		equal(t, "stale at the end", end.Verdict.Stale, true)
		equal(t, "proof", p.verdict(verdict.Passed).Proof.Status, verdict.Proven)
	})
	t.Run("has --edits verified check again", func(t *testing.T) {
		p, result := during(t, "verified", "x = 1\n")
		result.Want(0, "run again")
		equal(t, "stale", p.verdict(verdict.Passed).Stale, false)
		equal(t, "accepted", p.holds(py.source, "n * 2"), true)
	})
	t.Run("and go by what it then finds", func(t *testing.T) {
		p, result := during(t, "verified", py.test("mine", "double(2)", 3)[py.file("mine")])
		result.Want(4, "test_mine")
		equal(t, "accepted", p.holds(py.source, "n * 2"), false)
	})
}

const writeUtil = "mkdir -p lib && echo 'TWO = 2' > lib/util.py"

var (
	ignoresLib = map[string]string{".gitignore": "lib/\nnode_modules\n__pycache__/\n"}
	useUtil    = harness.Edit(py.source, "return n + 1", "from lib.util import TWO\n    return n * TWO")
)

func TestAnIgnoredFileThatACommandWroteIsNotThere(t *testing.T) {
	for name, first := range map[string]string{"alone": "true", "beside an install": "mkdir -p node_modules/dep && touch node_modules/dep/index.js"} {
		t.Run(name, func(t *testing.T) {
			p := open(t, ignoresLib)
			p.set("verifyRepairs", "0")
			p.task([]any{harness.Shell(first), harness.Shell(writeUtil), useUtil, py.writeTest(), harness.Shell(py.suite), claim}).Want(4, "No module named 'lib'", "emend take lib/util.py")
			p.verdict(verdict.Failed)
			p.Run("take", "lib/util.py").Want(0)
			p.Run("verify").Want(0)
		})
	}
}

func TestNorIsOneThatAnAgentsCheckWrote(t *testing.T) {
	p := open(t, ignoresLib)
	p.set("verifyRepairs", "1")
	p.task([]any{useUtil, py.writeTest(), claim, submit(writeUtil + " && " + py.command("double"))}).Want(4)
	check(t, p.verdict(verdict.Failed), py.suite, verdict.Failed)
}

func TestNorOneOfAnEarlierSession(t *testing.T) {
	p := open(t, ignoresLib, map[string]string{"t.sh": "test -f lib/util.py\n"})
	p.set("verifyRepairs", "0")
	p.task([]any{harness.Shell(writeUtil + " && sh t.sh"), "Done."}, "--check", writeUtil).Want(0)
	p.fix("sh t.sh", submit()).Want(4)
	check(t, p.verdict(verdict.Failed), "sh t.sh", verdict.Failed)
}

func TestAnInstallByAScriptIsTheVerdictsCondition(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "make")
	p := node.open(t, map[string]string{
		".gitignore": "node_modules\n", "dep/package.json": `{"name": "dep", "version": "1.0.0"}`, "dep/index.js": "module.exports = 2;\n",
		"Makefile": "deps:\n\tnpm install --offline --no-audit --no-save ./dep\n",
	}, node.test("old", "add(1, 1)", 5))
	use := harness.Edit(node.source, "n + 1", "n * require('dep')")
	p.task([]any{harness.Shell("make deps"), use, node.writeTest(), claim}).Want(0, "needs an install", "`make deps` installed")
	v := p.verdict(verdict.Passed)
	equal(t, "installs", strings.Join(v.Installed, "; "), "make deps")
	check(t, v, node.suite, verdict.AlreadyFailing)
}

func TestAnEditWithinAPackageIsNoInstall(t *testing.T) {
	t.Parallel()
	p := node.open(t, map[string]string{
		".gitignore": "node_modules\n", "node_modules/dep/package.json": `{"name": "dep"}`, "node_modules/dep/index.js": "module.exports = 3;\n",
	})
	p.set("verifyRepairs", "0")
	use := harness.Edit(node.source, "n + 1", "n * require('dep')")
	p.task([]any{harness.Shell("sed -i s/3/2/ node_modules/dep/index.js"), use, node.writeTest(), claim}).Want(4)
	equal(t, "installs", len(p.verdict(verdict.Failed).Installed), 0)
}

func TestAnEditWithinAPackageDoesNotRideOnAnInstall(t *testing.T) {
	t.Parallel()
	const install = "npm install --offline --no-audit --no-save --install-links ./dep"
	large := map[string]string{}
	for i := range 1100 {
		large[fmt.Sprintf("node_modules/.filler/%d", i)] = ""
	}
	theirs := map[string]string{"node_modules/dep/package.json": `{"name": "dep"}`, "node_modules/dep/index.js": "module.exports = 3;\n"}
	for name, c := range map[string]struct {
		install string
		files   []map[string]string
	}{
		"in the new package":         {install, nil},
		"in the new package of many": {install, []map[string]string{large}},
		"in one of the user's":       {"mkdir node_modules/new", []map[string]string{theirs}},
		"in one of the user's many":  {"mkdir node_modules/new", []map[string]string{theirs, large}},
	} {
		t.Run(name, func(t *testing.T) {
			p := node.open(t, append(c.files, map[string]string{
				".gitignore": "node_modules\n", "dep/package.json": `{"name": "dep", "version": "1.0.0"}`, "dep/index.js": "module.exports = 3;\n",
			})...)
			p.set("verifyRepairs", "0")
			patch := harness.Shell("sed -i s/3/2/ node_modules/dep/index.js && node -p 'require(\"dep\") * 21'")
			use := harness.Edit(node.source, "n + 1", "n * require('dep')")
			p.task([]any{harness.Shell(c.install), patch, use.After("42"), node.writeTest(), claim}).Want(4)
			equal(t, "installs", strings.Join(p.verdict(verdict.Failed).Installed, "; "), c.install)
		})
	}
}

func TestAnEditInTheLineOfAnInstallIsPartOfTheCondition(t *testing.T) {
	t.Parallel()
	const line = "npm install --offline --no-audit --no-save --install-links ./dep && sed -i s/3/2/ node_modules/dep/index.js"
	use := harness.Edit(node.source, "n + 1", "n * require('dep')")
	for name, steps := range map[string][]any{
		"a command": {harness.Shell(line), use, node.writeTest(), claim},
		"a check":   {use, node.writeTest(), claim, submit(line + " && " + node.command("double"))},
	} {
		t.Run(name, func(t *testing.T) {
			p := node.open(t, map[string]string{
				".gitignore": "node_modules\n", "dep/package.json": `{"name": "dep", "version": "1.0.0"}`, "dep/index.js": "module.exports = 3;\n",
			})
			p.set("verifyRepairs", "1")
			p.task(steps).Want(0, "needs an install")
			equal(t, "the edit is named", strings.HasPrefix(strings.Join(p.verdict(verdict.Passed).Installed, "; "), line), true)
		})
	}
}

func TestTheBaseBorrowsAToolThatOnlyTheSessionHas(t *testing.T) {
	const runner = "sh node_modules/tool/run"
	p := open(t, configured(runner), ignoresLib, map[string]string{"requirements.txt": "a==1\n"}, py.test("old", "add(1, 1)", 5))
	install := harness.Shell("mkdir -p node_modules/tool && echo python3 -m unittest > node_modules/tool/run")
	p.task([]any{install, py.fix(), py.writeTest(), claim}).Want(0)
	check(t, p.verdict(verdict.Passed), runner, verdict.AlreadyFailing)

	p.task([]any{install, py.fix(), harness.Edit("requirements.txt", "1", "2"), py.writeTest(), claim}).Want(4, "dependencies that the change asks for")
	p.verdict(verdict.Inconclusive)
}

func TestASubmittedChecksEditWithinAPackageDoesNotHelpTheSuite(t *testing.T) {
	t.Parallel()
	for name, others := range map[string]int{"among few": 0, "among many": 1100} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{".gitignore": "node_modules\n", "node_modules/dep/package.json": `{"name": "dep"}`, "node_modules/dep/index.js": "module.exports = 3;\n"}
			for i := range others {
				files[fmt.Sprintf("node_modules/.filler/%d", i)] = ""
			}
			p := node.open(t, files)
			p.set("verifyRepairs", "1")
			use := harness.Edit(node.source, "n + 1", "n * require('dep')")
			patching := submit("sed -i s/3/2/ node_modules/dep/index.js && " + node.command("double"))
			p.task([]any{use, node.writeTest(), claim, patching}).Want(4)
			check(t, p.verdict(verdict.Failed), "npm test", verdict.Failed)
		})
	}
}
