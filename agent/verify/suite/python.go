package suite

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"emend/agent/verify/internal/kind"
)

const pythonManifests = "pytest.ini pyproject.toml setup.cfg tox.ini setup.py manage.py Pipfile requirements.txt requirements-dev.txt"

type pyproject struct {
	Project struct{ Name string }
	Tool    struct {
		Poetry struct{ Name string }
	}
}

func pythonNeeds(r *reader, dir string) (name string, needs []string) {
	file := parsed[pyproject](r, dir, "pyproject.toml", toml.Unmarshal)
	normal := strings.NewReplacer("_", "-", ".", "-").Replace
	// Any quoted requirement counts, whichever group or extra lists it.
	for _, m := range requirement().FindAllStringSubmatch(r.text(dir, "pyproject.toml"), -1) {
		needs = append(needs, normal(strings.ToLower(m[1]+m[2])))
	}
	return normal(strings.ToLower(cmp.Or(file.Project.Name, file.Tool.Poetry.Name))), needs
}

var (
	requirement = pattern(`(?m)["']([\w.-]+)\s*["'\[<>=~!;@]|^([\w.-]+)\s*=\s*\{.*\b(?:path|workspace)\s*=`)
	testPaths   = pattern(`(?m)^testpaths\s*=\s*(\[[^\]]*\]|.*(\n[ \t]+\S.*)*)`)
	// picksFiles matches settings under which a file that is named would run, though the whole suite passes over it.
	picksFiles = pattern(`--ignore[= -]|collect_ignore|norecursedirs|python_files`)
	// pytestFile matches the files that pytest finds by itself.
	pytestFile = pattern(`(^|/)test_[^/]*\.py$|_test\.py$`)
)

func python(r *reader, dir string, g *graph) *Project {
	// A folder of tests, or one with only requirements, belongs to the project around it.
	declared := r.has("", strings.Fields(pythonManifests)...)
	isOwn := func(dir string) bool {
		return dir == "" || !kind.Test(dir+"/x") && (!declared || r.has(dir, "pyproject.toml", "setup.py", "pytest.ini", "tox.ini", "setup.cfg", "manage.py"))
	}
	if !isOwn(dir) {
		return nil
	}
	inner := slices.DeleteFunc(slices.Clone(g.all), func(other string) bool { return other == dir || !holds(dir, other) || !isOwn(other) })
	files := slices.DeleteFunc(r.find(dir, "test*.py", "*_test.py"), func(rel string) bool {
		stray := dir == "" && !declared && !g.touched && !among(path.Dir(rel), ". test tests") // such as the tests of a tool in another language's project
		return stray || isFixture(from(dir, rel)) || isAside(from(dir, rel)) || slices.ContainsFunc(inner, func(other string) bool { return holds(other, rel) })
	})
	if len(files) == 0 && len(inner) > 0 && !r.has(dir, "manage.py") {
		return nil // its runner would only repeat theirs
	}
	var guesses []*Project
	runners, importPath := r.pythonRunners(dir, files), r.importPath(dir)
	for _, interpreter := range r.interpreters(dir) {
		for _, runner := range runners {
			guesses = append(guesses, runner(importPath+interpreter))
		}
	}
	return firstOf(guesses...)
}

// A pythonRunner makes a guess for one interpreter.
type pythonRunner func(python string) *Project

