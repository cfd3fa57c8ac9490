package shadow_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"emend/test/testenv"
	"emend/workspace/internal/scan"
	"emend/workspace/shadow"
	"emend/workspace/tree"
)

type files = map[string]string

type fixture struct {
	*shadow.Shadow
	t        testing.TB
	options  shadow.Options
	root     string
	disk     *tree.Cache
	detached []string
	overlay  mountedOverlay
}

// setUp makes a copied shadow, or a layered one for the tests that TestLayered runs.
func setUp(t testing.TB, content files, adjust ...func(*shadow.Options)) *fixture {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	f := &fixture{t: t, root: filepath.Join(root, "my projéct")}
	must(t, os.Mkdir(f.root, 0o755))
	testenv.Write(t, f.root, content)
	f.options = shadow.Options{
		Root: f.root, Cache: t.TempDir(), Session: "one", Mount: f.mount,
		Detach: func(reason string) { f.detached = append(f.detached, reason); f.overlay.unmount() },
	}
	if strings.HasPrefix(t.Name(), "TestLayered/") {
		f.options.Kind = shadow.Layered
	}
	for _, change := range adjust {
		change(&f.options)
	}
	f.lease()
	t.Cleanup(func() { f.overlay.unmount(); f.Close() })
	return f
}

// lease does what a new process would.
func (f *fixture) lease() {
	f.t.Helper()
	f.overlay.unmount()
	f.disk = tree.NewCache(f.root, f.options.Cache)
	f.disk.SetSecret(func(rel string) bool { return path.Base(rel) == ".env" || path.Ext(rel) == ".pem" })
	var err error
	f.Shadow, err = shadow.Lease(f.options)
	must(f.t, err)
}

// Dir is the shadow as commands see it.
func (f *fixture) Dir() string {
	if f.options.Kind != shadow.Layered {
		return f.Shadow.Dir()
	}
	root, err := f.mount(f.t.Context())
	must(f.t, err)
	return root.Name()
}

func (f *fixture) snapshot(draft files) tree.Tree {
	f.t.Helper()
	disk, err := f.disk.Snapshot(f.t.Context())
	must(f.t, err)
	return disk.With(overlayOf(draft))
}

// onDisk returns what change does to the user's folder.
func (f *fixture) onDisk(change func()) shadow.Report {
	began, before := time.Now(), f.snapshot(nil)
	change()
	return shadow.DiskChanges(before, f.snapshot(nil), began)
}

// move renames as mv does, since an overlay cannot rename a folder of its base.
func (f *fixture) move(from, to string) {
	f.t.Helper()
	must(f.t, exec.Command("mv", f.path(from), f.path(to)).Run())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (f *fixture) again(session string) {
	f.t.Helper()
	must(f.t, f.Close())
	f.options.Session = session
	f.lease()
}

const deleted = "<deleted>"

func overlayOf(draft files) tree.Overlay {
	overlay := tree.Overlay{}
	for rel, content := range draft {
		overlay[rel] = tree.Entry{Data: []byte(content), Mode: 0o644, Deleted: content == deleted}
	}
	return overlay
}

func (f *fixture) in(draft files) {
	f.t.Helper()
	must(f.t, f.SyncIn(f.t.Context(), f.snapshot(draft), false))
}

func (f *fixture) out() (shadow.Report, []string) {
	f.t.Helper()
	report, err := f.SyncOut()
	must(f.t, err)
	return report, summary(report)
}

func summary(report shadow.Report) (lines []string) {
	for _, c := range report.Changes {
		line := fmt.Sprintf("%s: %s → %s", c.Path, c.Before, c.After)
		switch {
		case c.Create:
			line = fmt.Sprintf("+%s: %s", c.Path, c.After)
		case c.Delete:
			line = fmt.Sprintf("-%s: %s", c.Path, c.Before)
		case c.From != "":
			line = c.From + " moved to " + c.Path
		}
		lines = append(lines, line)
	}
	return lines
}

func (f *fixture) path(rel string) string { return filepath.Join(f.Dir(), filepath.FromSlash(rel)) }

func (f *fixture) stat(rel string) fs.FileInfo {
	f.t.Helper()
	info, err := os.Lstat(f.path(rel))
	must(f.t, err)
	return info
}

func (f *fixture) holds(want files) {
	f.t.Helper()
	equal(f.t, "the shadow", content(f.t, f.Dir()), want)
}

func content(t testing.TB, dir string) files {
	t.Helper()
	found := files{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(rel string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0:
			target, _ := os.Readlink(filepath.Join(dir, rel))
			found[rel] = "-> " + target
		case !entry.IsDir():
			found[rel] = testenv.Read(t, dir, rel)
		}
		return nil
	}))
	return found
}

