package runner

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"emend/sandbox"
	"emend/workspace/shadow"
)

// moved returns a command whose variables and input name the shadow in place of the user's folder, if that is elsewhere.
func (e *environment) moved(c sandbox.Command) sandbox.Command {
	if e.kind != shadow.Unmounted {
		return c
	}
	move := e.Move()
	env := []string{"GIT_CEILING_DIRECTORIES=" + e.Ceiling()}
	for _, setting := range e.PnpmSettings() {
		env = append(env, "npm_config_"+setting, "pnpm_config_"+setting)
	}
	for _, variable := range os.Environ() {
		// A sandbox moves those that it lets in.
		if name, _, _ := strings.Cut(variable, "="); !e.backend.Info().Confined && name != "PWD" && e.inherited(name) != "" && move.Forth(variable) != variable {
			env = append(env, variable)
		}
	}
	if hook := e.PythonHook(); hook != "" {
		env = append(env, "PYTHONPATH="+strings.Join(append(filepath.SplitList(e.inherited("PYTHONPATH")), hook), string(os.PathListSeparator)))
		if dir := environmentByPath(e.root, c.Directory); dir != "" && e.inherited("VIRTUAL_ENV") == "" && pythonFor(move.To, c.Directory) == "" {
			env = append(env, "VIRTUAL_ENV="+dir)
		}
	}
	c.Env = append(env, c.Env...)
	for i, variable := range c.Env {
		if !strings.HasPrefix(variable, ScratchVariable+"=") {
			c.Env[i] = move.Forth(variable)
		}
	}
	if len(c.Stdin) > 0 {
		c.Stdin = []byte(move.Forth(string(c.Stdin)))
	}
	return c
}

// inherited returns the value of one of the user's variables, unless they keep it from commands.
func (e *environment) inherited(name string) string {
	if slices.ContainsFunc(slices.Concat(e.options.Settings.Drop, e.options.Exclude), func(pattern string) bool {
		matched, _ := path.Match(strings.ToUpper(pattern), strings.ToUpper(name))
		return matched
	}) {
		return ""
	}
	return os.Getenv(name)
}

// movedLine rewrites the paths in a shell line. Outside quotes, the shadow's must be escaped, or it could be two words.
func (e *environment) movedLine(line string) string {
	move := e.Move()
	if move.Forth(line) == line {
		return line
	}
	bare := move
	if escaped := shellEscaper.Replace(move.To); runtime.GOOS != "windows" && shellEscaper.Replace(move.From) == move.From {
		bare.To = escaped
	}
	var moved strings.Builder
	done, documents, patterns := uint(0), map[*syntax.Word]bool{}, filePatterns(line, e.backend.Info().HoldsWrites())
	eachNode(line, func(node syntax.Node) {
		if redirect, ok := node.(*syntax.Redirect); ok {
			documents[redirect.Hdoc] = true
		}
		if word, ok := node.(*syntax.Word); ok && !documents[word] && len(word.Parts) > 0 {
			if start := word.Pos().Offset(); start >= done && slices.ContainsFunc(patterns, func(p *syntax.Word) bool { return p.Pos() == word.Pos() }) {
				moved.WriteString(move.Forth(line[done:start]))
				done = word.End().Offset()
				moved.WriteString(line[start:done])
			} else if text, ok := word.Parts[0].(*syntax.Lit); ok && text.Pos().Offset() >= done {
				moved.WriteString(move.Forth(line[done:text.Pos().Offset()]))
				done = text.End().Offset()
				moved.WriteString(bare.Forth(line[text.Pos().Offset():done]))
			}
		}
	})
	return moved.String() + move.Forth(line[done:])
}

// movedNote tells the model how its line was read, since only it knows whether a path was meant. It is "" unless the
// line names the user's folder other than to go there.
func (e *environment) movedNote(line string) string {
	if e.kind != shadow.Unmounted {
		return ""
	}
	rest := []byte(line)
	eachNode(line, func(node syntax.Node) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) == 2 && call.Args[0].Lit() == "cd" {
			for i := call.Args[1].Pos().Offset(); i < call.Args[1].End().Offset(); i++ {
				rest[i] = '.'
			}
		}
	})
	if e.Move().Forth(string(rest)) == string(rest) {
		return ""
	}
	programs := "grep's and rg's"
	if e.backend.Info().HoldsWrites() {
		programs = "grep's, rg's, sed's, awk's and perl's"
	}
	return "In this line, " + e.root + " stood for the copy that commands run in, except in " + programs + " patterns for files. " +
		`Break it up with quotes where you mean the text, and write "$PWD" where you mean the copy.`
}

var shellEscaper = strings.NewReplacer(" ", `\ `, "'", `\'`, "(", `\(`, ")", `\)`, "&", `\&`)

// environmentByPath returns the Python environment that Poetry or Pipenv keeps for a folder of the project, or "".
// They find it by a hash of the project's path, so in a shadow they would make an empty one.
func environmentByPath(root, dir string) string {
	home, _ := os.UserHomeDir()
	caches, _ := os.UserCacheDir()
	poetry := cmp.Or(os.Getenv("POETRY_VIRTUALENVS_PATH"), filepath.Join(cmp.Or(os.Getenv("POETRY_CACHE_DIR"), filepath.Join(caches, "pypoetry")), "virtualenvs"))
	pipenv := cmp.Or(os.Getenv("WORKON_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "virtualenvs"))
	for dir = path.Clean(dir); filepath.IsLocal(dir); dir = path.Dir(dir) {
		project := filepath.Join(root, dir)
		if found := cmp.Or(namedAfter(poetry, project), namedAfter(pipenv, filepath.Join(project, "Pipfile"))); found != "" || dir == "." {
			return found
		}
	}
	return ""
}

// namedAfter returns the last environment in a folder whose name has the hash of a path.
func namedAfter(folder, name string) string {
	sum := sha256.Sum256([]byte(name))
	entries, _ := os.ReadDir(folder)
	for _, entry := range slices.Backward(entries) {
		if entry.IsDir() && strings.Contains(entry.Name(), "-"+base64.URLEncoding.EncodeToString(sum[:6])) {
			return filepath.Join(folder, entry.Name())
		}
	}
	return ""
}