// pythonRunners returns the ways to run a project's test files, the likeliest first.
func (r *reader) pythonRunners(dir string, files []string) (runners []pythonRunner) {
	names := append(strings.Fields(pythonManifests), "conftest.py", "tests/conftest.py")
	settings := r.text(dir, names...)
	declared := r.first(dir, "pytest.ini", "conftest.py", "tests/conftest.py")
	if i := slices.IndexFunc(names, func(name string) bool { return strings.Contains(r.text(dir, name), "pytest") }); i >= 0 {
		declared = names[i]
	}
	var all, cases []string // the files with tests, and those that unittest can run
	whole := true           // it can run all
	for _, rel := range files[:min(len(files), 200)] {
		text := "\n" + r.text("", rel)
		if strings.Contains(text, "def test") {
			all = append(all, from(dir, rel))
		}
		plain := strings.Contains(text, "\ndef test_") || strings.Contains(text, "\nasync def test_") || strings.Contains(text, "\nclass Test") && !strings.Contains(text, "):\n")
		switch {
		case strings.Contains(text, "\nimport pytest") || strings.Contains(text, "\nfrom pytest") || plain && !strings.Contains(text, "TestCase"):
			declared, whole = cmp.Or(declared, from(dir, rel)), false
		case plain:
			declared, cases = cmp.Or(declared, from(dir, rel)), append(cases, from(dir, rel))
		case strings.Contains(text, "TestCase") && strings.Contains(text, "def test"):
			cases = append(cases, from(dir, rel))
		}
	}
	pytest := func(python string) *Project { return r.pytest(dir, declared, python, settings) }
	unittest := func(python string) *Project { return r.unittest(dir, cases, python) }
	switch {
	case declared != "":
		runners = []pythonRunner{pytest}
		if len(all) > 0 && !slices.ContainsFunc(all, pytestFile().MatchString) { // it runs a tests.py only if that is named
			runners = append(runners, func(python string) *Project {
				named := pytest(python).Steps[0].Command + arguments(all)
				return project(dir, step(Tests, dir, declared, named))
			})
		}
		if whole {
			runners = append(runners, unittest)
		}
	case len(cases) > 0:
		declared, runners = cases[0], []pythonRunner{unittest, pytest}
	}
	if django := r.django(dir); django != nil && (!whole || pytestDjango().MatchString(settings)) {
		return append(runners[:min(len(runners), 1)], django)
	} else if django != nil {
		return append([]pythonRunner{django}, runners...)
	}
	return runners
}

func (r *reader) pytest(dir, file, python, settings string) *Project {
	h := r.hint(dir, "pytest", djangoSettings())
	command := h.env + python + " -m pytest" + h.flags
	test := step(Tests, dir, file, command) // its hook has it go on after a failure
	roots := strings.FieldsFunc(strings.TrimPrefix(testPaths().FindString(settings), "testpaths"), func(c rune) bool { return strings.ContainsRune("=[],\"' \t\n", c) })
	if strings.Contains(r.text(dir, "pytest.ini", "pyproject.toml", "setup.cfg"), "--cov") {
		command += " --no-cov" // a few files cannot meet a threshold
	}
	if !picksFiles().MatchString(settings) {
		test.Narrow = narrow(dir, command, func(rel string) string {
			if !pytestFile().MatchString(rel) || len(roots) > 0 && !slices.ContainsFunc(roots, func(root string) bool { return holds(join(root), rel) }) {
				return ""
			}
			return "./" + rel
		})
	}
	return project(dir, append([]Step{test}, r.doctests(dir, file, command)...)...)
}

// doctests returns a step for those that only tox, CI or a task runner asks pytest for. It is static, since its
// passing must not stand for tests that could not run.
func (r *reader) doctests(dir, file, pytest string) []Step {
	if strings.Contains(r.text(dir, "pytest.ini", "pyproject.toml", "setup.cfg"), "--doctest-") {
		return nil
	}
	for _, c := range slices.Concat(r.knownCalls(dir, "pytest"), r.knownCalls(dir, "py.test")) {
		var args []string
		for i := 1; i < len(c.words); i++ {
			word := c.words[i]
			if i+1 < len(c.words) && among(word, "--doctest-glob --ignore --ignore-glob --cov --cov-config --rootdir -c -k -m -p") && !strings.HasPrefix(c.words[i+1], "-") {
				i++
				word += "=" + c.words[i]
			}
			word = strings.NewReplacer(`"`, "", "'", "").Replace(word)
			if strings.HasPrefix(word, "--doctest-") || strings.HasPrefix(word, "--ignore") {
				args = append(args, word)
			} else if place := r.placeOf(dir, word); place != "" {
				args = append(args, place)
			}
		}
		if slices.ContainsFunc(args, func(arg string) bool { return arg == "--doctest-modules" || strings.HasPrefix(arg, "--doctest-glob") }) {
			return []Step{step(Static, dir, file, pytest+" -o python_files="+arguments(args))}
		}
	}
	return nil
}

