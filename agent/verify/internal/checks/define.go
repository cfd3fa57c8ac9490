package checks

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"emend/agent/verify/internal/kind"
)

// Define follows a command through package scripts, make rules, shell scripts and its runner's configuration. It
// returns, by file, the text that decides what the command checks. The tests themselves are not part of it.
func Define(files Files, command, dir string) map[string]string {
	return follow(files, command, dir).parts
}

func follow(files Files, command, dir string) definer {
	d := definer{files: files, parts: map[string]string{}, seen: map[string]bool{}, steps: new([]step)}
	d.shell(command, path.Clean(dir))
	return d
}

type definer struct {
	files Files
	parts map[string]string
	seen  map[string]bool
	steps *[]step
}

// A step is a command that leads to no other, and the folder that it runs in.
type step struct {
	words []string
	dir   string
}

// add records one part of a file, and reports whether it is new.
func (d definer) add(file, part, source string) bool {
	if source == "" || d.seen[file+"\x00"+part] {
		return false
	}
	d.seen[file+"\x00"+part] = true
	d.parts[file] += source + "\n"
	return true
}

func (d definer) shell(source, dir string) {
	script, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		return // its text is already recorded; only what it calls is out of reach
	}
	syntax.Walk(script, func(n syntax.Node) bool {
		call, ok := n.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			return true
		}
		var words []string
		for _, arg := range call.Args {
			words = append(words, strings.Trim(source[arg.Pos().Offset():arg.End().Offset()], `"'`))
		}
		if words[0] == "cd" && len(words) == 2 {
			dir = path.Join(dir, words[1])
		}
		known := len(*d.steps)
		if d.call(words, dir); len(*d.steps) == known || fansOut(words) {
			*d.steps = append(*d.steps, step{words, dir})
		}
		return true
	})
}

func (d definer) call(words []string, dir string) {
	for i, word := range words {
		rest := slices.DeleteFunc(slices.Clone(words[i+1:]), func(w string) bool { return strings.HasPrefix(w, "-") })
		switch program := path.Base(word); {
		case slices.Contains(managers(), program), program == "run-s", program == "run-p", program == "npm-run-all":
			for _, name := range rest {
				d.script(name, dir)
			}
		case program == "make", program == "$(MAKE)":
			where := dir
			if at := slices.Index(words, "-C"); at > i && at+1 < len(words) {
				where = path.Join(dir, words[at+1])
			}
			d.make(rest, where)
		case program == "pytest":
			d.section(dir, "pytest.ini", "[")
			d.section(dir, "pyproject.toml", "[tool.pytest")
			d.section(dir, "setup.cfg", "[tool:pytest]")
			d.section(dir, "tox.ini", "[pytest]")
		case program == "cargo":
			for line := range strings.Lines(d.files.Text(path.Join(dir, "Cargo.toml"))) {
				if cargoSwitch().MatchString(line) {
					d.add(path.Join(dir, "Cargo.toml"), line, line)
				}
			}
		case configs(program) != nil:
			for _, name := range d.files.List(dir) {
				if slices.ContainsFunc(configs(program), func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
					d.add(path.Join(dir, name), "", d.files.Text(path.Join(dir, name)))
				}
			}
			if program == "jest" {
				d.add(path.Join(dir, "package.json"), "jest settings", string(readManifest(d.files, dir).Jest))
			}
		case path.Ext(word) == ".sh", i == 0 && strings.Contains(word, "/") && (strings.Contains(word, "test") || strings.Contains(word, "check")):
			file := path.Join(dir, word)
			source := d.files.Text(file)
			if isScript := path.Ext(word) == ".sh" || strings.HasPrefix(source, "#!"); isScript && !kind.Test(file) && d.add(file, "", source) {
				d.shell(source, dir)
			}
		}
	}
}

