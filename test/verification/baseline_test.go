package verification_test

import (
	"strings"
	"testing"

	"emend/agent/verify"
	"emend/test/harness"
	"emend/test/testenv"
)

func TestAnOldFailureCannotHideALaterCommand(t *testing.T) {
	chain := py.command("old") + " && " + py.command("add")
	p := open(t, configured(chain), py.test("old", "add(0, 0)", 5))
	p.task([]any{py.fix(), py.breakAdd(), claim, py.writeTest(), py.submit()}).Want(4, "may not have run")
	check(t, p.verdict(verify.Inconclusive), chain, verify.Inconclusive)
}

func TestNorCanItHideACommandThatTheChangeDrops(t *testing.T) {
	dropped := "\t" + py.command("add") + "\n"
	p := open(t, configured("make test"), py.test("old", "add(0, 0)", 5), map[string]string{"Makefile": "test:\n\t" + py.command("old") + "\n" + dropped})
	testenv.Tool(t, "make")
	p.task([]any{py.fix(), py.breakAdd(), harness.Edit("Makefile", dropped, ""), claim, py.writeTest(), py.submit()}).Want(4, "may not have run")
	p.verdict(verify.Inconclusive)
}

func TestAnOldFailureCannotHideANewReason(t *testing.T) {
	inEachLanguage(t, func(t *testing.T, l language) {
		// The test is wrong either way, and gets 4 in place of 3.
		p := l.open(t, l.test("old", "double(2)", 9))
		p.task([]any{l.fix(), claim, l.writeTest(), l.submit()}).Want(4, "in another way")
		check(t, p.verdict(verify.Inconclusive), l.suite, verify.Inconclusive)
	})
}

func TestTheBaselineSeesNothingBuiltFromTheDraft(t *testing.T) {
	const build, built = "mkdir -p dist && cp calc.py dist/built.py", "python3 -m unittest check_built"
	p := open(t, configured(build, built), map[string]string{
		".gitignore": "dist/\n", "dist/built.py": py.files[py.source],
		"check_built.py": strings.Replace(py.test("built", "add(1, 2)", 3)[py.file("built")], "from calc", "from dist.built", 1),
	})
	p.set("verifyRepairs", "0")
	p.task([]any{py.fix(), py.breakAdd(), claim, py.writeTest(), py.submit()}).Want(4, "it passes without the change")
	check(t, p.verdict(verify.Failed), built, verify.Failed)
}

func TestTheBaselineBorrowsAToolThatOnlyTheSessionHas(t *testing.T) {
	const runner = "tools/run"
	p := open(t, configured(runner), map[string]string{".gitignore": "tools/\n", "requirements.txt": "a==1\n"}, py.test("old", "add(1, 1)", 5))
	fetch := harness.Shell("mkdir -p tools && echo python3 -m unittest > tools/run && chmod +x tools/run")
	p.task([]any{fetch, py.fix(), claim, py.writeTest(), py.submit()}).Want(0)
	check(t, p.verdict(verify.Passed), runner, verify.AlreadyFailing)

	p.task([]any{fetch, py.fix(), harness.Edit("requirements.txt", "1", "2"), claim, py.writeTest(), py.submit()}).Want(4, "dependencies that the change asks for")
	p.verdict(verify.Inconclusive)
}