// placeOf returns the project's file or folder that an argument names, even by its installed copy, or "".
func (r *reader) placeOf(dir, arg string) string {
	name := withoutToxFolder(arg)
	for _, place := range []string{name, "src/" + name} {
		if r.has(dir, place) || len(r.find(join(dir, place), "*.py")) > 0 {
			return place
		}
	}
	return ""
}

// unittest starts once in each folder that its discovery, which enters only packages, would not reach.
func (r *reader) unittest(dir string, cases []string, python string) *Project {
	discovery := func(rel string) (command, module string) {
		start, module := r.module(dir, rel)
		command = python + " -m unittest discover" + onlyIf(start != "", " -s "+quote(start))
		if strings.HasPrefix(path.Base(rel), "test") {
			return command, module
		}
		return command + " -p '*_test.py'", onlyIf(strings.HasSuffix(rel, "_test.py"), module)
	}
	var steps []Step
	for _, rel := range cases {
		command, _ := discovery(rel)
		if slices.ContainsFunc(steps, func(s Step) bool { return s.Command == command }) {
			continue
		}
		test := step(Tests, dir, rel, command)
		// A filter, unlike a list of modules, loads and names the tests as the whole suite does.
		test.Narrow = narrowBy(dir, func(rel string) string {
			own, module := discovery(rel)
			return onlyIf(own == command && module != "", quote(module+".*"))
		}, func(filters []string) string { return command + " -k " + strings.Join(filters, " -k ") })
		steps = append(steps, test)
	}
	return project(dir, steps...)
}

// module returns the folder above a file's packages, and the name by which it is imported from there, if it has one.
func (r *reader) module(dir, rel string) (start, name string) {
	start = parent(rel)
	for start != "" && r.has(join(dir, start), "__init__.py") {
		start = parent(start)
	}
	name, ok := strings.CutSuffix(from(start, rel), ".py")
	return start, onlyIf(ok && !strings.ContainsAny(name, ".-"), strings.ReplaceAll(name, "/", "."))
}

// importPath puts a src layout before any installed copy of it.
func (r *reader) importPath(dir string) string {
	if len(r.find(join(dir, "src"), "*.py")) == 0 || r.has(dir, "src/__init__.py") || !r.has(dir, "pyproject.toml", "setup.py", "setup.cfg", "tox.ini") {
		return ""
	}
	return `PYTHONPATH="$PWD/src${PYTHONPATH:+:$PYTHONPATH}" `
}

// interpreters returns the project's own environment, and then one that tox has made. The machine's Python comes last,
// since with only some of the dependencies it would run only some of the tests.
func (r *reader) interpreters(dir string) (found []string) {
	for at := range upward(dir) {
		if program := r.first(at, ".venv/bin/python", "venv/bin/python", "env/bin/python", ".venv/Scripts/python.exe", "venv/Scripts/python.exe"); program != "" {
			if found = append([]string{quote(from(dir, join(at, program)))}, r.toxInterpreter(dir)...); r.inImage {
				found = append(found, "python3") // a container may lack the user's environments, and have the packages itself
			}
			return found
		}
	}
	// These may keep the environment outside the project.
	if tool := map[string]string{"poetry.lock": "poetry run", "Pipfile.lock": "pipenv run", "uv.lock": "uv run --no-sync"}[r.first(dir, "poetry.lock", "Pipfile.lock", "uv.lock")]; tool != "" {
		found = append(found, tool+" python")
	}
	return append(append(found, r.toxInterpreter(dir)...), "python3")
}

func (r *reader) toxInterpreter(dir string) []string {
	if !r.has(dir, "tox.ini", "tox.toml", "pyproject.toml", "setup.cfg") {
		return nil
	}
	for _, name := range slices.Backward(r.files.List(join(dir, ".tox"))) {
		if program := r.first(dir, ".tox/"+name+"/bin/python"); program != "" && toxTests().MatchString(name) {
			return []string{quote(program)}
		}
	}
	return nil
}

var toxTests = pattern(`^(py(thon|py)?[\d.]*|[\d.]+|tests?|unit)($|-)`)
