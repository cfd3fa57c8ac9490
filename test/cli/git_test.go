package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"emend/test/harness"
	"emend/test/testenv"
)

func TestCommit(t *testing.T) {
	p := harness.New(t, map[string]string{"poem.txt": poem, "mine.txt": "a\n"})
	repository(p)
	git := func(args ...string) string { return testenv.Git(t, p.Dir, args...) }
	draft(p)
	p.Run("commit", "--yes").Want(1, "Accept its draft first")
	p.Run("accept", "poem.txt").Want(0)
	p.Write(map[string]string{"mine.txt": "b\n", "poem.txt": strings.Replace(p.Read("poem.txt"), "six", "6", 1)})
	lacks(t, p.Run("commit").Want(2, "+ONE", "also holds changes of your own", "--yes").Stderr, "mine.txt")
	p.Run("commit", "--yes", "-m", " ").Want(1, "message is empty")
	git("add", "mine.txt")
	p.Run("commit", "--yes").Want(1, "already staged")
	git("reset", "-q")

	hook := filepath.Join(p.Dir, ".git", "hooks", "pre-commit")
	testenv.Write(t, p.Dir, map[string]string{".git/hooks/pre-commit": "#!/bin/sh\nprintf 'not \\033[2Jtoday\\n'\nexit 1\n"})
	if err := os.Chmod(hook, 0o755); err != nil {
		t.Fatal(err)
	}
	lacks(t, p.Run("commit", "--yes").Want(1, "not today").Stderr, "\x1b")
	if err := os.Remove(hook); err != nil {
		t.Fatal(err)
	}
	same(t, "the commits so far", git("rev-list", "--count", "HEAD"), "1\n")

	id := p.Run("commit", "--yes", "-m", "Shout").Want(0).Stdout
	holds(t, git("rev-parse", "HEAD"), strings.TrimSpace(id))
	lacks(t, git("show", "--stat"), "mine.txt")
	holds(t, git("show", "--stat"), "Shout", "Emend-Session: "+sessions(p)[0].ID, "poem.txt")
	lacks(t, git("show"), "Co-authored-by")
	p.Run("config", "set", "coAuthor", "Emend").Want(1, "a name and an address")
	p.Run("config", "set", "coAuthor", "Emend <emend@example.invalid>").Want(0)
	p.Run("commit", "--all", "--yes", "--no-trailer").Want(0, "not from this session")
	lacks(t, git("show"), "Emend-Session", "Co-authored-by")
	same(t, "git's status", git("status", "--porcelain"), "")

	p.Write(map[string]string{".env": "TOKEN=hush\n", "new.txt": "n\n"})
	lacks(t, p.Run("commit", "--all").Want(2, ".env is left out").Stderr, "hush")
	p.Run("commit", "--all", "--yes").Want(0)
	same(t, "what is left", git("status", "--porcelain"), "?? .env\n")
	coAuthors := func() string {
		return strings.TrimSpace(git("log", "-1", "--format=%(trailers:key=Co-authored-by,valueonly)"))
	}
	same(t, "the setting's co-author", coAuthors(), "Emend <emend@example.invalid>")
	p.Write(map[string]string{"new.txt": "m\n"})
	p.Run("commit", "--all", "--yes", "--co-author", "a <a@example.invalid>\nSigned-off-by: b <b@example.invalid>").Want(1, "a name and an address")
	p.Run("commit", "--all", "--yes", "--co-author", "Modèle <model@example.invalid>").Want(0)
	same(t, "the flag's co-author", coAuthors(), "Modèle <model@example.invalid>")
}

func TestCheckpoints(t *testing.T) {
	p := harness.New(t, map[string]string{"poem.txt": poem})
	p.Run("checkpoint").Want(1, "git init")
	testenv.Git(t, p.Dir, "init", "-q")
	p.Run("checkpoint", "before", "work").Want(0, "checkpoint 1")
	p.Write(map[string]string{"poem.txt": "changed\n", "later.txt": "later\n"})
	p.Run("checkpoint").Want(0, "checkpoint 2")
	holds(t, p.Run("checkpoint", "list").Want(0).Stdout, "before work")
	p.Run("checkpoint", "restore", "one").Want(1, "number")
	p.Run("checkpoint", "restore", "9", "--yes").Want(1, "9")
	p.Run("checkpoint", "restore", "1").Want(2, "later.txt", "--yes")
	same(t, "the file after a refusal", p.Read("poem.txt"), "changed\n")
	p.Run("checkpoint", "restore", "1", "--yes").Want(0)
	same(t, "the restored file", p.Read("poem.txt"), poem)
	same(t, "git's status", testenv.Git(t, p.Dir, "status", "--porcelain"), "?? poem.txt\n")
	p.Run("undo").Want(0, "restore checkpoint 1")
	same(t, "the files after undo", p.Read("poem.txt")+p.Read("later.txt"), "changed\nlater\n")
	p.Run("checkpoint", "prune", "--keep", "1").Want(0, "Deleted 1 checkpoint")
	lacks(t, p.Run("checkpoint", "list").Want(0).Stdout, "before work")
}