// settle waits until a change to anything in root would have to show in its stamp.
func settle(t *testing.T, root string) {
	t.Helper()
	must(t, filepath.WalkDir(root, func(name string, _ fs.DirEntry, _ error) error {
		stamp, err := scan.Stat(name)
		testenv.Wait(t, "the file system's next tick", func() bool { return !stamp.At(time.Now()).Racy })
		return err
	}))
}

func many(dir string, n int) files {
	all := files{}
	for i := range n {
		all[fmt.Sprintf("%s/p%d/f%d", dir, i/100, i)] = "x"
	}
	return all
}

func TestHoldsTheViewAndFollowsIt(t *testing.T) {
	f := setUp(t, files{"a": "disk", "b": "b\r\n", "old/c": "c", "run": "#!/bin/sh"})
	must(t, os.Chmod(filepath.Join(f.root, "run"), 0o755))
	must(t, os.Mkdir(filepath.Join(f.root, "empty"), 0o755))
	must(t, os.Symlink("a", filepath.Join(f.root, "link")))
	f.in(files{"a": "draft", "new/d": "d", "old/c": deleted})
	f.holds(files{"a": "draft", "b": "b\r\n", "new/d": "d", "run": "#!/bin/sh", "link": "-> a"})
	equal(t, "the mode", f.stat("run").Mode(), 0o755)
	equal(t, "an empty folder", f.stat("empty").IsDir(), true)
	original, err := os.Stat(filepath.Join(f.root, "b"))
	must(t, err)
	untouched := f.stat("b")
	if os.SameFile(original, untouched) || !original.ModTime().Equal(untouched.ModTime()) {
		t.Error("a copy must be a file of its own with the original's time")
	}

	// Not os.SameFile, since each mount of an overlay may get another device number.
	placed, err := scan.Stat(f.path("b"))
	must(t, err)
	must(t, os.Remove(filepath.Join(f.root, "run")))
	f.again("one")
	f.in(nil)
	f.holds(files{"a": "disk", "b": "b\r\n", "old/c": "c", "link": "-> a"})
	if now, _ := scan.Stat(f.path("b")); now != placed {
		t.Error("an unchanged file was copied again")
	}
	if _, err := os.Stat(f.path("new")); err == nil {
		t.Error("a folder that only the draft had is still there")
	}
}

func TestEachVersionHasALaterSecond(t *testing.T) {
	f := setUp(t, files{"m.py": "x=0"})
	f.in(nil)
	last := f.stat("m.py").ModTime().Unix()
	check := func(step string) {
		t.Helper()
		now := f.stat("m.py").ModTime().Unix()
		if now <= last {
			t.Errorf("%s: second %d follows %d", step, now, last)
		}
		last = now
	}
	f.in(files{"m.py": "x=1"})
	check("drafted")
	f.in(files{"m.py": deleted})
	f.in(files{"m.py": "x=2"})
	check("deleted and brought back")
	testenv.Write(t, f.Dir(), files{"m.py": "x=3"})
	f.out()
	check("changed by a command")
	f.in(nil)
	check("rejected")
	f.in(files{"m.py": "x=4"})
	check("drafted again")
	testenv.Write(t, f.root, files{"m.py": "x=4"})
	f.in(nil)
	equal(t, "the second after accepting", f.stat("m.py").ModTime().Unix(), last)
}

