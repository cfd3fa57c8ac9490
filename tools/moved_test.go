//go:build linux

package tools_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"emend/sandbox"
	"emend/test/testenv"
	"emend/tools/runner"
	"emend/workspace"
)

func atAnotherPath(t *testing.T, files map[string]string, test func(*testing.T, *commandRig)) {
	for _, backend := range []string{sandbox.Landlock, sandbox.None} {
		t.Run(backend, func(t *testing.T) { test(t, newCommandRig(t, backend, files)) })
	}
}

func TestTheProjectsPathMeansTheShadow(t *testing.T) {
	atAnotherPath(t, map[string]string{"a": "old\n"}, func(t *testing.T, r *commandRig) {
		t.Setenv("DATA_FILE", r.root+"/a")
		r.draft("a", "new\n")
		escaped := strings.ReplaceAll(r.root, " ", `\ `)
		r.prints(fmt.Sprintf(`cat '%s/a' %s/a "$DATA_FILE"; cd "%[1]s" && cat a`, r.root, escaped), strings.Repeat("new\n", 4))
		r.says(r.run("pwd"), r.root+"\n")
		r.prints("echo '/x"+r.root+"' '"+r.root+"2' | wc -c", fmt.Sprintln(2*len(r.root)+5))
		r.says(r.run("pwd", "background", true), r.root+"\n")
		r.says(r.check(runner.Check{Command: `read -r name; cat "$name"`, Stdin: []byte(r.root + "/a\n")}), "new\n")

		r.run("echo '" + r.root + "/a' >'" + r.root + "/note'")
		note, err := r.view.Read("note")
		r.ok(err)
		if _, missing := os.Stat(filepath.Join(r.root, "note")); string(note.Data) != r.root+"/a\n" || missing == nil {
			t.Errorf("the draft has %q, and in the real folder: %v", note.Data, missing)
		}
	})
}

// A project at /app may well have "/app" in its Dockerfile, and the shadow's copy of that says the same.
func TestAPatternIsNoPath(t *testing.T) {
	atAnotherPath(t, nil, func(t *testing.T, r *commandRig) {
		testenv.Write(t, r.root, map[string]string{"Dockerfile": "WORKDIR " + r.root + "\n"})
		at := strings.NewReplacer("@", r.root).Replace
		for _, line := range []string{
			`grep -c '@' '@/Dockerfile'`, `grep -A 2 -c "@" Dockerfile`, `grep -ce '@' Dockerfile`, `ls | xargs grep -c '@'`,
			`grep -c WORKDIR '@/Dockerfile'`, `pwd | (grep -c '^@$')`, `grep -cf '@/Dockerfile' Dockerfile`, `grep -c "$(cat '@/Dockerfile')" Dockerfile`,
		} {
			r.prints(at(line), "1\n")
		}
		if result := r.check(runner.Check{Command: at(`! grep -r '@' .`)}); !result.Failed {
			t.Errorf("a check missed the text: %s", result.Text)
		}
		const told = "stood for the copy"
		r.says(r.run(at(`test "$(cat Dockerfile)" = 'WORKDIR @'`)), told)
		if result := r.run(at(`cd '@'`)); strings.Contains(result.Text, told) {
			t.Error(result.Text)
		}
		if r.options.Sandbox == sandbox.None { // nothing would stop this write
			r.run(at(`awk '{ print >"@/copy" }' Dockerfile`))
			r.hasHunks("create copy")
			return
		}
		r.prints(at(`awk 'index($0, "@") { print 1 }' Dockerfile`), "1\n")
		r.prints(at(`sed -i 's#@#/srv#' Dockerfile && cat Dockerfile`), "WORKDIR /srv\n")
	})
}