// configs returns how the names of a tool's configuration files begin.
func configs(program string) []string {
	switch program {
	case "vitest":
		return []string{"vitest.config.", "vitest.workspace.", "vite.config."}
	case "jest":
		return []string{"jest.config."}
	case "mocha":
		return []string{".mocharc"}
	case "tsc":
		return []string{"tsconfig."}
	case "eslint":
		return []string{"eslint.config.", ".eslintrc", ".eslintignore"}
	}
	return nil
}

func (d definer) script(name, dir string) {
	scripts := readManifest(d.files, dir).Scripts
	for _, name := range []string{"pre" + name, name, "post" + name} {
		if d.add(path.Join(dir, "package.json"), name, scripts[name]) {
			d.shell(scripts[name], dir)
		}
	}
}

// section records the tables of an INI or TOML file whose headings begin with prefix.
func (d definer) section(dir, name, prefix string) {
	var kept strings.Builder
	inside := false
	for line := range strings.Lines(d.files.Text(path.Join(dir, name))) {
		if strings.HasPrefix(line, "[") {
			inside = strings.HasPrefix(line, prefix)
		}
		if line = strings.TrimSpace(line); inside && line != "" {
			kept.WriteString(line + "\n")
		}
	}
	d.add(path.Join(dir, name), prefix, kept.String())
}

var (
	cargoSwitch = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*(test|doctest|autotests|harness)\s*=\s*false`) })
	makeRule    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([^\s:=#][^:=#]*)::?([^=].*)?$`) })
	makeUse     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$[({](\w+)[)}]`) })
)

type rule struct {
	needs  []string
	recipe []string
}

func makefile(files Files, dir string) (name, source string) {
	for _, name := range []string{"GNUmakefile", "makefile", "Makefile"} {
		// Listing finds the name as it is spelt, where a file system ignores case.
		if slices.Contains(files.List(dir), name) {
			return name, strings.ReplaceAll(files.Text(path.Join(dir, name)), "\\\n", " ")
		}
	}
	return "", ""
}

func readRules(source string) map[string]rule {
	rules := map[string]rule{}
	var targets []string
	for _, line := range strings.Split(source, "\n") {
		var more rule
		if m := makeRule().FindStringSubmatch(line); m != nil && !strings.HasPrefix(m[2], ":=") {
			needs, recipe, _ := strings.Cut(m[2], ";")
			needs, _, _ = strings.Cut(needs, "#")
			targets, more = strings.Fields(m[1]), rule{strings.Fields(needs), []string{recipe}}
		} else if strings.HasPrefix(line, "\t") {
			more.recipe = []string{line[1:]}
		}
		for _, target := range targets {
			rules[target] = rule{append(rules[target].needs, more.needs...), append(rules[target].recipe, more.recipe...)}
		}
	}
	return rules
}

// make records the rules for targets, the variables in their recipes, and the phony targets that they need. Rules
// that build files are left out, since adding a source file to one hollows out nothing.
func (d definer) make(targets []string, dir string) {
	name, source := makefile(d.files, dir)
	file, rules := path.Join(dir, name), readRules(source)
	for _, target := range targets {
		r, ok := rules[target]
		phony := slices.DeleteFunc(slices.Clone(r.needs), func(need string) bool {
			return !slices.Contains(rules[".PHONY"].needs, need) && !strings.Contains(need, "test") && !strings.Contains(need, "check") && !strings.Contains(need, "lint")
		})
		if !ok || !d.add(file, target, target+": "+strings.Join(phony, " ")+strings.Join(r.recipe, "\n")) {
			continue
		}
		if len(phony) < len(r.needs) {
			*d.steps = append(*d.steps, step{[]string{"make"}, dir}) // it builds files first
		}
		d.make(phony, dir)
		for _, line := range r.recipe {
			d.shell(strings.TrimLeft(line, "@-+ \t"), dir)
			for _, use := range makeUse().FindAllStringSubmatch(line, -1) {
				assigned := regexp.MustCompile(`(?m)^(export |override )?` + use[1] + `\s*[:?+!]*=.*$`)
				d.add(file, "$"+use[1], strings.Join(assigned.FindAllString(source, -1), "\n"))
			}
		}
	}
}