func TestSeesAChangeThatKeepsSizeAndTime(t *testing.T) {
	f := setUp(t, files{"a": "0"})
	disguise := func(dir, content string) {
		info, err := os.Stat(filepath.Join(dir, "a"))
		must(t, err)
		testenv.Write(t, dir, files{"a": content})
		must(t, os.Chtimes(filepath.Join(dir, "a"), info.ModTime(), info.ModTime()))
	}
	for i := range 9 {
		disguise(f.root, fmt.Sprint(i))
		f.in(nil)
		disguise(f.Dir(), "x")
		_, changes := f.out()
		equal(t, "the changes", changes, []string{fmt.Sprintf("a: %d → x", i)})
	}
}

func TestSyncOutComparesWithWhatWasSyncedIn(t *testing.T) {
	f := setUp(t, files{"a": "base", "b": "b", "c": "c", "same": "same", "mode": "m"})
	f.in(files{"b": "draft"})
	testenv.Write(t, f.root, files{"a": "typed", "same": "typed"})
	testenv.Write(t, f.Dir(), files{"a": "formatted", "b": "formatted", "same": "same", "dir/new": "new"})
	must(t, os.Remove(f.path("c")))
	must(t, os.Chmod(f.path("mode"), 0o755))
	report, changes := f.out()
	equal(t, "the changes", changes, []string{"a: base → formatted", "b: draft → formatted", "-c: c", "+dir/new: new", "mode: m → m"})
	equal(t, "the modes", []fs.FileMode{report.Changes[0].Mode, report.Changes[4].Mode}, []fs.FileMode{0, 0o755})
	_, changes = f.out()
	equal(t, "a second report", changes, nil)
	f.in(files{"b": "formatted"})
	f.holds(files{"a": "typed", "b": "formatted", "c": "c", "same": "typed", "mode": "m"})
}

func TestMoves(t *testing.T) {
	long := "package old\n" + strings.Repeat("func f() {}\n", 9)
	f := setUp(t, files{"pkg/__init__.py": "", "pkg/a": "a", "b": "b", "old.go": long, "gone": "gone", "blank": ""})
	f.in(nil)
	f.move("pkg", "lib")
	must(t, os.Rename(f.path("b"), f.path("c")))
	for _, rel := range []string{"old.go", "gone", "blank"} {
		must(t, os.Remove(f.path(rel)))
	}
	testenv.Write(t, f.Dir(), files{"new.go": strings.Replace(long, "old", "new", 1), "other": ""})
	_, changes := f.out()
	equal(t, "the changes", changes, []string{
		"-blank: ", "b moved to c", "-gone: gone", "pkg/__init__.py moved to lib/__init__.py", "pkg/a moved to lib/a", "old.go moved to new.go", "+other: ",
	})
}

func TestPlantedLinksAreNeverFollowed(t *testing.T) {
	f := setUp(t, files{"a": "a", "dir/b": "b", "dir/c": "c"})
	outside := t.TempDir()
	private := files{"a": "private", "b": "private", "c": "private"}
	testenv.Write(t, outside, private)
	f.in(nil)
	for rel, target := range map[string]string{"a": filepath.Join(outside, "a"), "dir": outside, "new": outside} {
		must(t, os.RemoveAll(f.path(rel)))
		must(t, os.Symlink(target, f.path(rel)))
	}
	f.in(files{"a": "draft", "dir/c": deleted}) // as when a background process planted them
	must(t, os.Remove(f.path("a")))
	must(t, os.Symlink(filepath.Join(outside, "a"), f.path("a")))
	report, changes := f.out()
	equal(t, "the changes", changes, []string{"-dir/b: b"})
	equal(t, "the first refusal", report.Refused[0], "a (a link to a secret or to outside the project)")
	f.in(files{"dir/b": "draft", "new/a": "draft"})
	f.holds(files{"a": "a", "dir/b": "draft", "dir/c": "c", "new/a": "draft"})
	equal(t, "the folder outside", content(t, outside), private)
}

