package cli

import (
	"regexp"
	"testing"

	"emend/test/harness"
	"emend/test/testenv"
)

// A move from another file system is a copy and a deletion, so nothing tells its file from a new one.
func TestUndoOfAHostCommandDestroysNothing(t *testing.T) {
	const report = "\xff\xfeo\x00n\x00l\x00y\x00\r\x00\n\x00"
	p := harness.New(t, map[string]string{"logo": "old\n", "gone": "gone\n", "../away/report": report, "../away/logo": "new\r\n"})
	move := onHost("mkdir in && cp ../away/report in && mv ../away/logo . && rm -r ../away gone")
	p.Run(with(task(p, move, "Moved."), "--dangerously-allow-all")...).Want(0)
	said := p.Run("undo").Want(0, "in/report, logo from before the undo").Stderr
	same(t, "the project's files", p.Read("logo")+p.Read("gone"), "old\ngone\n")
	kept := regexp.MustCompile(`the undo is in (.+)`).FindStringSubmatch(said)[1]
	same(t, "the copies", testenv.Read(t, kept, "in/report")+testenv.Read(t, kept, "logo"), report+"new\r\n")
}

func TestAnEmptyAcceptDoesNotAdviseAnUndo(t *testing.T) {
	p := harness.New(t, map[string]string{"poem.txt": poem})
	p.Run(task(p, harness.Edit("poem.txt", "one", "ONE"), "Done.")...).Want(0)
	p.Run("accept", "--all").Want(0, "emend undo")
	lacks(t, p.Run("accept", "--all").Want(0, "nothing to accept").Stderr, "emend undo")
}
