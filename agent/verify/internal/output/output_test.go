package output_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"emend/agent/verify/internal/output"
)

var files = strings.Fields(`calc/calc_test.go ok/ok_test.go broken/b.go boom/boom.go boom/boom_test.go vetme/v.go testing.go
	calc.py tests/test_calc.py tests/test_import.py test_unit.py src/lib.rs tests/outer.rs src/a.ts src/lint.mjs
	v/add.test.mjs v/broken.test.mjs j/add.test.js j/broken.test.js n/add.test.js n/broken.test.js m/add.js
	node_modules/jest-resolve/build/index.js`)

var place = output.Place{Root: "/home/me/my app", Exists: func(rel string) bool { return slices.Contains(files, rel) }}

// captured returns a command and what it printed. Each file in testdata is a real tool's output, with its paths changed.
func captured(t testing.TB, name string) (command, printed string) {
	data, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
	if err != nil {
		t.Fatal(err)
	}
	parts := strings.SplitN(string(data), "\n", 3)
	return parts[0], parts[2]
}

func describe(r output.Report) []string {
	var traits []string
	for name, has := range map[string]bool{"tested": r.Tested, "failed": r.TestsFailed, "unbuilt": r.Unbuilt, "doubt": r.Doubt != "", "none": r.NoTests(), "missing": r.Missing != ""} {
		if has {
			traits = append(traits, name)
		}
	}
	slices.Sort(traits)
	lines := []string{strings.Join(traits, " ")}
	for _, f := range r.Failures {
		if f.Path != "" {
			f.Name += fmt.Sprintf(" @ %s:%d:%d", f.Path, f.Line, f.Column)
		}
		lines = append(lines, f.Name)
	}
	return lines
}

var (
	goFailures     = []string{"failed tested", "example.test/app/calc TestAdd @ calc/calc_test.go:6:0", "example.test/app/calc TestTable", "example.test/app/calc TestTable/two_words @ calc/calc_test.go:10:0"}
	pytestFailures = []string{"failed tested", "tests/test_calc.py::test_add @ tests/test_calc.py:5:0", "tests/test_calc.py::test_words[a - b] @ tests/test_calc.py:9:0", "tests/test_calc.py::TestDiv::test_zero @ calc.py:5:0"}
	nodeFailures   = []string{"failed tested unbuilt", "n/add.test.js > sums @ n/add.test.js:6:12", "n/broken.test.js @ n/broken.test.js:1:1"}
	tscFailures    = []string{"", "src/a.ts: TS2322: Type 'string' is not assignable to type 'number'. @ src/a.ts:1:7", "src/a.ts: TS2304: Cannot find name 'missing'. @ src/a.ts:2:22"}
)

