package shadow_test

import (
	"os"
	"path/filepath"
	"testing"

	"emend/test/testenv"
)

func TestACommandsIgnoreRulesHoldForTheNext(t *testing.T) {
	f := setUp(t, files{".gitignore": "kept/\n"})
	f.in(nil)
	draft := files{".gitignore": "gen/\n*.log\n"}
	testenv.Write(t, f.Dir(), draft)
	testenv.Write(t, f.Dir(), files{"app": "\x7fELF", "kept/early": "unreported"})
	f.out()
	f.in(draft)
	f.holds(files{".gitignore": draft[".gitignore"], "app": "\x7fELF"})
	testenv.Write(t, f.Dir(), files{"gen/code": "", "run.log": "", "kept/work": "work"})
	_, changes := f.out()
	equal(t, "the changes", changes, []string{"+kept/work: work"})
}

func TestAProgramOfAnySizeIsOutput(t *testing.T) {
	f := setUp(t, nil)
	f.in(nil)
	testenv.Write(t, f.Dir(), files{"app": "\x7fELF"})
	must(t, os.Truncate(f.path("app"), 20<<20))
	report, _ := f.out()
	equal(t, "the outputs", report.Outputs, []string{"app"})
	f.in(nil)
	equal(t, "its size afterwards", f.stat("app").Size(), 20<<20)
}

func TestAMoveIsWholeWhereverItLeads(t *testing.T) {
	for from, to := range map[string]string{
		"assets/cube.obj": "models/cube.obj", "tool": "bin/tool", "notes": "notes.log", "plan": "local/old/plan", "page": ".cache/page",
	} {
		t.Run(from, func(t *testing.T) {
			disk := files{".gitignore": "*.log\nlocal/\n", from: "\x7fELF mine", "gone": "gone", "local/copy": "gone"}
			f := setUp(t, disk)
			f.in(nil)
			must(t, os.MkdirAll(filepath.Dir(f.path(to)), 0o755))
			must(t, os.Rename(f.path(from), f.path(to)))
			_, changes := f.out()
			equal(t, "the changes", changes, []string{from + " moved to " + to})

			draft := files{from: deleted, to: disk[from]}
			f.in(draft)
			must(t, os.Remove(f.path("gone")))
			_, changes = f.out()
			equal(t, "the deletion of a file that has an ignored copy", changes, []string{"-gone: gone"})
			f.in(nil)
			f.holds(disk)
		})
	}
}