func TestLargeIgnoredFilesAtAnotherPath(t *testing.T) {
	files := map[string]string{".gitignore": "data/\nhuge/\n*.db\nnode_modules/\n", "a": "old\n", "huge/small": "s\n"}
	for i := range 1001 {
		files[fmt.Sprintf("data/%d/%d", i%10, i)] = "d\n"
	}
	atAnotherPath(t, files, func(t *testing.T, r *commandRig) {
		for name, size := range map[string]int64{"local.db": 33 << 20, "huge/blob": 2 << 30} {
			testenv.Write(t, r.root, map[string]string{name: ""})
			r.ok(os.Truncate(filepath.Join(r.root, name), size))
		}
		packages := filepath.Join(t.TempDir(), "node_modules")
		testenv.Write(t, packages, map[string]string{"p/index.js": "p\n"})
		r.ok(os.Symlink(packages, filepath.Join(r.root, "node_modules")))
		r.ok(os.Symlink(filepath.Join(r.root, "a"), filepath.Join(r.root, "data", "link")))
		r.draft("a", "new\n")

		first := r.run("cat data/7/7 data/link node_modules/p/index.js; wc -c <local.db; cat huge/small")
		if r.says(first, "d\nnew\np\n34603008\n"); r.options.Sandbox == sandbox.None {
			r.says(first, "huge/ is ignored and too large to copy")
		} else {
			r.says(first, "34603008\ns\n")
		}
		r.run("echo x | tee data/7/7 node_modules/p/index.js local.db huge/small; rm -rf huge")
		r.prints("cat data/7/7 node_modules/p/index.js", "x\nx\n")
		r.hasHunks("edit a")
		r.onDisk("data/7/7", "d\n")
		r.onDisk("node_modules/p/index.js", "p\n")
		r.onDisk("huge/small", "s\n")
		if size := len(testenv.Read(t, r.root, "local.db")); size != 33<<20 {
			t.Errorf("the real database has %d bytes", size)
		}

		testenv.Write(t, r.root, map[string]string{"data/3/added": "added\n"})
		r.ok(os.Remove(filepath.Join(r.root, "data/3/3")))
		r.prints("cat data/3/added; test ! -e data/3/3", "added\n")
	})
}

func TestGitAtAnotherPath(t *testing.T) {
	for _, top := range []string{".", ".."} {
		t.Run(top, func(t *testing.T) {
			atAnotherPath(t, map[string]string{"a": "old\n", "../beside": "b\n"}, func(t *testing.T, r *commandRig) {
				for _, args := range []string{"init -q", "add .", "commit -qm first"} {
					testenv.Git(t, filepath.Join(r.root, top), strings.Fields(args)...)
				}
				r.draft("a", "new\n")
				r.prints("git status --short; git show HEAD:./a", " M a\nold\n")
				r.prints("git -c user.name=a -c user.email=a@example.invalid commit -qam second && git log --format=%s", "second\nfirst\n")
				if log := testenv.Git(t, r.root, "log", "--all", "--format=%s"); log != "first\n" {
					t.Errorf("the real history is %q", log)
				}
			})
		})
	}
}

// Each way of installing a package as editable names the user's folder, in an environment of the project's or elsewhere.
func TestEditableInstallsAtAnotherPath(t *testing.T) {
	const finder = `import sys
from importlib.util import spec_from_file_location
MAPPING = {'found': %q}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return spec_from_file_location(name, MAPPING[name]) if name in MAPPING else None
sys.meta_path.append(Finder)
`
	files := map[string]string{".gitignore": ".venv/\n__pycache__/\n", "pyproject.toml": "", "src/listed.py": "N = 1\n", "lib/found.py": "N = 1\n"}
	for _, where := range []string{"inside", "outside"} {
		t.Run(where, func(t *testing.T) {
			atAnotherPath(t, files, func(t *testing.T, r *commandRig) {
				env, python := filepath.Join(r.root, ".venv"), "python -E" // without the variables, only the files can lead it right
				if where == "outside" {
					env = filepath.Join(os.Getenv("HOME"), ".virtualenvs", "mine")
					python = env + "/bin/python"
				}
				site := makeEnvironment(t, env)
				testenv.Write(t, site, map[string]string{
					"listed.pth": r.root + "/src\r\n", "__editable__.found.pth": "import __editable___found_finder\n",
					"__editable___found_finder.py": fmt.Sprintf(finder, r.root+"/lib/found.py"),
				})
				r.draft("src/listed.py", "N = 2\n")
				r.draft("lib/found.py", "N = 3\n")
				r.prints(python+" -c 'import listed, found; print(listed.N, found.N)'", "2 3\n")
			})
		})
	}
}

