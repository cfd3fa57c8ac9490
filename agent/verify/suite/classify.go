package suite

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// traits are what the commands of a line do. One that only serves others, such as cd or tail, has none.
type traits uint

const (
	tests traits = 1 << iota
	builds
	lints
	types   // with lints or builds
	browser // with tests
	fansOut // it runs a script in the packages of a workspace
	unfit   // it installs, deploys, publishes, watches or fixes
	tidies  // it makes, copies or removes files
	unknown
)

func (t traits) kind() Kind {
	switch {
	case t&(tests|unknown) != 0 || t&(builds|lints) == 0:
		return Tests
	case t&builds != 0:
		return Build
	}
	return Static
}

// prepares reports whether the steps after one may need what it writes.
func (t traits) prepares(kind Kind, last bool) bool {
	return kind == Build || kind == Tests && t&tests == 0 && !last
}

// Classify says what a shell line is, by the programs, scripts and targets that it names. A line that also installs,
// deploys, publishes, watches, fixes or edits files is not known.
func Classify(command string) (kind Kind, known bool) {
	does := (&inspection{}).line("", command)
	if does&(unfit|tidies|unknown) != 0 || writesFile().MatchString(command) {
		return Tests, false
	}
	return does.kind(), does&(tests|builds|lints) != 0
}

var writesFile = pattern(`\b(cat|echo|printf)\b[^|&;\n]*>\s*[^&\s/>]`)

// inspect also reads the scripts and targets that a line names, since a name does not show that one deploys.
func (r *reader) inspect(dir, line string) traits { return r.inspection().line(dir, line) }

func (r *reader) inspection() *inspection { return &inspection{r: r, tasks: map[string]traits{}} }

type inspection struct {
	r      *reader           // nil to go by names alone
	tasks  map[string]traits // those met, by folder, runner and name
	calls  []call            // the known programs met
	direct traits            // what those do
	// scripted is whether a script of the project's own runs some of the tests.
	scripted bool
}

// wrapper matches what only starts the rest of the line.
var wrapper = pattern(`^(\w+=\S*|(env|time|nice|exec|command|cross-env|xvfb-run|npx|pnpx|bunx|uvx|corepack|nyc|c8|dotenv|timeout|bundle exec|composer exec|` +
	`(npm|pnpm|yarn|bun)( (-r|--filter[ =]\S+|(-C|--dir|--cwd|--prefix)[ =]\S+))* (exec|dlx|x)|(uv|poetry|pipenv|pdm|rye|pixi|coverage) run|(python[\d.]*|py|pypy3?)( -[WX] ?\S+| -[bBuIOsE3]+)* -m)` +
	`( (--(with|extra|group|python|project|directory|package|source|reporter|lines|branches|functions|statements)|-[ekrs]) [^-]\S*| -\S*| \d[\d.]*[smh]?)*) `)