var wanted = map[string][]string{
	"go-fail":    goFailures,
	"go-verbose": goFailures,
	"go-json":    {goFailures[0], goFailures[1], goFailures[3], goFailures[2]},
	"go-build":   {"failed tested unbuilt", "example.test/app/broken [build failed]", "broken/b.go: undefined: missing @ broken/b.go:3:23"},
	"go-panic":   {"doubt failed tested", "example.test/app/boom TestAt @ boom/boom.go:4:0"},
	"go-vet":     {"", `vetme/v.go: fmt.Printf format %d has arg "x" of wrong type string @ vetme/v.go:5:24`, "broken/b.go: undefined: missing @ broken/b.go:3:23"},
	"go-pass":    {"tested"}, "go-none": {"none"}, "go-skipped": {"none"},

	"pytest-fail":   pytestFailures,
	"pytest-quiet":  pytestFailures,
	"pytest-first":  {"doubt failed tested", pytestFailures[1]},
	"pytest-import": {"doubt failed tested unbuilt", "tests/test_import.py @ tests/test_import.py:1:0"},
	"pytest-pass":   {"tested"}, "pytest-none": {"none"}, "pytest-skipped": {"none"}, "pytest-missing": {"missing"},

	"unittest-fail":   {"failed tested", "test_div (test_unit.Calc.test_div) @ calc.py:5:0", "test_add (test_unit.Calc.test_add) @ test_unit.py:6:0"},
	"unittest-import": {"failed tested unbuilt", "test_import (unittest.loader._FailedTest.test_import) @ tests/test_import.py:1:0"},
	"unittest-pass":   {"tested"}, "unittest-none": {"none"},

	"vitest-fail": {"failed tested unbuilt", "v/broken.test.mjs [ v/broken.test.mjs ] Error: Cannot find module './gone.js' imported from 'v/broken.test.mjs' @ v/broken.test.mjs:1:1", "v/add.test.mjs > add > sums @ v/add.test.mjs:5:23"},
	"vitest-pass": {"tested"}, "vitest-none": {"none"},
	"jest-fail": {"failed tested unbuilt", "j/add.test.js › add › sums @ j/add.test.js:4:23", "j/broken.test.js › Test suite failed to run: Cannot find module './gone.js' from 'j/broken.test.js' @ j/broken.test.js:1:1"},
	"jest-pass": {"tested"}, "jest-none": {"none"},
	"node-tap":  nodeFailures,
	"node-spec": nodeFailures,
	"node-pass": {"tested"}, "node-none": {"none"},
	"mocha":      {"failed tested", "add sums @ m/add.js:5:12"},
	"tsc":        tscFailures,
	"tsc-pretty": tscFailures,
	"eslint":     {"", "src/lint.mjs: 'missing' is not defined no-undef @ src/lint.mjs:2:1"},

	"cargo-fail":  {"failed tested", "app src/lib.rs tests::adds @ src/lib.rs:9:9", "outer tests/outer.rs outer @ tests/outer.rs:3:5"},
	"cargo-first": {"doubt failed tested", "app src/lib.rs tests::adds @ src/lib.rs:9:9"},
	"cargo-build": {"unbuilt", "src/lib.rs: cannot find value `c` in this scope @ src/lib.rs:2:9"},
	"cargo-pass":  {"tested"}, "cargo-none": {"none"},

	"go-offline":    {"failed missing unbuilt", "example.test/app [setup failed]", "a.go: module lookup disabled by GOPROXY=off"},
	"shell-missing": {"missing"}, "make-missing": {"missing"},
}

func TestRealOutput(t *testing.T) {
	for name, want := range wanted {
		t.Run(name, func(t *testing.T) {
			command, printed := captured(t, name)
			for form, printed := range map[string]string{"as printed": printed, "with CRLF": strings.ReplaceAll(printed, "\n", "\r\n")} {
				if diff := cmp.Diff(want, describe(output.Parse(command, printed, place))); diff != "" {
					t.Errorf("%s (-want +got):\n%s", form, diff)
				}
			}
		})
	}
}

