package scenarios_test

import (
	"testing"

	"emend/test/harness"
	"emend/test/testenv"
)

const unitTest = "import unittest, a\n\nclass T(unittest.TestCase):\n    def test_one(self):\n        self.assertEqual(a.ONE, 1)\n"

// submit offers a check that passes whatever the change, so that only the project's own can fail.
var submit = harness.Call("submit_checks", harness.Args{
	"coverage": []string{"it loads"}, "test_files": []string{"test_a.py"}, "checks": []harness.Args{{"name": "loads", "command": "python3 a.py"}},
})

func python(t *testing.T) *harness.Project {
	needSandbox(t)
	testenv.Tool(t, "python3")
	return harness.New(t, files{
		"a.py": "ONE = 1\nTWO = 0\n", "test_a.py": unitTest,
		".emend/verify.json": `{"version": 1, "checks": [{"name": "unit", "command": "python3 -m unittest"}]}`,
	})
}

func TestARegressionThatWasAppliedIsNotAlreadyFailingNextTurn(t *testing.T) {
	t.Parallel()
	p := python(t)
	p.Setenv("EMEND_VERIFY_REPAIRS=0", "EMEND_EDITS=apply")
	p.Run("run", "--script", p.Script(harness.Edit("a.py", "ONE = 1", "ONE = 11"), "Done.", submit), "break it").Want(4, "failed: python3 -m unittest")
	p.Run("run", "--continue", "--script", p.Script(harness.Edit("a.py", "TWO = 0", "TWO = 2"), "Done.", submit), "go on").Want(4, "failed: python3 -m unittest")
}

func TestVerifyNeedsNoEarlierSession(t *testing.T) {
	t.Parallel()
	python(t).Run("verify").Want(0, "passed: python3 -m unittest")
}

func TestWhatAHostCommandChangesIsVerified(t *testing.T) {
	t.Parallel()
	p := python(t)
	p.Setenv("EMEND_VERIFY_REPAIRS=0")
	script := p.Script(onHost("echo 'ONE = 11' > a.py"), "All tests pass.", submit)
	r := p.Run("run", "--dangerously-allow-all", "--script", script, "break it").Want(4, "Changed: a.py", "failed: python3 -m unittest")
	lacks(t, "the answer", r.Stdout, "All tests pass.")
}