func TestOutputStaysInTheShadow(t *testing.T) {
	f := setUp(t, files{".gitignore": "*.log\n/gen/\n", "gen/old": "old", "build/script": "source"})
	f.in(nil)
	made := files{
		"x.log": "", "gen/old": "new", "dist/app.js": "", "app": "\x7fELF", "m.o": "", "env/pyvenv.cfg": "", "node_modules/x/y": "",
		"build/more": "source", "tool/.gitignore": "state\n", "tool/state": "",
	}
	testenv.Write(t, f.Dir(), made)
	report, changes := f.out()
	equal(t, "the changes", changes, []string{"+build/more: source", "+tool/.gitignore: state\n"})
	equal(t, "the outputs", report.Outputs, []string{"dist/", "env/", "app", "m.o"})
	f.in(files{"build/more": "source", "tool/.gitignore": "state\n"})
	made[".gitignore"], made["build/script"] = "*.log\n/gen/\n", "source"
	f.holds(made)

	f.in(nil)
	if _, err := os.Stat(f.path("tool/state")); err == nil {
		t.Error("a file that is neither ignored nor in the view is still there")
	}
	f.again("two")
	f.in(nil)
	equal(t, "another session's ignored file", testenv.Read(t, f.Dir(), "gen/old"), "old")
}

func TestSourceInAFolderNamedLikeOutput(t *testing.T) {
	f := setUp(t, files{"scripts/ci/release.sh": "release", "web/package.json": "{}", "gone": "gone"})
	f.in(nil)
	testenv.Write(t, f.Dir(), files{"src/build/plan.py": "plan", "coverage/report.go": "report", "web/dist/app.js": "app", "out/log": "logs"})
	f.move("scripts", "build")
	must(t, os.Remove(f.path("gone")))
	report, changes := f.out()
	equal(t, "the changes", changes, []string{"+coverage/report.go: report", "-gone: gone", "+src/build/plan.py: plan", "scripts/ci/release.sh moved to build/ci/release.sh"})
	equal(t, "the outputs", report.Outputs, []string{"out/", "web/dist/"})

	f.in(nil)
	f.holds(files{"scripts/ci/release.sh": "release", "web/package.json": "{}", "gone": "gone", "web/dist/app.js": "app", "out/log": "logs"})
}

func TestTooManyChangesAreAllReverted(t *testing.T) {
	f := setUp(t, files{"a": "a"})
	f.in(nil)
	testenv.Write(t, f.Dir(), many("flood", 1001))
	testenv.Write(t, f.Dir(), files{"a": "changed"})
	report, changes := f.out()
	equal(t, "the changes", changes, nil)
	equal(t, "refusals", len(report.Refused), 1)
	f.in(nil)
	f.holds(files{"a": "a"})
}

func TestDiscard(t *testing.T) {
	original := files{"a": "a", "dir/b": "b", "same": "same"}
	f := setUp(t, original)
	f.in(nil)
	testenv.Write(t, f.Dir(), files{"a": "x", "new/deep/c": "c", "same": "same"})
	must(t, os.Mkdir(f.path("hollow"), 0o755))
	must(t, os.Remove(f.path("dir/b")))
	must(t, os.Chmod(f.path("dir"), 0))
	discarded, err := f.Discard()
	must(t, err)
	equal(t, "discarded", discarded, shadow.Discarded{Touched: true, Rewrote: []string{"a", "dir/b"}})
	f.in(nil)
	f.holds(original)
	entries, err := os.ReadDir(f.Dir())
	must(t, err)
	equal(t, "entries at the top", len(entries), 3)
	discarded, err = f.Discard()
	must(t, err)
	equal(t, "with nothing done", discarded, shadow.Discarded{})
}

func TestSecretsAreLeftOutUnlessTracked(t *testing.T) {
	f := setUp(t, files{".gitignore": "local/\n", ".env": "s", "test.pem": "fixture", "local/.env": "s", "local/n": "n", ".venv/cacert.pem": "public"})
	testenv.Git(t, f.root, "init", "-q")
	want := files{".gitignore": "local/\n", "local/n": "n", ".venv/cacert.pem": "public"}
	f.in(files{".env": "an unsaved buffer"})
	f.holds(want)
	testenv.Git(t, f.root, "add", "test.pem")
	f.in(nil)
	want["test.pem"] = "fixture"
	f.holds(want)

	testenv.Write(t, f.Dir(), files{".env": "from the example"})
	_, changes := f.out()
	equal(t, "changes to a secret that the command could not see", changes, nil)
}