func TestMessagesSayWhatWentWrong(t *testing.T) {
	for name, want := range map[string]string{
		"go-fail":       "TestAdd: Add(1, 2) = -1, want 3",
		"go-panic":      "TestAt: panic: runtime error: index out of range",
		"pytest-fail":   "test_add: assert -1 == 3",
		"unittest-fail": "test_div: ZeroDivisionError: division by zero",
		"jest-fail":     "add › sums: expect(received).toBe(expected)",
		"node-tap":      "sums: Expected values to be strictly equal",
		"cargo-fail":    "tests::adds: assertion `left == right` failed",
	} {
		command, printed := captured(t, name)
		if got := output.Parse(command, printed, place).Failures[0].Message; !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestTheGistFollowsTheReasonAlone(t *testing.T) {
	elsewhere := regexp.MustCompile(`(\.(?:go|py|m?js|rs):|, line |duration_ms: )(\d+)`)
	gists := func(command, printed string) (all []string) {
		for _, f := range output.Parse(command, printed, place).Failures {
			all = append(all, f.Gist)
		}
		return all
	}
	for _, name := range strings.Fields("go-fail go-verbose go-json pytest-fail unittest-fail vitest-fail jest-fail node-tap node-spec mocha cargo-fail") {
		command, printed := captured(t, name)
		want := gists(command, printed)
		if diff := cmp.Diff(want, gists(command, elsewhere.ReplaceAllString(printed, "${1}7$2"))); diff != "" {
			t.Errorf("%s, on other lines (-want +got):\n%s", name, diff)
		}
		if slices.Equal(want, gists(command, strings.ReplaceAll(printed, "-1", "-2"))) {
			t.Errorf("%s: another wrong value has the same gist: %q", name, want)
		}
	}
}

func TestPathsAreFoundWhenTheProjectRanElsewhere(t *testing.T) {
	for _, name := range []string{"go-panic", "unittest-fail", "node-tap", "eslint"} {
		command, printed := captured(t, name)
		moved := output.Parse(command, strings.ReplaceAll(printed, place.Root, "/cache/shadow-1/tree"), place)
		if diff := cmp.Diff(wanted[name], describe(moved)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestPathsAreRelativeToTheChecksFolder(t *testing.T) {
	command, printed := captured(t, "go-fail")
	nested := output.Place{Root: place.Root, Directory: "api", Exists: func(rel string) bool { return rel == "api/calc/calc_test.go" }}
	if got := output.Parse(command, printed, nested).Failures[0].Path; got != "api/calc/calc_test.go" {
		t.Errorf("got %q", got)
	}
}

func TestAListThatMayNotBeWholeIsDoubted(t *testing.T) {
	for name, spoil := range map[string]func(string) string{
		"go-fail":     func(s string) string { return strings.Replace(s, "FAIL\n", "[… 9000 bytes omitted …]\nFAIL\n", 1) },
		"pytest-fail": func(s string) string { return strings.Replace(s, "FAILED tests/test_calc.py::test_add", "", 1) },
		"jest-fail":   func(s string) string { return strings.Replace(s, "  ● add › sums", "", 1) },
		"node-tap":    func(s string) string { return strings.Replace(s, "not ok 1 - sums", "", 1) },
		"cargo-fail":  func(s string) string { return s + "sh: 1: cargo-deny: not found\n" },
	} {
		command, printed := captured(t, name)
		if output.Parse(command, spoil(printed), place).Doubt == "" {
			t.Errorf("%s: no doubt", name)
		}
	}
	_, printed := captured(t, "go-fail")
	if output.Parse("go test -failfast ./...", printed, place).Doubt == "" {
		t.Error("-failfast: no doubt")
	}
}

func FuzzParse(f *testing.F) {
	for name := range wanted {
		_, printed := captured(f, name)
		f.Add(printed)
	}
	f.Fuzz(func(t *testing.T, printed string) {
		report := output.Parse("test", printed, place)
		if !strings.ContainsAny(printed, "\r\x1b") && utf8.ValidString(printed) {
			if crlf := output.Parse("test", strings.ReplaceAll(printed, "\n", "\r\n"), place); !slices.Equal(describe(crlf), describe(report)) {
				t.Errorf("CRLF turns %q into %q", describe(report), describe(crlf))
			}
		}
		for _, failure := range report.Failures {
			if failure.Path != "" && (!place.Exists(failure.Path) || failure.Line < 1) {
				t.Errorf("not a place in the project: %+v", failure)
			}
		}
	})
}

func TestWhatAFailureKeepsFromLoading(t *testing.T) {
	for name, want := range map[string]string{
		"cargo-build": "src/lib.rs", "go-build": "/broken", "jest-fail": "j/broken.test.js", "vitest-fail": "v/broken.test.mjs",
		"node-tap": "n/broken.test.js", "pytest-import": "tests/test_import.py", "unittest-import": "tests/test_import.py", "go-fail": "", "tsc": "",
	} {
		command, printed := captured(t, name)
		var got []string
		for _, f := range output.Parse(command, printed, place).Failures {
			if hidden := f.Unloaded + f.UnbuiltPackage; hidden != "" {
				got = append(got, hidden)
			}
		}
		if got = slices.Compact(got); want == "" && got != nil || want != "" && (len(got) != 1 || !strings.HasSuffix(got[0], want)) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