// makeEnvironment returns its folder of packages.
func makeEnvironment(t *testing.T, dir string) string {
	if out, err := exec.Command(testenv.Tool(t, "python3"), "-m", "venv", "--without-pip", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	sites, _ := filepath.Glob(filepath.Join(dir, "lib", "*", "site-packages"))
	return sites[0]
}

// What Cargo has built holds the path of the user's folder, and it would take that for fresh.
func TestCargoAtAnotherPath(t *testing.T) {
	testenv.Slow(t)
	home, _ := os.UserHomeDir()
	t.Setenv("RUSTUP_HOME", cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")))
	atAnotherPath(t, map[string]string{
		".gitignore": "/target\n", "Cargo.toml": "[package]\nname = 'show'\nversion = '0.1.0'\nedition = '2021'\n", "data": "old\n",
		"src/main.rs": `fn main() { print!("{}", std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/data")).unwrap()) }`,
	}, func(t *testing.T, r *commandRig) {
		build := exec.Command(testenv.Tool(t, "cargo"), "build", "--offline")
		build.Dir = r.root
		r.ok(build.Run())
		r.draft("data", "new\n")
		r.prints("cargo run -q --offline", "new\n")
	})
}

// The user's module cache is read-only. What it holds must still serve after another module has been fetched.
func TestGoFetchesUnderLandlock(t *testing.T) {
	testenv.Tool(t, "go")
	var closed atomic.Bool
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		module, file, _ := strings.Cut(r.URL.Path[1:], "/@v/v1.0.0")
		switch manifest := "module " + module + "\n"; {
		case module == "example.test/old" && closed.Load():
			http.NotFound(w, r)
		case file == ".info":
			fmt.Fprint(w, `{"Version": "v1.0.0"}`)
		case file == ".mod":
			fmt.Fprint(w, manifest)
		case file == ".zip":
			archive := zip.NewWriter(w)
			for name, content := range map[string]string{"go.mod": manifest, "p.go": "package p\n"} {
				entry, _ := archive.Create(module + "@v1.0.0/" + name)
				fmt.Fprint(entry, content)
			}
			_ = archive.Close()
		default:
			http.NotFound(w, r)
		}
	}))
	defer proxy.Close()
	r := newCommandRig(t, sandbox.Landlock, map[string]string{"go.mod": "module m\n\ngo 1.22\n"})
	modules := filepath.Join(os.Getenv("HOME"), "modules")
	for name, value := range map[string]string{"GOPROXY": proxy.URL, "GOSUMDB": "off", "GOFLAGS": "-modcacherw", "GOMODCACHE": modules} {
		t.Setenv(name, value)
	}
	get := exec.Command("go", "get", "example.test/old@v1.0.0")
	get.Dir = r.root
	if out, err := get.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	closed.Store(true)
	r.says(r.run("go get example.test/new@v1.0.0", "network", true), "added example.test/new")
	r.prints("go list example.test/old example.test/new", "example.test/old\nexample.test/new\n")
	if _, missing := os.Stat(filepath.Join(modules, "example.test", "new@v1.0.0")); missing == nil {
		t.Error("the user's cache was written to")
	}
}

func TestGoReadsTheUsersBuildsUnderLandlock(t *testing.T) {
	r := newCommandRig(t, sandbox.Landlock, map[string]string{"go.mod": "module m\n\ngo 1.22\n", "m.go": "package m\n\nimport _ \"unicode/utf8\"\n"})
	builds := filepath.Join(os.Getenv("HOME"), "builds")
	t.Setenv("GOCACHE", builds)
	t.Setenv("GOFLAGS", "")
	build := exec.Command(testenv.Tool(t, "go"), "build")
	build.Dir = r.root
	r.ok(build.Run())
	r.draft("m.go", "package m\n\nimport _ \"unicode/utf8\"\n\nconst N = 1\n")
	r.prints("go build -v", "m\n")
	r.prints("go build -v; touch "+builds+"/new 2>/dev/null; test ! -e "+builds+"/new || echo written", "")
}

func TestAShadowWhosePathAloneHasASpace(t *testing.T) {
	r := newCommandRig(t, sandbox.None, nil)
	root, cache := t.TempDir(), filepath.Join(t.TempDir(), "my cache (old)")
	testenv.Write(t, root, map[string]string{"a": "a\n"})
	w, err := workspace.Open(root, r.store, workspace.Options{Cache: cache})
	r.ok(err)
	defer w.Close()
	options := r.options
	options.Cache = cache
	other := runner.New(w, w.View(options.Session), options)
	defer other.Close()
	line := fmt.Sprintf(`cat %s/a "%[1]s/a" '%[1]s/a'; echo b >%[1]s/b`, root)
	result, err := other.Run(t.Context(), runner.Command{Line: line}, func(string) {})
	r.ok(err)
	r.says(result, "a\na\na\nexit code 0", "Joined the draft: b")
}

func TestBunUnderLandlock(t *testing.T) {
	testenv.Slow(t)
	t.Setenv("PATH", filepath.Dir(testenv.Installed(t, "bun/bin/bun"))+":"+os.Getenv("PATH"))
	r := newCommandRig(t, sandbox.Landlock, map[string]string{"package.json": `{"scripts": {"show": "WORD=passed bun a.ts"}}`, "a.ts": "console.log(process.env.WORD)\n"})
	r.prints("bun run --silent show", "passed\n")
	r.says(r.run("bun build a.ts"), "console.log(", "exit code 0")
}

