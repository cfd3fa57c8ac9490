package runner

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"emend/sandbox"
	"emend/workspace/tree"
)

// installers holds the words with which the commands that install dependencies begin, options aside.
var installers = []string{
	"npm install", "npm i", "npm add", "npm ci", "npm update", "pnpm install", "pnpm i", "pnpm add", "pnpm update",
	"yarn install", "yarn add", "yarn upgrade", "bun install", "bun i", "bun add",
	"pip install", "uv pip install", "uv pip sync", "uv add", "uv sync", "poetry install", "poetry add", "pipenv install",
	"pdm install", "pdm add", "go get", "cargo add", "bundle install", "bundle add", "gem install", "composer install",
	"composer require", "mix deps.get", "dotnet add", "dotnet restore", "dotnet tool install", "go install", "cargo install", "pipx install", "uv tool install",
	"conda install", "mamba install", "micromamba install", "rustup component add", "rustup target add", "make install",
}

// valued holds the options whose value could stand between an installer's name and its verb.
var valued = []string{"--prefix", "-C", "--dir", "--cwd", "--filter", "-F", "--workspace", "--directory", "--project"}

// installCommands returns what the user would have to run for real to install what a command line installs.
func installCommands(c sandbox.Command) []string {
	var found []string
	rest, whole := c.Line, false
	eachNode(c.Line, func(node syntax.Node) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			return
		}
		words := commandWords(call)
		line := strings.Join(words, " ") + " "
		if line == "yarn " || slices.ContainsFunc(installers, func(prefix string) bool { return strings.HasPrefix(line, prefix+" ") }) {
			install := c.Line[call.Pos().Offset():call.End().Offset()]
			found, rest = append(found, install), strings.Replace(rest, install, "", 1)
			return
		}
		prepares := len(found) == 0 && (len(words) == 0 || slices.Contains([]string{"cd", "pushd", "source", ".", "python", "uv", "virtualenv"}, words[0]))
		whole = whole || prepares || runsScript(call, words)
	})
	// All that the line does to packages is kept, so an edit within one must be part of the condition.
	if len(found) > 0 && (whole || namesPackages(rest)) {
		found = []string{strings.TrimSpace(c.Line)}
	}
	return fromRoot(c.Directory, found...)
}

// runsScript reports whether a command runs code whose targets the line does not show. Tests are not counted.
func runsScript(call *syntax.CallExpr, words []string) bool {
	if len(words) == 0 || slices.ContainsFunc(call.Args, func(arg *syntax.Word) bool { return slices.Contains(testArguments, arg.Lit()) }) {
		return false
	}
	return slices.Contains([]string{"sh", "bash", "node", "python", "ruby", "perl", "php", "patch"}, words[0]) || strings.HasPrefix(call.Args[0].Lit(), "./")
}

var testArguments = []string{"test", "--test", "pytest", "unittest"}

func namesPackages(line string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n/\\'\"=<>;&|()", r) }), tree.IsDependencyName)
}

// fromRoot returns lines that run in a folder as the user would type them in the workspace's own.
func fromRoot(dir string, lines ...string) []string {
	if dir := path.Clean(dir); dir != "." {
		quoted, _ := syntax.Quote(dir, syntax.LangBash)
		for i := range lines {
			lines[i] = "cd " + quoted + " && " + lines[i]
		}
	}
	return lines
}

// commandWords returns the program's plain name and the arguments that are not options.
func commandWords(call *syntax.CallExpr) (words []string) {
	for i, arg := range call.Args {
		if word := arg.Lit(); !strings.HasPrefix(word, "-") && (i == 0 || !slices.Contains(valued, call.Args[i-1].Lit())) {
			words = append(words, word)
		}
	}
	switch {
	case len(words) > 2 && words[0] == "timeout":
		words = words[2:]
	case len(words) > 1 && words[0] == "env":
		words = slices.DeleteFunc(words[1:], func(word string) bool { return strings.Contains(word, "=") })
	}
	if len(words) == 0 || words[0] == "." {
		return words
	}
	words[0] = strings.TrimRight(strings.TrimSuffix(path.Base(words[0]), ".exe"), "0123456789.")
	if words[0] == "python" && len(words) > 1 && words[1] == "pip" {
		return words[1:]
	}
	return words
}

// eachNode visits nothing in a line that does not parse.
func eachNode(line string, visit func(syntax.Node)) {
	if file, err := syntax.NewParser().Parse(strings.NewReader(line), ""); err == nil {
		syntax.Walk(file, func(node syntax.Node) bool { visit(node); return true })
	}
}

func expands(line, variable string) (found bool) {
	eachNode(line, func(node syntax.Node) {
		if p, ok := node.(*syntax.ParamExp); ok && p.Param != nil && p.Param.Value == variable {
			found = true
		}
	})
	return found
}

// noteInstalls records a command that is known to install, or that is seen to have, as `make deps` may.
func (r *Runner) noteInstalls(c sandbox.Command, seen bool, m *merge) {
	installs := installCommands(c)
	if strings.Contains(c.Line, r.Scratch()) || expands(c.Line, ScratchVariable) {
		installs = nil
	}
	if len(installs) == 0 && seen {
		installs = fromRoot(c.Directory, strings.TrimSpace(c.Line))
	}
	if len(installs) == 0 {
		return
	}
	view, err := r.view.Tree()
	if err == nil {
		err = r.env.AddInstalls(view, installs...)
	}
	note := "What this installs exists only in the sandbox."
	if err != nil {
		note += " That could not be recorded: " + err.Error()
	}
	m.notes, m.installs = append(m.notes, note), append(m.installs, installs...)
}

// readOnlyNote says what to do about an install that a sandbox with no overlays refused, or is "".
func (e *environment) readOnlyNote(c sandbox.Command, result Result) string {
	if info := e.backend.Info(); !info.Confined || info.Can.Mount || len(installCommands(c)) == 0 || !SaysDenied(result.Exit.Output) {
		return ""
	}
	return "In this sandbox, environments and toolchains outside the project are read-only. Install into a folder of the project, " +
		"for Python after `python3 -m venv .venv`, which Poetry and Pipenv then use. Or run it with host: true."
}