// programs is read from the top, and the first match counts.
var programs = []struct {
	does  traits
	match func() *regexp.Regexp
}{
	{0, pattern(`^(cd|pushd|popd|echo|printf|true|false|exit|set|unset|source|\.|tail|head|grep|rg|cat|tee|sort|uniq|wc|cut|tr|ls|pwd|sleep|test|\[|awk|jq|sed -n|date|mkdir|mkdirp|chmod|which|command|(nyc|c8|coverage) (report|check-coverage|erase|html|xml|combine)|git (diff|status|log|show|rev-parse|ls-files))( |$)| --(version|help|collect-only|list|listTests)( |$)`)},
	{tidies, pattern(`^(rm|rimraf|del|del-cli|cp|mv|ln|touch|shx)( |$)`)},
	{unfit, pattern(`^(sudo|ssh|scp|kubectl|helm|terraform|twine|goreleaser|semantic-release|release-it|np|gh|gh-pages|vercel|netlify|firebase|flyctl|heroku|aws|gcloud|nodemon|watchexec|ptw|pytest-watch|entr|apt|apt-get|brew|pre-commit|codecov|coveralls|aud)( |$)|^npm@.* audit( |$)|^yarn$|^bundle$|^\S+( [a-z]+)? (deploy|publish)( |$)` +
		`|^(npm|pnpm|yarn|bun|pip3?|uv|uv pip|poetry|pipenv|pdm|pipx|gem|bundle|composer|cargo|go|go mod|dotnet|dotnet nuget|meson|playwright|cypress|changeset|lerna|git|docker|wrangler|serverless|cdk|rustup)( -\S+)* (i|ci|install|bootstrap|add|get|sync|tidy|update|upgrade|require|restore|publish|deploy|release|push|watch|fix|open|audit)( |$)` +
		`|\s--?(watch|watchAll|fix|fix-only|write|apply|apply-unsafe|updateSnapshot|update|update-snapshots?|snapshot-update|test-update-snapshots|bless|autocorrect|autocorrect-all|auto-correct|looponfail|continuous|install)(=true| |$)` +
		`|^(vitest|playwright) (.* )?--ui( |$)|\s--ui(=true|$| -)` + // with a value, it names Mocha's style of tests
		`|^(tsc|vue-tsc|mocha|vitest|ava|rollup|webpack|babel|gofmt|goimports|prettier) (.* )?-w( |$)|^(jest|vitest|ava|bun test) (.* )?(-u|watch|dev)( |$)|^rubocop (.* )?-[aA]( |$)|^(react-scripts|craco|ng) test$` +
		`|^(black|isort|ruff format|cargo fmt|go fmt|dotnet format|deno fmt|phpcbf|pint|php-cs-fixer fix)( [^-]\S*)*$|^(mvnw?|gradlew?) (.* )?\S*(install|deploy|publish|release:|spotless:?[aA]pply)`)},
	{tests | browser, pattern(`^(playwright test|cypress run|karma|wdio|testcafe|nightwatch|web-test-runner|wtr|ng test)( |$)|^vitest .*--browser`)},
	{builds, pattern(`^cargo test .*--no-run|^go test (.* )?-c( |$)|^mvnw? .*-D(skipTests|maven.test.skip)|^gradlew? .*-x test`)},
	{lints | types, pattern(`^(tsc|vue-tsc|tsgo) .*--noEmit|^(svelte-check|tsd|tstyche|flow|astro check|nuxi typecheck|deno check|mypy|pyright|ty check|phpstan|psalm|srb tc)( |$)|^vitest .*--typecheck.only`)},
	{tests, pattern(`^(pytest|py\.test|unittest|nose2|nosetests|doctest|tox|nox|jest|vitest|mocha|_mocha|ava|tap|tape|uvu|jasmine|qunit|borp|rspec|cucumber|phpunit|simple-phpunit|pest|paratest|behat|ctest|bats|prove|busted|gotestsum|ginkgo)( |$)` +
		`|^(go|cargo|bun|deno|dotnet|meson|mix|swift|dart|flutter|zig|zig build|sbt|stack|cabal|dune|lein|bazel|hatch|rails|react-scripts|craco|django|django-admin|manage\.py|setup\.py|artisan)( [-+]\S+)* (test|runtest)( |:|$)|^cargo( \+\S+)? nextest run` +
		`|^(node|tsx) (.* )?--test( |$)|^mvnw? (.* )?(test|verify|package)( |$)|^gradlew? (.* )?(\S*:)?(test\w*|\w+Tests?|check|build)( |$)|^(cmake --build|ninja) .*\b(test|check)$`)},
	{builds | types, pattern(`^(tsc|vue-tsc|tsgo)( |$)`)},
	{lints, pattern(`^(eslint|xo|standard|oxlint|biome|prettier|stylelint|jshint|tslint|knip|publint|attw|markdownlint|ruff|flake8|pylint|pyflakes|black|isort|py_compile|compileall|golangci-lint|staticcheck|gofmt|rubocop|standardrb|phpcs|parallel-lint|php-cs-fixer|pint|shellcheck|luacheck|clang-tidy|clang-format|yamllint)( |$)` +
		`|^(go vet|cargo( \+\S+)? (clippy|check|fmt)|(deno|next|ng) lint|deno fmt|dotnet format|node (-c|--check)|(ruby -c|php -l|(ba)?sh -n))( |$)`)},
	{builds, pattern(`^(go|cargo|dotnet|vite|next|nuxt|astro|ng|bun|swift|zig|bazel|react-scripts) build( |$)|^(cmake|meson|ninja|mvnw?|gradlew?|cc|gcc|g\+\+|c\+\+|clang|clang\+\+|javac|rustc|rollup|webpack|esbuild|tsup|tsdown|unbuild|babel|swc|microbundle|configure)( |$)`)},
}