func TestAFolderOfSecretsIsThereAndEmpty(t *testing.T) {
	f := setUp(t, files{"certs/dev/key.pem": "s", "config/.env": "s", "config/app": "a"})
	for _, draft := range []files{nil, {"config/app": deleted}} {
		f.in(draft)
		equal(t, "folders", f.stat("certs/dev").IsDir() && f.stat("config").IsDir(), true)
		must(t, os.RemoveAll(f.path("certs")))
		_, changes := f.out()
		equal(t, "changes", changes, nil)
	}
	must(t, os.RemoveAll(filepath.Join(f.root, "certs")))
	f.in(nil)
	if _, err := os.Lstat(f.path("certs")); err == nil {
		t.Error("the folder outlived the user's")
	}
}

func TestGitIsPrivateAndMasked(t *testing.T) {
	f := setUp(t, files{"a": "a"})
	testenv.Git(t, f.root, "init", "-q")
	f.in(nil)
	equal(t, "what is mounted", f.Mounts().ReadOnly[0].Source, filepath.Join(f.root, ".git", "objects"))
	f.detached = nil
	testenv.Git(t, f.root, "remote", "add", "origin", "https://me:hunter2@example.invalid/r")
	f.in(nil)
	equal(t, "the remote", testenv.Git(t, f.root, "config", "--file", f.path(".git/config"), "remote.origin.url"), "https://example.invalid/r\n")
	equal(t, "detachments", len(f.detached), 0)
}

func attachedPaths(f *fixture) (paths []string) {
	for _, a := range f.Mounts().Attachments {
		rel, _ := filepath.Rel(f.root, a.Target)
		paths = append(paths, filepath.ToSlash(rel))
	}
	return paths
}

func TestLargeIgnoredFoldersAreAttached(t *testing.T) {
	f := setUp(t, files{".gitignore": "target/\n", "a": "a", "target/first": "x"})
	f.in(files{"a": "draft"})
	equal(t, "while small", attachedPaths(f), nil)
	testenv.Write(t, f.root, many("target", 1000))
	settle(t, f.root)
	f.in(files{"a": "draft"})
	equal(t, "once large", attachedPaths(f), []string{"target"})
	f.holds(files{".gitignore": "target/\n", "a": "draft"})

	upper := f.Mounts().Attachments[0].Upper
	testenv.Write(t, upper, files{"built": "x"})
	f.detached = nil
	f.in(files{"a": "draft"})
	equal(t, "detachments with no change", f.detached, nil)

	drafted := f.stat("a").ModTime()
	testenv.Write(t, f.root, files{"target/p1/rebuilt": "x"})
	must(t, f.SyncIn(t.Context(), f.snapshot(files{"a": "draft"}), true))
	equal(t, "detachments while in use", f.detached, nil)
	if !f.stat("a").ModTime().After(drafted) {
		t.Error("the user's build looks newer than the draft")
	}
	f.in(files{"a": "draft"})
	if _, err := os.Stat(upper); err == nil || len(f.detached) == 0 {
		t.Error("writes made over the old content were kept")
	}

	f.in(files{"target/p1/f100": "patched"})
	equal(t, "with a draft inside", attachedPaths(f), nil)
	equal(t, "the files", []string{testenv.Read(t, f.Dir(), "target/p1/f100"), testenv.Read(t, f.Dir(), "target/p2/f200")}, []string{"patched", "x"})
	f.in(nil)
	equal(t, "with that draft gone", attachedPaths(f), []string{"target"})

	testenv.Write(t, f.root, files{"target/.env": "secret"})
	f.in(nil)
	equal(t, "with a secret inside", attachedPaths(f), nil)
	if got := content(t, f.Dir()); got["target/.env"] != "" || got["target/first"] != "x" {
		t.Error("want the folder without its secret")
	}
	must(t, os.RemoveAll(filepath.Join(f.root, "target")))
	f.in(nil)
	f.holds(files{".gitignore": "target/\n", "a": "a"})
}

