package verification_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"emend/agent/verdict"
)

// Each is a test that keeps a file in /tmp, and then tries add. Landlock has no private /tmp to give it.
var testsInTmp = map[string]string{
	golang.name: "package calc\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nfunc Test_kept(t *testing.T) {\n\tt.Run(\"inner\", func(t *testing.T) {\n" +
		"\t\tif err := os.WriteFile(%q, nil, 0o600); err != nil || add(0, 1) != 1 {\n\t\t\tt.Fatal(err)\n\t\t}\n\t})\n}\n",
	node.name: "require('node:test')('kept', () => {\n  require('node:fs').writeFileSync(%q, '');\n  require('node:assert').equal(require('./calc.js').add(0, 1), 1);\n});\n",
	// SQLite's error names neither the file nor the cause.
	python.name: "import sqlite3, unittest\nfrom calc import add\n\n\nclass Kept(unittest.TestCase):\n    def test_kept(self):\n" +
		"        sqlite3.connect(%q).close()\n        self.assertEqual(add(0, 1), 1)\n",
}

func TestATestThatNeedsTmpUnderLandlock(t *testing.T) {
	inEachLanguage(t, func(t *testing.T, l language) {
		open := func(t *testing.T) project {
			t.Parallel()
			p := l.open(t, l.test("double", "double(4)", 8), map[string]string{l.file("kept"): fmt.Sprintf(testsInTmp[l.name], "/tmp/kept-"+rand.Text())})
			p.set("verifyRepairs", "0")
			return p
		}
		for name, flags := range map[string][]string{"is no old failure": nil, "does not blame the change": {"--check", l.suite}} {
			t.Run(name, func(t *testing.T) {
				p := open(t)
				p.task([]any{l.fix(), claim}, flags...).Want(4)
				reason := p.verdict(verdict.Inconclusive).Reason
				equal(t, reason, strings.Contains(reason, "kept") && strings.Contains(reason, "closes /tmp") && strings.Contains(reason, "$TMPDIR"), true)
			})
		}
		t.Run("excuses no other failure", func(t *testing.T) {
			p := open(t)
			p.task([]any{l.fix(), l.breakAdd(), claim}).Want(4)
			p.verdict(verdict.Failed)
		})
	})
}

// In a dev container, a test may well name its data by the project's path.
func TestATestThatNamesTheRealFolderUnderLandlock(t *testing.T) {
	t.Parallel()
	p := python.open(t, python.test("double", "double(4)", 8))
	p.Write(map[string]string{"sum.txt": "1", "test_kept.py": fmt.Sprintf("import unittest\nfrom calc import add\n\n\nclass Kept(unittest.TestCase):\n"+
		"    def test_kept(self):\n        self.assertEqual(add(0, 1), int(open(%q).read()))\n", p.Dir+"/sum.txt")})
	p.task([]any{python.fix(), claim}).Want(4)
	reason := p.verdict(verdict.Inconclusive).Reason
	equal(t, reason, strings.Contains(reason, "test_kept") && strings.Contains(reason, "closes the real folder"), true)
}