// names classifies a script or a target by its name.
var names = []struct {
	does  traits
	match func() *regexp.Regexp
}{
	{unfit, pattern(`(?i)(^|[\W_])(deploy|publish|release|install|watch|fix|update|upload|dev|serve|start)($|[\W_])`)},
	{lints | types, pattern(`(?i)(^|[\W_])(types?|typecheck|typings|typescript|tsc|mypy)($|[\W_])`)},
	{lints, pattern(`(?i)lint|(^|[\W_])(vet|clippy|style|format|fmt|prettier)($|[\W_])`)},
	{tests, pattern(`(?i)(^|[\W_])((run|unit|py|self)?tests?|specs?|unit|e2e)($|[\W_])|^check(\.\w+)?$`)},
	{builds, pattern(`(?i)^(build|compile|all)($|[\W_])`)},
}

func named(name string) traits {
	for _, row := range names {
		if row.match().MatchString(name) {
			return row.does
		}
	}
	return unknown
}

func (in *inspection) line(dir, line string) (does traits) {
	for _, c := range calls(line) {
		if c.words[0] == "cd" && len(c.words) == 2 {
			dir = join(dir, c.words[1])
		}
		does |= in.call(dir, c)
	}
	return does
}

// unwrap drops what only starts a program.
func unwrap(words []string) []string {
	for len(words) > 1 {
		first := strings.TrimSuffix(path.Base(words[0]), ".exe")
		match := wrapper().FindString(strings.Join(append([]string{first}, words[1:]...), " "))
		if name, _, assigns := strings.Cut(words[0], "="); assigns && !strings.Contains(name, "@") { // not npm@>=10
			match = " "
		}
		if match == "" {
			break
		}
		words = words[min(strings.Count(match, " "), len(words)-1):]
	}
	return words
}

var testFile = pattern(`^test_.*\.(py|rb|lua)$|([._](test|spec)|Test)\.\w+$`)

const interpreters = "sh bash zsh dash node tsx ts-node bun python python2 python3 py ruby php perl lua luajit Rscript"

func (in *inspection) call(dir string, c call) traits {
	c.words = unwrap(c.words)
	program, args := strings.TrimSuffix(path.Base(c.words[0]), ".exe"), c.words[1:]
	if strings.HasPrefix(program, "python") {
		program = "python"
	}
	text := strings.Join(append([]string{program}, args...), " ")
	for _, row := range programs {
		if row.match().MatchString(text) && (program != "test" || c.words[0] == "test") {
			c.does = row.does
			in.calls, in.direct = append(in.calls, c), in.direct|row.does
			return row.does
		}
	}
	if runner, ok := runnerOf(program); ok {
		return in.run(dir, runner, program, args)
	}
	if among(program, interpreters) {
		i := slices.IndexFunc(args, func(arg string) bool {
			return among(arg, "-c -lc -ec -e") || !strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, "./") || arg == "artisan"
		})
		switch {
		case i < 0:
			return unknown
		case strings.HasSuffix(program, "sh") && strings.HasSuffix(args[i], "c") && args[i][0] == '-' && i+1 < len(args):
			return in.line(dir, args[i+1])
		case args[i] == "-e" && strings.HasSuffix(program, "sh") && i+1 < len(args):
			i++
		case args[i][0] == '-':
			return unknown
		}
		return in.call(dir, call{env: c.env, words: append([]string{"./" + args[i]}, args[i+1:]...)})
	}
	if !strings.Contains(c.words[0], "/") {
		return unknown
	}
	does := named(program)
	if testFile().MatchString(program) || does == unknown && inFolder(c.words[0], "test tests spec t") {
		does = tests
	}
	in.scripted = in.scripted || does&tests != 0
	if file := join(dir, c.words[0]); in.r != nil && among(path.Ext(file)+".", ". .sh. .bash.") && !strings.HasPrefix(file, "../") {
		if _, met := in.tasks[file]; !met && len(in.r.text("", file)) < 1<<16 {
			in.tasks[file] = 0
			does |= in.line(dir, in.r.text("", file)) & unfit
		}
	}
	return does
}