func TestLargeFilesAreMounted(t *testing.T) {
	f := setUp(t, files{".gitignore": "*.bin\n", "model.bin": ""})
	model := filepath.Join(f.root, "model.bin")
	must(t, os.Truncate(model, 40<<20))
	f.in(nil)
	equal(t, "mounts", f.Mounts().ReadOnly, []shadow.Mount{{Source: model, Target: model}})
	testenv.Write(t, f.Dir(), files{"model.bin": ""}) // the mount point
	must(t, os.Remove(model))
	f.in(nil)
	equal(t, "mounts afterwards", f.Mounts().ReadOnly, nil)
	f.holds(files{".gitignore": "*.bin\n"})
}

func TestInstallsFollowTheManifest(t *testing.T) {
	before, after := "{\n\"a\": 1\n}\n", "{\n\"a\": 1,\n\"b\": 2\n}\n"
	draft := files{"package.json": after}
	for name, c := range map[string]struct {
		then func(*fixture) files
		kept bool
	}{
		"resumed":  {func(f *fixture) files { f.again("one"); return draft }, true},
		"accepted": {func(f *fixture) files { testenv.Write(f.t, f.root, draft); return nil }, true},
		"extended": {func(*fixture) files { return files{"package.json": "{\n\"a\": 1,\n\"b\": 2,\n\"c\": 3\n}\n"} }, true},
		"rejected": {func(*fixture) files { return nil }, false},
		"other session": {func(f *fixture) files {
			f.again("two")
			equal(f.t, "the first session's installs", len(shadow.Installed(f.options.Cache, "one", f.snapshot(draft))), 1)
			return draft
		}, false},
		"installed for real": {func(f *fixture) files { testenv.Write(f.t, f.root, files{"node_modules/z/z.js": ""}); return draft }, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, files{"package.json": before})
			f.in(draft)
			testenv.Write(t, f.Dir(), files{"node_modules/b/b.js": "b"})
			f.out()
			must(t, f.AddInstalls(f.snapshot(draft), "npm install b"))
			view := c.then(f)
			must(t, f.DropRejected(f.snapshot(view)))
			f.in(view)
			_, err := os.Stat(f.path("node_modules/b/b.js"))
			equal(t, "present", err == nil, c.kept)
			equal(t, "reported", slices.Contains(shadow.Installed(f.options.Cache, f.options.Session, f.snapshot(view)), "npm install b"), c.kept)
		})
	}
}

func TestUnmountedShadowStandsAlone(t *testing.T) {
	f := setUp(t, many("node_modules", 1001), func(o *shadow.Options) { o.Kind = shadow.Unmounted })
	testenv.Write(t, f.root, files{"a": "a", ".venv/lib/site-packages/p.pth": f.root + "/src\n", ".venv/bin/pytest": "#!" + f.root + "/.venv/bin/python"})
	testenv.Git(t, f.root, "init", "-q")
	testenv.Git(t, f.root, "add", "a")
	testenv.Git(t, f.root, "commit", "-qm", "first")
	f.in(files{"a": "draft"})
	equal(t, "a dependency", testenv.Read(t, f.Dir(), "node_modules/p10/f1000"), "x")
	equal(t, "an editable install", testenv.Read(t, f.Dir(), ".venv/lib/site-packages/p.pth"), f.Dir()+"/src\n")
	equal(t, "a script", testenv.Read(t, f.Dir(), ".venv/bin/pytest"), "#!"+f.Dir()+"/.venv/bin/python")
	equal(t, "git's view", testenv.Git(t, f.Dir(), "diff", "--name-only"), "a\n")
	testenv.Git(t, f.Dir(), "commit", "-qam", "in the shadow")
	equal(t, "the real history", testenv.Git(t, f.root, "log", "--all", "--format=%s"), "first\n")
}

func TestDiskChanges(t *testing.T) {
	f := setUp(t, files{".gitignore": "*.log\n", "a": "a", "b": "b", "kept/c": "c"})
	f.in(nil)
	report := f.onDisk(func() {
		testenv.Write(t, f.root, files{"a": "A", "new": "n", "x.log": "", ".env": "s", ".gitignore": "*.log\nkept/\n"})
		must(t, os.Remove(filepath.Join(f.root, "b")))
	})
	equal(t, "the changes", summary(report), []string{".gitignore: *.log\n → *.log\nkept/\n", "a: a → A", "-b: b", "+new: n"})
	f.in(nil)
	equal(t, "the shadow afterwards", testenv.Read(t, f.Dir(), "a"), "A")
}

