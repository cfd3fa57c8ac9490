package search_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"emend/test/testenv"
)

func FuzzIgnoreRulesAgreeWithGit(f *testing.F) {
	f.Add("*.log\n!d/a.log\n/e/**/a\n[!a-c]\n", "!a\r\nd/\\ \n")
	f.Add("d/*\n!d/[[:lower:]]/\n\\#a\n", "**/b.?\n")
	root := project(f, empty(oddNames...))
	testenv.Git(f, root, "init", "-q")
	// Git's versions differ on stars that follow a literal start, as in "a**/b".
	unsettled := regexp.MustCompile(`(?m)^[^*?\[\\\n]*[^*?\[\\\n/]\*\*`)
	f.Fuzz(func(t *testing.T, top, below string) {
		if both := top + "\n" + below; !utf8.ValidString(both) || strings.Contains(both, "\x00") || unsettled.MatchString(both) {
			t.Skip()
		}
		testenv.Write(t, root, map[string]string{".gitignore": top, "d/.gitignore": below})
		agreesWithGit(t, root, oddNames)
	})
}
