// Package suite learns the commands with which a project tests itself. It reads files and runs nothing, so all but
// verify.json is a guess, which the caller tries.
package suite

import (
	"path"
	"slices"
	"time"

	"emend/workspace/tree"
	"emend/workspace/workdir"
)

// A Kind is what a command does.
type Kind string

// The kinds. A command of unknown kind is Tests.
const (
	Tests  Kind = "tests"
	Build  Kind = "build"
	Static Kind = "static" // a linter or a type check
)

// A Step is one of a project's own commands.
type Step struct {
	Name, Command string
	Directory     string // "" is the root
	Kind          Kind
	// Prepares means that later steps may need what it writes.
	Prepares bool
	// From is the file that it was read or inferred from.
	From       string
	Timeout    time.Duration
	Configured bool // it comes from verify.json
	// Parts do the same work as a step that stops at its first failure, and go on after one.
	Parts []Step
	// Narrow, if set, returns a command for just those of the test files that are the step's own. They are named from
	// the workspace's root, and the command runs in Directory.
	Narrow func(files []string) (command string, ok bool)
}

// A Project is a folder's steps: builds in the order of their dependencies, tests, and static checks.
type Project struct {
	Directory string
	Steps     []Step
	// Else is the next guess, for when no step of this one executes a test on the unchanged code.
	Else *Project
	// Owns reports whether a file is source, test or manifest of the project, by folder and language.
	Owns func(rel string) bool
	// Uses, if set, is Owns for the projects that it depends on.
	Uses func(rel string) bool
}

// Learn returns the projects that the changed files can reach, or all of them for nil. A verify.json may list up to
// limit checks. inImage says that commands run in a container, with its programs.
//
// Each folder that the user works in adds to the root's. Checks that are configured there, or nearest above, replace the
// guesses for the changes in their folder.
func Learn(files tree.Tree, changed []string, scope workdir.Scope, limit int, inImage bool) ([]Project, error) {
	r := newReader(files)
	r.inImage = inImage
	atRoot, settled, err := r.configured("", limit)
	if err != nil {
		return nil, err
	}
	var found []Project
	var taken []workdir.Dir
	left := slices.Clone(changed)
	for _, here := range append([]workdir.Dir{scope.Here}, scope.Also...) {
		own, dir, err := r.nearestConfigured(here, limit)
		switch {
		case err != nil:
			return nil, err
		case dir == "":
			r.stands = append(r.stands, workdir.Chain(here)...)
		case !slices.Contains(taken, dir):
			found, taken, left = append(found, own...), append(taken, dir), slices.DeleteFunc(left, dir.Holds)
		}
	}
	if settled || len(taken) > 0 && changed != nil && len(left) == 0 {
		return append(found, atRoot...), nil
	}
	var others []Project // which come after those where the user stands
	for _, p := range r.discover(left) {
		switch {
		case slices.ContainsFunc(taken, func(dir workdir.Dir) bool { return dir.Holds(p.Directory) }):
		case p.Directory != "" && slices.Contains(r.stands, workdir.Dir(p.Directory)):
			found = append(found, p)
		default:
			others = append(others, p)
		}
	}
	return append(found, others...), nil
}

// step returns a guess. from is named from dir.
func step(kind Kind, dir, from, command string) Step {
	return Step{Name: command, Command: command, Directory: dir, Kind: kind, Prepares: kind == Build, From: path.Join(dir, from)}
}

// goingOn gives a step the one part that does its work without stopping at a failure.
func (s Step) goingOn(command string) Step {
	part := s
	part.Name, part.Command, part.Narrow = command, command, nil
	s.Parts = []Step{part}
	return s
}

// project returns nil for no steps.
func project(dir string, steps ...Step) *Project {
	if len(steps) == 0 {
		return nil
	}
	return &Project{Directory: dir, Steps: steps}
}

// firstOf chains guesses by Else, each once.
func firstOf(guesses ...*Project) (first *Project) {
	next, met := &first, map[string]bool{}
	for _, guess := range guesses {
		for guess != nil {
			commands, rest := "", guess.Else
			for _, s := range guess.Steps {
				commands += s.Command + "\n"
			}
			if !met[commands] {
				met[commands], guess.Else, *next, next = true, nil, guess, &guess.Else
			}
			guess = rest
		}
	}
	return first
}

func (p *Project) tests() bool {
	return p != nil && slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Kind == Tests })
}
