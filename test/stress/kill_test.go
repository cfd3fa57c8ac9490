// Package stress_test treats the real binary badly. EMEND_TEST_LONG=1 runs the long forms.
package stress_test

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"emend/test/fakeprovider"
	"emend/test/harness"
	"emend/test/testenv"
)

type files = map[string]string

// tree returns the project's files, and its empty folders, which are litter too.
func tree(p *harness.Project) files {
	p.T.Helper()
	found := files{}
	err := fs.WalkDir(os.DirFS(p.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name == ".git":
			return fs.SkipDir
		case !entry.IsDir():
			found[name] = p.Read(name)
		default:
			if entries, _ := fs.ReadDir(os.DirFS(p.Dir), name); len(entries) == 0 {
				found[name+"/"] = ""
			}
		}
		return nil
	})
	if err != nil {
		p.T.Fatal(err)
	}
	return found
}

func TestKillsLeaveAllOldOrAllNew(t *testing.T) {
	kills := 16
	if testenv.Long() {
		kills = 1000
	}
	old, changed := files{"gone.txt": "gone\n"}, files{"new/deep/file.txt": "new\n"}
	edits := harness.Call("write_file", harness.Args{"path": "new/deep/file.txt", "content": "new\n"})
	for i := range 24 {
		name := fmt.Sprintf("dir%d/f%d.txt", i%4, i)
		old[name], changed[name] = strings.Repeat("line\r\n", 2000)+"old\r\n", strings.Repeat("line\r\n", 2000)+"new\r\n"
		edits.Calls = append(edits.Calls, harness.Edit(name, "old", "new").Calls...)
	}
	p := harness.New(t, old)
	testenv.Git(t, p.Dir, "init")
	p.Run("checkpoint").Want(0)
	gone := harness.Args{"path": "gone.txt"}
	turn := []string{"run", "--no-verify", "--script", p.Script(edits, harness.Call("read_file", gone), harness.Call("delete_file", gone), "Done."), "change"}
	fake := fakeprovider.New(t)
	p.Setenv(fake.Env("anthropic")...)

	random := rand.New(rand.NewPCG(9, 9))
	took, killed, landed := map[string]time.Duration{}, 0, map[string]int{}
	// step takes the files from one state to another. The first of each kind is timed, and the later ones killed.
	step := func(from, to files, args ...string) (finished bool) {
		started := time.Now()
		process := p.Start(p.Command(args...))
		if took[args[0]] == 0 {
			process.Wait().Want(0)
			took[args[0]] = time.Since(started)
			return true
		}
		timer := time.AfterFunc(time.Duration((0.2+0.8*random.Float64())*float64(took[args[0]])), func() { _ = process.Process.Kill() })
		code := process.Wait().Code
		timer.Stop()
		if code < 0 {
			killed++
		} else {
			process.Wait().Want(0)
			took[args[0]] = time.Since(started)
		}
		p.Run([]string{"diff", "log", "report", "map"}[random.IntN(4)]).Want(0)
		now := tree(p)
		if !maps.Equal(now, from) && !maps.Equal(now, to) {
			var mixed []string
			for name, content := range now {
				mixed = append(mixed, fmt.Sprintf("%s old=%t new=%t", name, content == from[name], content == to[name]))
			}
			t.Fatalf("after kill %d, in %q, the files are neither all old nor all new:\n%s", killed, args, strings.Join(mixed, "\n"))
		}
		landed[fmt.Sprintf("%s killed=%t done=%t", args[0], code < 0, maps.Equal(now, to))]++
		return maps.Equal(now, to)
	}
	reach := func(from, to files, args ...string) {
		if !step(from, to, args...) {
			p.Run(args...).Want(0)
		}
		if !maps.Equal(tree(p), to) {
			t.Fatalf("after kill %d, %q did not finish its work", killed, args)
		}
	}
	for killed < kills {
		step(old, old, turn...)
		// The strict provider refuses a history that the kill left unpaired.
		fake.Add(fakeprovider.Reply{Text: "Resumed."})
		p.Run("run", "--continue", "--provider", "anthropic", "--guard", "local", "--no-verify", "go on").Want(0, "Resumed.")
		p.Run("reject", "--all")
		p.Run(turn...).Want(0)
		reach(old, changed, "accept", "--all")
		reach(changed, old, "undo")
		p.Run("accept", "--all").Want(0)
		reach(changed, old, "checkpoint", "restore", "1", "--yes")
	}
	t.Log(landed)
	p.Run("doctor", "--json").Want(0)
}