// run inspects a call of a task runner or a package manager.
func (in *inspection) run(dir, runner, program string, args []string) (does traits) {
	var wanted []string
	if among(program, "turbo nx lerna") {
		does = fansOut
	}
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		flag, value, joined := strings.Cut(args[i], "=")
		if !joined && i+1 < len(args) && (among(flag, "-C --dir --cwd --prefix --directory --filter -F --workspace workspace -f --file --scope") || flag == "-w" && program == "npm") {
			i++
			value = args[i]
		}
		switch {
		case among(flag, "-C --dir --cwd --prefix --directory"):
			dir = join(dir, value)
		case runner == "npm" && among(flag, "-r --recursive --filter -F -w --workspace --workspaces -ws workspace workspaces foreach"):
			does |= fansOut
		case strings.HasPrefix(flag, "-") || joined || value != "" || strings.Trim(flag, "0123456789") == "" || among(flag, "run run-script run-many affected"):
		case among(program, "npm pnpm yarn bun composer") && len(wanted) > 0: // an argument of the script
		case program == "concurrently" && strings.Contains(flag, " "):
			does |= in.line(dir, flag)
		case runner == "npm":
			wanted = append(wanted, strings.TrimPrefix(strings.TrimPrefix(flag, "pnpm:"), "npm:"))
		default:
			wanted = append(wanted, flag)
		}
	}
	if len(wanted) == 0 && runner == "make" {
		return builds
	}
	for _, name := range wanted {
		var file taskFile
		if in.r != nil && does&fansOut == 0 {
			file = in.r.taskFile(dir, runner)
		}
		matches := file.matching(name)
		for _, match := range matches {
			does |= in.task(dir, runner, match)
		}
		if len(matches) > 0 {
			continue
		}
		if i := slices.Index(args, name); i >= 0 && among(program, "pnpm yarn bun") { // these also run installed programs
			if as := in.call(dir, call{words: args[i:]}); as&^unknown != 0 {
				return does | as
			}
		}
		does |= named(name)
	}
	if slices.ContainsFunc(args, func(arg string) bool { return runner == "npm" && arg == "-u" }) {
		does |= unfit
	}
	return does
}

// task goes by what a script or a target runs, and by its name where that says nothing.
func (in *inspection) task(dir, runner, name string) (does traits) {
	key := taskKey(dir, runner, name)
	if does, met := in.tasks[key]; met {
		return does
	}
	in.tasks[key] = 0
	file := in.r.taskFile(dir, runner)
	for _, before := range file.tasks[name].needs {
		if _, ok := file.tasks[before]; ok {
			does |= in.task(dir, runner, before)
		}
	}
	var own traits
	for _, line := range file.tasks[name].lines {
		own |= in.line(dir, line)
	}
	switch byName := named(name); {
	case byName == unfit && !strings.ContainsAny(name, "./"): // not a file, such as out/release/app
		own |= unfit
	case byName&(tests|lints) != 0 && own&(types|tests|unknown) == types && does&tests == 0: // tsc, with noEmit in its settings
		own = own&^builds | lints
	case own&unknown != 0 && byName&(tests|builds|lints) != 0:
		own = own&^unknown | byName
	}
	if own&(tests|builds|lints) != 0 {
		does &^= unknown // what runs before or after only serves it
	}
	in.tasks[key] = does | own
	return does | own
}
