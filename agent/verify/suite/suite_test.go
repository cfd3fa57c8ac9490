package suite_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"emend/agent/verify/suite"
	"emend/workspace/tree"
	"emend/workspace/workdir"
)

type files map[string]string

func (f files) write(t testing.TB, form func(string) string) string {
	root := filepath.Join(t.TempDir(), "my café")
	for rel, text := range f {
		name := filepath.Join(root, rel)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(form(text)), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func asIs(text string) string { return text }

func (f files) snapshot(t testing.TB) tree.Tree {
	t.Setenv("HOME", t.TempDir())
	snapshot, err := tree.NewCache(f.write(t, asIs), t.TempDir()).Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

func learn(t *testing.T, from tree.Tree, changed []string, here workdir.Dir) []suite.Project {
	t.Helper()
	found, err := suite.Learn(from, changed, workdir.Scope{Here: here}, 10, false)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func show(steps []suite.Step) string {
	var shown []string
	for _, s := range steps {
		shown = append(shown, strings.TrimPrefix(string(s.Kind)+": ", "tests: ")+strings.TrimPrefix(s.Directory+"$ ", "$ ")+s.Command)
	}
	return strings.Join(shown, " | ")
}

func scripts(s string) string { return `{"scripts": {` + s + `}}` }

// A sample's want has a line for each project, and below it one for each further guess if it names any.
type sample struct {
	files   files
	changed string
	here    workdir.Dir
	want    string
}

func check(t *testing.T, samples map[string]sample) {
	for name, c := range samples {
		t.Run(name, func(t *testing.T) {
			var changed, want []string
			if c.changed != "" {
				changed = strings.Fields(c.changed)
			}
			for line := range strings.Lines(strings.TrimSpace(c.want)) {
				want = append(want, strings.TrimSpace(line))
			}
			windows := c.files.write(t, func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") })
			for form, from := range map[string]tree.Tree{"a snapshot": c.files.snapshot(t), "live, with CRLF and a BOM": tree.Live(windows, nil)} {
				var got []string
				for _, p := range learn(t, from, changed, c.here) {
					got = append(got, show(p.Steps))
					for guess := p.Else; guess != nil && strings.Contains(c.want, "else "); guess = guess.Else {
						got = append(got, "else "+show(guess.Steps))
					}
				}
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("%s (-want +got):\n%s", form, diff)
				}
			}
		})
	}
}

const (
	goSteps = "go test ./... | static: go vet ./..."
	unit    = "class T(unittest.TestCase):\n  def test_a(self): pass"
	bare    = "def test_a(): pass"
	src     = `PYTHONPATH="$PWD/src${PYTHONPATH:+:$PYTHONPATH}" `
	root    = `PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}" `
)

func goIn(dir string) string { return dir + "$ go test ./... | static: " + dir + "$ go vet ./...\n" }

func TestGo(t *testing.T) {
	modules := files{"a/go.mod": "module a", "b/go.mod": "module b\nreplace a => ../a\n", "c/go.mod": "module c", "examples/x/go.mod": "module x\nreplace a => ../../a\n"}
	work := files{"go.work": "go 1.22\nuse (\n./a\n./b\n)\n", "a/go.mod": "module a", "b/go.mod": "module b", "c/go.mod": "module c"}
	check(t, map[string]sample{
		"nothing":           {files: files{"notes.md": ""}},
		"plain":             {files: files{"go.mod": "", "Makefile": "test:\n\tgo test"}, changed: "a.go", want: goSteps + "\nelse make test"},
		"replace":           {files: modules, changed: "a/a.go README.md", want: goIn("a") + goIn("b")},
		"a leaf":            {files: modules, changed: "b/b.go", want: goIn("b")},
		"a changed example": {files: modules, changed: "examples/x/x.go", want: goIn("examples/x")},
		"a shared file":     {files: modules, changed: "schema.sql", want: goIn("a") + goIn("b") + goIn("c")},
		"go.work":           {files: work, changed: "a/a.go", want: goIn("a") + goIn("b")},
		"outside go.work":   {files: work, changed: "c/c.go", want: "c$ GOWORK=off go test ./... | static: c$ GOWORK=off go vet ./..."},
		"ignored":           {files: files{".gitignore": "tmp/\n", "tmp/go.mod": "", "go.mod": ""}, want: goSteps},
		"tags": {files: files{"go.mod": "", "Makefile": "TAGS ?= fts5\ntest:\n\tMODE=test $(GO) go test -race -tags $(TAGS) ./...\n"},
			want: "MODE=test go test -tags fts5 ./... | static: go vet -tags fts5 ./...\nelse " + goSteps + "\nelse make test"},
		"tags that need a service": {files: files{"go.mod": "", "Makefile": "test:\n\tgo test -tags integration ./...\n"}, want: goSteps},
		"nested projects": {
			files:   files{"go.mod": "", "web/package.json": scripts(`"test": "jest"`), "yarn.lock": "", "other/Cargo.toml": "", "py/pytest.ini": "", "venv/bin/python": "", "testdata/m/go.mod": "", "tools/test_a.py": ""},
			changed: "web/src/a.js web/b.js py/a.py testdata/m/a.go",
			want:    goSteps + "\nweb$ yarn test\npy$ ../venv/bin/python -m pytest",
		},
	})
}

func TestNode(t *testing.T) {
	one := func(list, want string, more ...string) sample {
		f := files{"package.json": scripts(list)}
		for _, name := range more {
			f[name] = ""
		}
		return sample{files: f, want: want}
	}
	member := func(name, needs string) string {
		return `{"name": "` + name + `", "dependencies": {"` + needs + `": "*"}, "scripts": {"test": "vitest run", "build": "tsup"}}`
	}
	mono := func(root string, more ...string) files {
		f := files{"package.json": root, "p/core/package.json": member("core", "left-pad"), "p/app/package.json": member("app", "core"), "p/solo/package.json": member("solo", "x")}
		for i := 0; i < len(more); i += 2 {
			f[more[i]] = more[i+1]
		}
		return f
	}
	const (
		fans = `{"workspaces": ["p/*"], "scripts": {"test": "npm test --workspaces", "build": "turbo run build"}}`
		core = "build: p/core$ npm run build | p/core$ npm test\n"
		app  = "build: p/core$ npm run build | build: p/app$ npm run build | p/app$ npm test\n"
		solo = "build: p/solo$ npm run build | p/solo$ npm test\n"
	)
	check(t, map[string]sample{
		"npm":                           one(`"test": "jest", "lint": "eslint .", "typecheck": "tsc", "build": "x"`, "build: npm run build | npm test | static: npm run typecheck | static: npm run lint"),
		"pnpm by lock":                  one(`"test": "jest", "test:ci": "jest --ci"`, "pnpm run test:ci\nelse npm run test:ci", "pnpm-lock.yaml"),
		"declared":                      {files: files{"package.json": `{"packageManager": "yarn@4.1.0", "scripts": {"test": "vitest"}}`, "bun.lock": ""}, want: "yarn test --run"},
		"bun":                           one(`"test": "vitest run"`, "bun run test", "bun.lockb"),
		"bun with no script":            one(``, "bun test", "bun.lock", "a.test.ts"),
		"two locks":                     one(`"test": "vitest"`, "npm test -- --run", "yarn.lock", "bun.lock"),
		"watch and fix":                 one(`"test": "jest --watchAll", "lint": "npm run l", "l": "eslint --fix .", "typecheck": "tsc -w"`, ""),
		"Mocha's style of tests":        one(`"test": "mocha --bail --ui qunit test/"`, "npm test"),
		"a window for the tests":        one(`"test": "vitest --ui src"`, ""),
		"watch off":                     one(`"test": "react-scripts test --watchAll=false"`, "npm test"),
		"watch by default":              one(`"test": "react-scripts test"`, "npm run test -- --watchAll=false"),
		"placeholder":                   one(`"test": "echo \"Error: no test specified\" && exit 1"`, ""),
		"test:types":                    one(`"test": "jest", "test:types": "tsc --noEmit"`, "npm test | static: npm run test:types"),
		"check":                         one(`"test": "jest", "check": "tsc"`, "npm test | static: npm run check"),
		"nothing twice":                 one(`"test": "npm run lint && npm run build && run-s test:*", "lint": "xo", "build": "tsc", "test:types": "tsd", "test:unit": "ava"`, "npm test"),
		"split":                         one(`"test:unit": "jest a", "test:api": "jest b", "test:cov": "jest --coverage", "test:e2e": "playwright test", "test:update": "jest -u"`, "npm run test:api | npm run test:unit"),
		"a browser":                     one(`"test": "npm run test:unit && playwright test", "test:unit": "jest"`, "npm run test:unit"),
		"publishes, deep":               one(`"test": "jest", "build": "tsc", "postbuild": "npm run a", "a": "npm run b", "b": "npm publish"`, "npm test"),
		"an unknown step after a build": one(`"build": "tsup", "postbuild": "node copy.js"`, "build: npm run build"),
		"installs first":                one(`"pretest": "npm install", "test": "mocha"`, ""),
		"deploys, in a script":          {files: files{"package.json": scripts(`"build": "sh scripts/go.sh"`), "scripts/go.sh": "tsc\naws s3 sync . s3://x\n"}},
		"audits afterwards":             one(`"pretest": "npm run lint", "lint": "eslint .", "test": "npm run only", "only": "tape t", "posttest": "npx npm@'>= 10' audit"`, "static: npm run lint | npm run only"),
		"links its packages first":      one(`"pretest": "lerna bootstrap", "test": "npm run a", "a": "mocha"`, "npm run a"),
		"fixes and uploads":             one(`"test": "standard --fix && npm run a && codecov", "a": "mocha"`, "npm run a"),
		"compile":                       one(`"test": "mocha", "compile": "tsc"`, "build: npm run compile | npm test"),
		"a site":                        one(`"test": "vitest run", "build": "tsc -b && vite build"`, "npm test | build: npm run build", "index.html"),
		"a library":                     one(`"test": "vitest run", "build": "vite build"`, "build: npm run build | npm test"),
		"options for pnpm":              one(`"test": "vitest"`, "pnpm run test --run", "pnpm-lock.yaml"),
		"a circle":                      one(`"test": "npm run a", "a": "jest && npm test"`, "npm test"),
		"dependents":                    {files: mono(fans), changed: "p/core/a.ts", want: app + core},
		"a leaf":                        {files: mono(fans), changed: "p/app/a.ts", want: app},
		"a root file":                   {files: mono(fans), changed: "tsconfig.json", want: app + core + solo},
		"pnpm's workspace":              {files: mono("{}", "pnpm-workspace.yaml", "packages:\n  - 'p/*'\n  - '!p/app'\n"), changed: "p/core/a.ts", want: core},
		"the root's runner lists them": {files: mono(`{"workspaces": {"packages": ["p/*"]}, "scripts": {"test": "vitest run"}}`, "vitest.config.ts", "export default { test: { projects: ['p/*'] } }"),
			changed: "p/solo/a.ts", want: "npm test\nbuild: p/solo$ npm run build"},
		"the root calls it": {files: files{"package.json": scripts(`"test": "cd web && npm test"`), "web/package.json": scripts(`"test": "jest"`)}, changed: "web/a.js", want: "npm test"},
	})
}

func TestALinterAmongTheFitPartsRunsOnce(t *testing.T) {
	const installed = `static: export PATH="$PWD/node_modules/.bin:$PATH" && `
	check(t, map[string]sample{"lint": {
		files: files{"package.json": scripts(`"lint": "eslint . && prettier -c .", "unit": "jest", "test": "npm run lint && npm run unit && npm audit"`)},
		want:  installed + "eslint . | " + installed + "prettier -c . | npm run unit",
	}})
}

func TestPython(t *testing.T) {
	check(t, map[string]sample{
		"in a venv":                    {files: files{"pyproject.toml": "[tool.pytest.ini_options]", ".gitignore": ".venv", ".venv/pyvenv.cfg": "", ".venv/bin/python": ""}, want: ".venv/bin/python -m pytest"},
		"poetry":                       {files: files{"pyproject.toml": "pytest = '8'", "poetry.lock": ""}, want: "poetry run python -m pytest\nelse python3 -m pytest"},
		"pipenv":                       {files: files{"conftest.py": "", "Pipfile.lock": ""}, want: "pipenv run python -m pytest"},
		"uv":                           {files: files{"conftest.py": "", "uv.lock": ""}, want: "uv run --no-sync python -m pytest"},
		"a venv named env":             {files: files{"conftest.py": "", "poetry.lock": "", "env/bin/python": ""}, want: "env/bin/python -m pytest"},
		"unittest":                     {files: files{"test_a.py": unit}, want: "python3 -m unittest discover\nelse python3 -m pytest"},
		"not a package":                {files: files{"tests/test_a.py": unit, "tests/test_b.py": unit}, want: "python3 -m unittest discover -s tests"},
		"a package":                    {files: files{"pytest.ini": "", "tests/__init__.py": "", "tests/test_a.py": unit}, want: "python3 -m pytest\nelse python3 -m unittest discover"},
		"unittest would run only some": {files: files{"tests/test_a.py": bare, "test_b.py": unit, "Makefile": "test:\n\tpytest"}, want: "python3 -m pytest\nelse make test"},
		"manage.py":                    {files: files{"manage.py": "", "shop/tests.py": unit}, want: "python3 manage.py test --noinput"},
		"pytest-django":                {files: files{"manage.py": "", "requirements.txt": "pytest-django", "shop/tests.py": unit}, want: "python3 -m pytest\nelse python3 manage.py test --noinput"},
		"runtests.py":                  {files: files{"setup.py": "", "runtests.py": ""}, want: "python3 runtests.py"},
		"django by tox": {files: files{"tox.ini": "[testenv]\nsetenv =\n  TZ = UTC\ncommands =\n  coverage run -m django test --settings=tests.settings {posargs}\n", "tests/test_a.py": unit},
			want: "TZ=UTC python3 -m django test --noinput --settings=tests.settings"},
		"a site for the tests": {files: files{"setup.py": "", "tests/manage.py": "", "tests/shop/tests.py": unit}, want: root + "python3 tests/manage.py test --noinput . tests"},
		"a site that tox calls": {files: files{"tox.ini": "[testenv]\ncommands = python -Wd {envbindir}/coverage run {toxinidir}/site/manage.py test -v2 {posargs:shop}", "site/manage.py": "", "test_a.py": unit},
			want: root + "python3 site/manage.py test --noinput -v2 shop"},
		"a name that pytest passes over": {files: files{"setup.py": "", "tests.py": bare}, want: "python3 -m pytest\nelse python3 -m pytest tests.py"},
		"doctests": {files: files{"tox.ini": "[testenv]\ncommands = pytest --cov a --doctest-modules --doctest-glob=\"*.md\" --ignore b {envsitepackagesdir}/c {posargs}", "a/a.py": "", "c/c.py": ""},
			want: "python3 -m pytest | static: python3 -m pytest -o python_files= --doctest-modules '--doctest-glob=*.md' '--ignore=b' c"},
		"src, which tox installs": {files: files{"tox.ini": "[testenv]\ncommands = pytest", "src/a/__init__.py": "", "tests/test_a.py": bare, ".gitignore": ".tox", ".tox/py312/bin/python": "", ".tox/style/bin/python": ""},
			want: src + ".tox/py312/bin/python -m pytest\nelse " + src + "python3 -m pytest"},
		"a workspace": {
			files: files{"pyproject.toml": "[tool.pytest.ini_options]", "a/pyproject.toml": "[project]\nname = 'my_a'", "a/test_a.py": bare,
				"b/pyproject.toml": "[project]\nname = 'b'\ndependencies = ['my-a>=1']", "b/test_b.py": bare, "c/pyproject.toml": "", "c/test_c.py": bare},
			changed: "a/a.py", want: "a$ python3 -m pytest\nb$ python3 -m pytest"},
	})
}

func TestCompiledLanguages(t *testing.T) {
	crates, modules := files{"Cargo.toml": "[workspace]\nexclude = ['out']", "out/Cargo.toml": ""}, files{"pom.xml": "<project><modules>"}
	for _, name := range strings.Fields("a b c d e") {
		crates[name+"/Cargo.toml"] = "[package]\nname = '" + name + "'\n"
		modules[name+"/pom.xml"] = `<?xml version="1.0" encoding="ISO-8859-1"?><project><artifactId>` + name + "</artifactId></project>"
		modules["pom.xml"] += "<module>" + name + "</module>"
	}
	crates["b/Cargo.toml"] += "[dev-dependencies]\nx = { path = '../a', package = 'a' }"
	modules["pom.xml"] += "</modules></project>"
	modules["b/pom.xml"] = "<project><artifactId>b</artifactId><dependencies><dependency><artifactId>a</artifactId></dependency></dependencies></project>"
	cmake := func(out, options string) string {
		return fmt.Sprintf("build: cmake -S . -B %[1]s%[2]s && cmake --build %[1]s --parallel 4 | cmake --build %[1]s --parallel 4 && ctest --test-dir %[1]s --output-on-failure\n", out, options)
	}
	solution := files{"src/A/A.csproj": "", "src/B/B.csproj": "", "t/T.csproj": `<Project><ItemGroup><PackageReference Include="xunit"/><ProjectReference Include="..\src\A\A.csproj"/></ItemGroup></Project>`, "t/obj/project.assets.json": ""}
	check(t, map[string]sample{
		"a crate":           {files: files{"Cargo.toml": ""}, want: "cargo test --no-fail-fast"},
		"a small workspace": {files: files{"Cargo.toml": "[workspace]", "a/Cargo.toml": "[package]\nname = 'a'"}, changed: "a/src/lib.rs", want: "cargo test --no-fail-fast --workspace"},
		"a larger one":      {files: crates, changed: "a/src/lib.rs", want: "cargo test --no-fail-fast -p a -p b"},
		"its lock":          {files: crates, changed: "Cargo.lock", want: "cargo test --no-fail-fast --workspace"},
		"excluded":          {files: crates, changed: "out/src/lib.rs", want: "out$ cargo test --no-fail-fast"},
		"features":          {files: files{"Cargo.toml": "", ".github/workflows/ci.yml": "jobs:\n  a:\n    steps:\n    - run: cargo test\n    - run: cargo test --features serde\n"}, want: "cargo test --no-fail-fast --features serde"},
		"maven":             {files: files{"pom.xml": "", "mvnw": ""}, want: "./mvnw -B -o -fae test\nelse mvn -B -o -fae test"},
		"its modules":       {files: modules, changed: "a/src/A.java", want: "mvn -B -o -fae -pl a,b -am test"},
		"its root":          {files: modules, changed: "pom.xml", want: "mvn -B -o -fae test"},
		"gradle":            {files: files{"settings.gradle.kts": "", "gradlew": "", "a/build.gradle.kts": "", "a/A.kt": ""}, changed: "a/A.kt", want: "./gradlew --offline --no-daemon --continue cleanTest test"},
		"cmake":             {files: files{"CMakeLists.txt": "option(X_BUILD_TESTS \"\" OFF)\noption(X_CUDA_TEST \"\" OFF)\nenable_testing()", "lib/CMakeLists.txt": ""}, changed: "lib/a.c", want: cmake("build", " -DX_BUILD_TESTS=ON")},
		"the user's build":  {files: files{"CMakeLists.txt": "include(CTest)", ".gitignore": "out", "out/build/debug/CMakeCache.txt": ""}, want: cmake("out/build/debug", "") + "else " + cmake("build", "")},
		"meson":             {files: files{"meson.build": "test('a', a)", "meson.options": "option('tests', type: 'feature')"}, want: "build: meson setup build -Dtests=enabled && meson compile -C build | meson test -C build --print-errorlogs"},
		"a test target": {files: files{"CMakeLists.txt": "include(CTest)\nadd_subdirectory(tests EXCLUDE_FROM_ALL)", "tests/CMakeLists.txt": "add_custom_target(build_tests DEPENDS a)"},
			want: strings.Replace(cmake("build", ""), "&& ctest", "&& cmake --build build --parallel 4 --target build_tests && ctest", 1) + "else " + cmake("build", "")},
		".NET":           {files: solution, changed: "src/A/A.cs", want: "t$ dotnet test --no-restore\nelse t$ dotnet test"},
		".NET, untested": {files: solution, changed: "src/B/B.cs", want: "build: src/B$ dotnet build"},
	})
}

func TestRubyAndPHP(t *testing.T) {
	const load = `ruby -Ilib -Itest -e 'Dir["test/**/{test_*,*_test,spec_*,*_spec}.rb"].sort.each { |f| require "./#{f}" }'`
	check(t, map[string]sample{
		"rspec":                 {files: files{"Gemfile": "", "spec/a_spec.rb": ""}, want: "bundle exec rspec\nelse rspec"},
		"rake":                  {files: files{"Rakefile": "Rake::TestTask.new do |t|", "test/test_a.rb": ""}, want: "rake test\nelse " + load},
		"minitest":              {files: files{"test/a_test.rb": ""}, want: load},
		"rails":                 {files: files{"Gemfile": "", "bin/rails": "", "test/models/a_test.rb": ""}, want: "ruby bin/rails test"},
		"phpunit":               {files: files{"phpunit.xml.dist": "", "vendor/bin/phpunit": "", "composer.json": scripts(`"stan": "phpstan analyse"`)}, want: "vendor/bin/phpunit | static: composer run-script --timeout=0 stan"},
		"the machine's phpunit": {files: files{"phpunit.xml": "", "vendor/autoload.php": ""}, want: "phpunit --bootstrap vendor/autoload.php"},
		"pest":                  {files: files{"phpunit.xml": "", "vendor/bin/phpunit": "", "vendor/bin/pest": ""}, want: "vendor/bin/pest"},
		"composer":              {files: files{"composer.json": scripts(`"test": ["@unit"], "unit": "phpunit"`), "tests/ATest.php": ""}, want: "composer run-script --timeout=0 test\nelse phpunit tests"},
	})
}

func TestTaskRunnersAndCI(t *testing.T) {
	const job = "jobs:\n  test:\n    env: {TZ: UTC, URL: '${{ secrets.URL }}'}\n    steps:\n    - run: |\n        sudo apt-get install lua\n        make\n        busted -v\n    - run: busted --coverage\n    - run: ./deploy.sh\n"
	check(t, map[string]sample{
		"make":             {files: files{"Makefile": "X := 1\nall check: a\n\t./run"}, want: "make check"},
		"a make variable":  {files: files{"Makefile": "test := 1\ntest ::= 2\n"}},
		"make installs":    {files: files{"Makefile": "test: deps\n\t./run\ndeps:\n\t@$(MAKE) more\nmore:\n\tpip install x\n"}},
		"only a linter":    {files: files{"Makefile": "check:\n\tshellcheck *.sh\n"}},
		"a release build":  {files: files{"Makefile": "test: out/release/app\n\tout/release/app\nout/release/app: a.c\n\t$(CC) a.c\n"}, want: "make test"},
		"just":             {files: files{"justfile": "x := 'a'\ntest *args: build\n    ./run {{args}}\n"}, want: "just test"},
		"task":             {files: files{"Taskfile.yml": "tasks:\n  test:\n    cmds:\n      - task: up\n  up:\n    cmds: [kubectl apply]\n  check:\n    cmds: [bats t]\n"}, want: "task check"},
		"nested make":      {files: files{"a/Makefile": "test:\n\t./run", "b/Makefile": "test:\n\t./run"}, changed: "a/src/a.c", want: "a$ make test"},
		"another language": {files: files{"package.json": scripts(`"test": "jest"`), "Makefile": "test:\n\t./run"}, changed: "a.c", want: "npm test\nmake test"},
		"which runs both":  {files: files{"go.mod": "", "Makefile": "test:\n\tgo test ./...\n\tbusted"}, changed: "a.lua", want: "make test\nelse " + goSteps},
		"GitHub":           {files: files{".github/workflows/ci.yml": job, ".github/workflows/a-release.yml": "jobs:\n  a:\n    steps:\n    - run: bats t\n"}, want: "build: TZ=UTC make | TZ=UTC busted -v"},
		"GitLab":           {files: files{".gitlab-ci.yml": "stages: [a]\na:\n  services: [postgres]\n  script: prove db\nb:\n  script:\n  - prove t\n"}, want: "prove t"},
	})
}

func TestWhereTheUserStands(t *testing.T) {
	configured := files{"go.mod": "", "web/.emend/verify.json": `{"checks": [{"command": "a", "directory": "ui"}]}`, "web/package.json": scripts(`"test": "jest"`)}
	check(t, map[string]sample{
		"configured":        {files: files{"go.mod": "", ".emend/verify.json": `{"checks": [{"command": "a && b"}]}`, "rexa.verify.json": "{"}, want: "a && b"},
		"switched off":      {files: files{"go.mod": "", ".emend/verify.json": `{"checks": []}`}},
		"a folder's own":    {files: configured, here: "web/ui", changed: "web/a.js", want: "web/ui$ a"},
		"a change outside":  {files: configured, here: "web", changed: "web/a.js a.go", want: "web/ui$ a\n" + goSteps},
		"standing outside":  {files: configured, changed: "web/a.js", want: goSteps + "\nweb$ npm test"},
		"a folder's make":   {files: files{"go.mod": "", "c/Makefile": "test:\n\t./run"}, here: "c", changed: "c/a.txt", want: "c$ make test\n" + goSteps},
		"that is unchanged": {files: files{"go.mod": "", "c/Makefile": "test:\n\t./run"}, here: "c", changed: "a.go", want: goSteps},
	})
}

func TestConfiguredChecks(t *testing.T) {
	got := learn(t, files{"rexa.verify.json": `{"version": 1, "checks": [{"command": "./gen"}, {"command": "make"}, {"command": "go vet ."},
		{"name": "Unit", "command": "bun", "args": ["test", "my tests/$x"], "directory": ".\\café", "timeoutMs": 60000}, {"command": "./last"}]}`}.snapshot(t), nil, "")[0].Steps
	want := []suite.Step{
		{Name: "./gen", Command: "./gen", Kind: suite.Tests, Prepares: true},
		{Name: "make", Command: "make", Kind: suite.Build, Prepares: true},
		{Name: "go vet .", Command: "go vet .", Kind: suite.Static},
		{Name: "Unit", Command: "bun test 'my tests/$x'", Kind: suite.Tests, Directory: "café", Timeout: time.Minute},
		{Name: "./last", Command: "./last", Kind: suite.Tests},
	}
	for i := range want {
		want[i].From, want[i].Configured = "rexa.verify.json", true
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestABadConfigurationIsNamed(t *testing.T) {
	for source, want := range map[string]string{
		``:                             `no "checks"`,
		`{"checks": [`:                 ":1: not valid JSON",
		"{\n\"checks\": [],\n}":        ":3: not valid JSON (which has no comments or trailing commas)",
		"{\n\"version\": \"1\"}":       ":2: version must be a whole number, not a JSON string",
		"{\n\"cheks\": []}":            `line 2 has the unknown key "cheks"`,
		`{"checks": []} {}`:            "after top-level value",
		`{"version": 2, "checks": []}`: "version is 2",
		`{"checks": [{"name": "a"}]}`:  `check 1: it has no "command"`,
		`{"checks": [{"command": "a"}, {"command": "a"}]}`:                   "used twice",
		`{"checks": [{"command": "a", "directory": "../x"}]}`:                "inside the project",
		`{"checks": [{"command": "a", "timeoutMs": -1}]}`:                    "negative",
		`{"checks": [{"command": "a"}, {"command": "b"}, {"command": "c"}]}`: "limit is 2",
	} {
		_, err := suite.Learn(tree.Live(files{".emend/verify.json": source}.write(t, asIs), nil), nil, workdir.Scope{}, 2, false)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), ".emend/verify.json") {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

func firstTests(t *testing.T, f files) suite.Step {
	for _, s := range learn(t, f.snapshot(t), nil, "")[0].Steps {
		if s.Kind == suite.Tests {
			return s
		}
	}
	t.Fatalf("no tests in %v", f)
	return suite.Step{}
}

func TestParts(t *testing.T) {
	const bin = `export PATH="$PWD/node_modules/.bin:$PATH" && `
	for _, c := range []struct {
		files files
		want  string
	}{
		{files{"package.json": scripts(`"test": "jest"`)}, ""},
		{files{"package.json": scripts(`"pretest": "npm run lint", "lint": "xo", "test": "rm -r out && tsc && cd out && ava"`)},
			"static: npm run lint | build: " + bin + "rm -r out | build: " + bin + "tsc | " + bin + "cd out && ava"},
		{files{"package.json": scripts(`"test": "pnpm run \"/^test:/\"", "test:a": "eslint .", "test:b": "vitest run"`), "pnpm-lock.yaml": ""}, "static: pnpm run test:a | pnpm run test:b"},
		{files{".emend/verify.json": `{"checks": [{"command": "export A=1 && ruff check && pytest"}]}`}, "static: export A=1 && ruff check | export A=1 && pytest"},
		{files{".emend/verify.json": `{"checks": [{"command": "a && b || c"}]}`}, ""},
		{files{"Makefile": "test:\n\t./a\n\t./b\n"}, "make -i -k test"},
		{files{"Makefile": "test:\n\t./a\n"}, ""},
		{files{"pytest.ini": ""}, ""},
	} {
		if got := show(firstTests(t, c.files).Parts); got != c.want {
			t.Errorf("%v:\n got %s\nwant %s", c.files, got, c.want)
		}
	}
}

func TestNarrow(t *testing.T) {
	changed := []string{"a_test.go", "-my pkg/a_test.go", "-my pkg/b_test.go", "sub/a_test.go", "testdata/a_test.go", "tests/test_a b.py", "tests/util.py", "other/test_b.py",
		"web/-a.test.ts", "web/util.ts", "tests/it.rs", "tests/common/mod.rs", "spec/a_spec.rb",
		"test/a_test.rb", "test/test_helper.rb", "tests/ATest.php"}
	for _, c := range []struct {
		files files
		want  string
	}{
		{files{"go.mod": "", "sub/go.mod": ""}, "go test . './-my pkg'"},
		{files{"pytest.ini": "[pytest]\ntestpaths = tests\naddopts = --cov=a"}, "python3 -m pytest --no-cov './tests/test_a b.py'"},
		{files{"pytest.ini": "[pytest]\naddopts = --ignore=other"}, ""},
		{files{"web/package.json": scripts(`"test": "vitest"`)}, "npm test -- --run --passWithNoTests ./-a.test.ts"},
		{files{"web/package.json": scripts(`"test": "jest src"`)}, ""},
		{files{"web/package.json": scripts(`"test": "xo && npm run unit && tsd", "unit": "c8 --100 ava"`)}, `export PATH="$PWD/node_modules/.bin:$PATH" && ava ./-a.test.ts`},
		{files{"web/package.json": scripts(`"test": "jest && ava"`)}, ""},
		{files{"web/package.json": scripts(`"test": "bun test"`), "bun.lock": ""}, "bun run test ./-a.test.ts"},
		{files{"api/package.json": scripts(`"test": "jest"`)}, ""},
		{files{"Cargo.toml": ""}, ""},
		{files{"spec/b_spec.rb": ""}, "rspec spec/a_spec.rb"},
		{files{"tests/test_c.py": unit}, "python3 -m unittest discover -s tests -k 'test_a b.*'"},
		{files{"tests/test_c.py": unit, "tests/__init__.py": "", "other/__init__.py": ""}, "python3 -m unittest discover -k 'tests.test_a b.*' -k 'other.test_b.*'"},
		{files{"manage.py": "", "other/__init__.py": ""}, "python3 manage.py test --noinput other.test_b"},
		{files{"setup.py": "", "runtests.py": "", "other/__init__.py": ""}, ""},
		{files{"Rakefile": "Rake::TestTask.new { |t| t.pattern = 'test/**/*_test.rb' }", "test/b_test.rb": ""}, "rake test 'TEST={test/a_test.rb}'"},
		{files{"Rakefile": "Rake::TestTask.new { |t| t.pattern = 'test/unit/*_test.rb' }", "test/b_test.rb": ""}, ""},
		{files{"phpunit.xml": "", "tests/ATest.php": "final class ATest extends TestCase"}, `phpunit --filter '/\b(ATest)::/'`},
		{files{"phpunit.xml": "", "tests/ATest.php": "abstract class ATest extends TestCase"}, ""},
	} {
		got := ""
		if narrow := firstTests(t, c.files).Narrow; narrow != nil {
			if command, ok := narrow(changed); ok {
				got = command
			}
		}
		if got != c.want {
			t.Errorf("%v:\n got %s\nwant %s", c.files, got, c.want)
		}
	}
}

// A narrow command that leaves out one of the files would hide a changed expectation in it.
func TestNarrowTakesInAllTargetsOrNone(t *testing.T) {
	const cargo, java = "cargo test --no-fail-fast ", "src/test/java/a/"
	crate, module := files{"Cargo.toml": "", "src/lib.rs": "", "tests/it/main.rs": ""}, files{"pom.xml": "", java + "BaseTest.java": "abstract class BaseTest {}"}
	for _, c := range []struct {
		files         files
		changed, want string
	}{
		{crate, "tests/a.rs tests/it/b.rs src/a.rs src/b.rs", cargo + "--lib --test a --test it"},
		{crate, "src/bin/a.rs src/a.rs", cargo + "--bins --lib"},
		{crate, "tests/a.rs tests/common/mod.rs", ""},
		{files{"Cargo.toml": ""}, "src/a.rs", cargo + "--bins"},
		{files{"Cargo.toml": "[[test]]"}, "tests/a.rs", ""},
		{module, java + "ATest.java", "mvn -B -o -fae test -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false '-Dtest=ATest,ATest$*'"},
		{module, java + "ATest.java " + java + "AIT.java", ""},
		{module, java + "BaseTest.java", ""},
		{files{"pom.xml": "<exclude>**/ATest.java</exclude>"}, java + "ATest.java", ""},
	} {
		if got, ok := firstTests(t, c.files).Narrow(strings.Fields(c.changed)); ok != (c.want != "") || ok && got != c.want {
			t.Errorf("%s: got %s (%v), want %s", c.changed, got, ok, c.want)
		}
	}
}

func TestOwns(t *testing.T) {
	for _, c := range []struct {
		files files
		want  map[string]bool
	}{
		{files{"api/go.mod": "", "api/b/go.mod": ""}, map[string]bool{"api/a/a.go": true, "api/go.mod": true, "api/a.py": false, "api2/a.go": false, "api/b/b.go": false}},
		{files{"Cargo.toml": "[workspace]\nexclude = ['b']", "a/Cargo.toml": "", "b/Cargo.toml": ""}, map[string]bool{"a/src/lib.rs": true, "b/src/lib.rs": false}},
		{files{"pom.xml": "<project><modules><module>a</module></modules></project>", "a/pom.xml": "", "b/pom.xml": ""}, map[string]bool{"a/A.java": true, "b/B.java": false}},
	} {
		owns := learn(t, c.files.snapshot(t), nil, "")[0].Owns
		for rel, want := range c.want {
			if owns(rel) != want {
				t.Errorf("%s: want %v", rel, want)
			}
		}
	}
}

func TestClassify(t *testing.T) {
	for want, commands := range map[suite.Kind][]string{
		suite.Tests: {"cd web && npx vitest run x 2>&1 | tail", "sh test.sh", "bash -e scripts/run-tests.sh", "python -m pytest -q", "./gradlew test", "A=/x/y timeout 60 go test ./... | grep -v ok",
			".venv/bin/python3.12 -W error -m unittest", "uv run --with pytest pytest", "python3 tests/test_update.py", "bundle exec rake test", "ruby -Ilib test/a_test.rb", "npm test", "pnpm -r test", "yarn jest a",
			"npm run test:unit -- x", "make -j4 -C a check", "cmake --build build && ctest", "ruff check && pytest", "python manage.py test", "node --test", "sh -c 'cargo test'", "vendor/bin/phpunit", "mvn -q test", "node a.test.js"},
		suite.Static: {"go vet ./...", "npx tsc --noEmit", "npm run lint", "npm run test:types", "python -m mypy .", "cargo clippy", "black --check .", "node --check a.js", "make lint", "pnpm exec eslint test"},
		suite.Build:  {"go build ./...", "make", "npm run build", "cargo test --no-run", "tsc", "mvn package -DskipTests"},
		"": {"ls", "cat test.sh", "grep pytest a", "npm install && npm test", "pip install pytest", "jest -u", "vitest --watch", "npm test -- --ui", "eslint --fix .", "black .", "make deploy", "npm run test:watch", "mvn install", "go test -update .",
			"python a.py", "python -c 'import test'", "ruff check && ./run", "sed -i s/a/b/ a && pytest", "cat > a_test.go <<E\nE\ngo test", "git stash && pytest", "pytest --version", "if (", ""},
	} {
		for _, command := range commands {
			if kind, known := suite.Classify(command); known != (want != "") || known && kind != want {
				t.Errorf("%s: got %s, %v; want %q", command, kind, known, want)
			}
		}
	}
}

func BenchmarkLearn(b *testing.B) {
	many := tree.Overlay{}
	for i := range 100_000 {
		many[fmt.Sprintf("p%d/d%d/f%d%s", i%100, i%37, i, []string{".go", ".ts", ".py", ".json"}[i%4])] = tree.Entry{}
	}
	snapshot := files{"go.mod": "module a", "package.json": scripts(`"test": "jest"`), "pytest.ini": ""}.snapshot(b).With(many)
	for b.Loop() {
		if _, err := suite.Learn(snapshot, []string{"p1/a.go"}, workdir.Scope{}, 10, false); err != nil {
			b.Fatal(err)
		}
	}
}

func TestWhatSplits(t *testing.T) {
	project := files{
		"package.json": scripts(`"test": "tsc && jest", "other": "mocha", "both": "vitest run && mocha"`),
		"Makefile":     "test:\n\tgo vet ./...\n\tgo test ./...\n", "test.sh": "pytest\n",
	}.snapshot(t)
	for command, want := range map[string]bool{
		"npm test": true, "make test": true, ".venv/bin/python -m pytest -q": true, "python3 -m unittest discover": true, "cargo test --workspace": true, "node --test": true,
		"npm run other": false, "npm run both": false, "pytest && ./test.sh": false, "/opt/go/bin/go test ./...": false, "go vet ./...": false, "npm ci && jest": false,
		"seed-database && pytest": false,
	} {
		if got := suite.Splits(project, "", command); got != want {
			t.Errorf("%s: got %v", command, got)
		}
	}
}