func TestPool(t *testing.T) {
	f := setUp(t, files{"a": "a"})
	dirs := map[string]bool{f.Dir(): true}
	var others []*shadow.Shadow
	for range 4 {
		other, err := shadow.Lease(f.options)
		must(t, err)
		must(t, other.SyncIn(t.Context(), f.snapshot(nil), false))
		others, dirs[other.Dir()] = append(others, other), true
	}
	equal(t, "distinct folders", len(dirs), 5)
	for _, other := range others {
		must(t, other.Close())
	}
	kept := func() (dirs []string) {
		dirs, _ = filepath.Glob(filepath.Join(f.options.Cache, "s*", "*[^k]"))
		return dirs
	}
	equal(t, "kept after use", len(kept()), 3)

	for _, session := range []string{"one", "old"} {
		testenv.Write(t, shadow.Scratch(f.options.Cache, session), files{"clone": ""})
	}
	must(t, shadow.Reclaim(f.options.Cache))
	equal(t, "kept while fresh", len(kept()), 5)
	for _, dir := range kept() {
		must(t, os.Chtimes(dir, time.Time{}, time.Now().AddDate(0, -1, 0)))
	}
	must(t, shadow.Reclaim(f.options.Cache))
	equal(t, "kept when old", kept(), []string{shadow.Scratch(f.options.Cache, "one"), filepath.Dir(filepath.Dir(f.Dir()))})
}

func TestRebuildsAfterACrash(t *testing.T) {
	for name, damage := range map[string]func(slot string) error{
		"no state":   func(slot string) error { return os.Remove(filepath.Join(slot, "state")) },
		"torn state": func(slot string) error { return os.Truncate(filepath.Join(slot, "state"), 100) },
		"no files":   func(slot string) error { return os.RemoveAll(filepath.Join(slot, "tree")) },
		"no base":    func(slot string) error { return os.RemoveAll(filepath.Join(slot, "..", "..", "bases")) },
		"a file of the base emptied": func(slot string) error {
			return os.Truncate(filepath.Join(slot, "..", "..", "bases", "1", "tree", "b"), 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, files{"a": "a", "b": "b"})
			f.in(files{"a": "draft", "new": "n"})
			f.overlay.unmount()
			must(t, f.Close())
			must(t, damage(filepath.Dir(filepath.Dir(f.Shadow.Dir()))))
			f.lease()
			f.in(nil)
			f.holds(files{"a": "a", "b": "b"})
			testenv.Write(t, f.Dir(), files{"b": "B"})
			_, changes := f.out()
			equal(t, "the changes", changes, []string{"b: b → B"})
		})
	}
}

func TestANewBaseKeepsWhatWasBuiltAndMakesChangedFilesNewer(t *testing.T) {
	f := setUp(t, files{".gitignore": "*.log\n", "changed": "1", "same": "s", "gone": "g", "drafted": "d"})
	f.in(files{"drafted": "draft"})
	testenv.Write(t, f.Dir(), files{"build.log": "warm"})
	f.out()
	built, old := f.stat("build.log").ModTime(), f.snapshot(nil)
	want := many("branch", 2001)
	want["changed"] = "2"
	testenv.Write(t, f.root, want)
	must(t, os.Chtimes(filepath.Join(f.root, "changed"), time.Time{}, time.Unix(1e9, 0)))
	must(t, os.Remove(filepath.Join(f.root, "gone")))
	f.in(nil)
	equal(t, "a new base", f.snapshot(nil).Base() != old.Base(), true)
	maps.Copy(want, files{".gitignore": "*.log\n", "same": "s", "drafted": "d", "build.log": "warm"})
	f.holds(want)
	equal(t, "newer than the build", f.stat("changed").ModTime().After(built), true)
	_, changes := f.out()
	equal(t, "the changes", changes, nil)

	must(t, f.SyncIn(t.Context(), old, false))
	got := content(t, f.Dir())
	delete(got, "build.log")
	equal(t, "the older snapshot", got, files{".gitignore": "*.log\n", "changed": "1", "same": "s", "gone": "g", "drafted": "d"})
}
