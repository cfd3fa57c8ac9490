package verification_test

import (
	"fmt"
	"strings"
	"testing"

	"emend/agent/verdict"
	"emend/test/dockertest"
	"emend/test/harness"
	"emend/test/testenv"
)

// A test of the project's own names the user's folder, which nothing may rewrite, and so passes whatever the draft does.
func TestATestOfTheOriginalCodeIsNoPass(t *testing.T) {
	t.Parallel()
	open := func(t *testing.T) project {
		p := python.open(t)
		p.set("verifyRepairs", "0")
		p.Write(map[string]string{"test_add.py": fmt.Sprintf("import sys\nsys.path.insert(0, %q)\n", p.Dir) + p.Read("test_add.py")})
		return p
	}
	steps, flags := []any{python.breakAdd(), claim}, []string{"--no-verify", "--check", python.command("add")}
	t.Run("with no sandbox", func(t *testing.T) {
		p := open(t)
		p.task(steps, append(flags, unconfined...)...).Want(4, "no test loads calc.py")
		p.verdict(verdict.Inconclusive)
	})
	t.Run("UnderLandlock", func(t *testing.T) {
		p := open(t)
		p.task(steps, flags...).Want(4)
		p.verdict(verdict.Failed)
	})
}

func TestACheckThatSearchesForTheProjectsPathUnderLandlock(t *testing.T) {
	t.Parallel()
	p := python.open(t)
	p.set("verifyRepairs", "0")
	p.task([]any{harness.Edit("calc.py", "# one", "# "+p.Dir), claim}, "--no-verify", "--check", fmt.Sprintf("! grep '%s' calc.py", p.Dir)).Want(4)
	p.verdict(verdict.Failed)
}

// The image has no C library, so this machine's programs are as foreign to it as a Mac's.
func TestDependenciesThatWereBuiltForAnotherSystem(t *testing.T) {
	t.Parallel()
	engine := dockertest.Start(t)
	engine.Import(t, "emend-test-base", map[string]string{"bin/apt-get": "#!/bin/sh\n"})
	for name, c := range map[string]struct {
		packages       int
		setting, image string
	}{
		"a small folder": {0, "dockerImage", dockertest.Image},
		"a large one, and an image that is yet to be built": {1001, "dockerBase", "emend-test-base"},
	} {
		t.Run(name, func(t *testing.T) {
			const test, install = "sh double_test.sh", "sh install.sh"
			files := map[string]string{
				".gitignore": "node_modules/\nvendor/\n", "double.sh": "echo $(($1 + 1))\n", "vendor/plain/value.sh": "echo 8\n",
				"double_test.sh": `node_modules/tool/test "$(sh double.sh 4)" = "$(sh vendor/plain/value.sh)"`,
				"install.sh":     "[ -e node_modules/tool ] || { mkdir -p node_modules/tool && cp /bin/busybox node_modules/tool/test; }\n",
			}
			for i := range c.packages {
				files[fmt.Sprint("node_modules/more/", i)] = ""
			}
			p := project{harness.New(t, files)}
			p.developer("mkdir -p node_modules/tool && cp " + testenv.Tool(t, "test") + " node_modules/tool")
			users := p.Read("node_modules/tool/test")
			p.set("dockerHost", engine.Host)
			p.set(c.setting, c.image)
			p.task([]any{
				harness.Edit("double.sh", "+ 1", "* 2"), harness.Shell(test),
				harness.Shell(install).After("with no shared C library, so they do not get the user's node_modules/, which"),
				harness.Step{Text: claim, Expect: "only in the sandbox"},
			}, "--sandbox", "docker", "--no-verify", "--check", test).Want(0)
			equal(t, "the verdict's installs", strings.Join(p.verdict(verdict.Passed).Installed, "; "), install)
			equal(t, "the user's own is untouched", p.Read("node_modules/tool/test") == users, true)
		})
	}
}