// Poetry keeps the project's environment in the user's cache, where nothing can be installed.
func TestPoetryAddsUnderLandlock(t *testing.T) {
	testenv.Slow(t)
	poetry := testenv.Installed(t, "poetry/bin/poetry")
	t.Setenv("PATH", filepath.Dir(poetry)+":"+os.Getenv("PATH"))
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	for name, content := range map[string]string{
		"tiny.py": "N = 1\n", "tiny-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
		"tiny-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n", "tiny-1.dist-info/RECORD": "",
	} {
		entry, _ := archive.Create(name)
		fmt.Fprint(entry, content)
	}
	_ = archive.Close()
	r := newCommandRig(t, sandbox.Landlock, map[string]string{
		"tiny-1-py3-none-any.whl": wheel.String(),
		"pyproject.toml":          "[project]\nname = 'calc'\nversion = '1'\nrequires-python = '>=3.9'\n[tool.poetry]\npackage-mode = false\n",
	})
	install := exec.Command(poetry, "install")
	install.Dir, install.Env = r.root, append(os.Environ(), "POETRY_KEYRING_ENABLED=false", "POETRY_VIRTUALENVS_OPTIONS_NO_PIP=true")
	r.ok(install.Run())
	const add = "POETRY_KEYRING_ENABLED=false poetry add ./tiny-1-py3-none-any.whl"
	r.says(r.run(add), "outside the project are read-only", "python3 -m venv .venv")
	r.says(r.run("python3 -m venv --without-pip .venv"), "exit code 0")
	r.says(r.run(add), "exit code 0", "only in the sandbox")
	const use = "poetry run python -c 'import tiny; print(tiny.N)'"
	r.prints(use, "1\n")
	r.says(r.check(runner.Check{Command: use, Where: runner.Clean, Tidy: true}), "1\nexit code 0")
}

// The shadow is in HOME's cache, and tools that find a file of settings above it give up if they may not read it.
func TestSettingsAboveTheShadowUnderLandlock(t *testing.T) {
	user, _ := os.UserHomeDir()
	t.Setenv("RUSTUP_HOME", cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(user, ".rustup")))
	open := func(t *testing.T) (r *commandRig, above string) {
		r = newCommandRig(t, sandbox.Landlock, map[string]string{"test_a.py": "def test_a(): pass\n", "Cargo.toml": "[package]\nname = 'a'\nversion = '1.0.0'\n", "src/lib.rs": ""})
		above = filepath.Dir(r.options.Cache)
		testenv.Write(t, above, map[string]string{
			"pyproject.toml": "[tool.black]\n", "notes.txt": "planted\n", ".yarnrc.yml": "npmAuthToken: planted\n",
			".cargo/config.toml": "[alias]\nwhere = 'locate-project'\n[registry]\ntoken = 'planted'\n",
		})
		return r, above
	}
	t.Run("no login is shown", func(t *testing.T) {
		r, above := open(t)
		r.prints("cd '"+above+"'; cat pyproject.toml notes.txt .yarnrc.yml .cargo/config.toml 2>/dev/null; true", "[tool.black]\n")
	})
	t.Run("pytest", func(t *testing.T) {
		testenv.Slow(t)
		t.Setenv("PATH", filepath.Dir(testenv.Installed(t, "python-runners/bin/pytest"))+":"+os.Getenv("PATH"))
		r, _ := open(t)
		r.says(r.run("pytest -q"), "1 passed", "exit code 0")
	})
	t.Run("yarn", func(t *testing.T) {
		testenv.Slow(t)
		t.Setenv("PATH", testenv.Installed(t, "nodejs/bin")+":"+testenv.Installed(t, "node-runners/node_modules/.bin")+":"+os.Getenv("PATH"))
		r, above := open(t)
		testenv.Write(t, above, map[string]string{".npmrc": "_authToken=planted\n", "package.json": "{}"})
		testenv.Write(t, r.root, map[string]string{"yarn.lock": "", "package.json": `{"license": "MIT", "scripts": {"show": "echo shown"}}`})
		r.prints("yarn --offline --silent show 2>/dev/null; cd '"+above+"'; cat \"$PWD/.npmrc\" .npmrc 2>/dev/null; ls \"$PWD\"", "shown\n")
	})
	t.Run("cargo", func(t *testing.T) {
		testenv.Slow(t)
		testenv.Tool(t, "cargo")
		r, _ := open(t)
		r.says(r.run("cargo where"), "Cargo.toml", "exit code 0")
	})
}
