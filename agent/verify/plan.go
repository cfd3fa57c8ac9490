package verify

import (
	"context"
	"path"
	"slices"
	"time"

	"emend/agent/verdict"
	"emend/agent/verify/internal/kind"
	"emend/agent/verify/suite"
)

// fixName marks the command of a quick fix among the required checks.
const fixName = "the command to fix"

type commandKey struct{ command, directory string }

// A step is a check, with what is known of it.
type step struct {
	verdict.Check
	// ofSuite marks one of the project's own, and part a piece of one that runs in its place.
	ofSuite, part bool
	prepares      bool
	parts         []suite.Step
	narrow        func(files []string) (string, bool)
	// optional marks a check of the agent's that is dropped if the tests that it names are not there.
	optional bool
	// took is how long the coding agent waited for it.
	took time.Duration
}

func (s step) key() commandKey { return keyOf(s.Check) }

func keyOf(c verdict.Check) commandKey { return commandKey{c.Command, c.Directory} }

// binding reports whether it must pass, whatever it does without the change.
func (s step) binding() bool { return s.Source == verdict.Required || s.Source == verdict.Agent }

// usersOwn reports whether the user wrote the check, to be run on every change.
func (s step) usersOwn() bool {
	return s.Configured || s.Source == verdict.Required && s.Name != fixName
}

// guessed reports whether nobody asked for it, so that it is dropped if it does not work.
func (s step) guessed() bool { return !s.binding() && !s.Configured }

func (s step) mayRunLong() bool {
	return (s.ofSuite || s.Source == verdict.Required) && s.TimeoutMillis == 0
}

// only returns the step for some test files alone.
func (s step) only(files []string) (step, bool) {
	if s.narrow == nil || len(files) == 0 {
		return s, false
	}
	command, ok := s.narrow(files)
	s.Name, s.Command, s.ofSuite, s.prepares, s.parts, s.narrow = command, command, false, false, nil, nil
	return s, ok
}

func suiteStep(s suite.Step) step {
	return step{ofSuite: true, prepares: s.Prepares, parts: s.Parts, narrow: s.Narrow, Check: verdict.Check{
		Name: s.Name, Command: s.Command, Directory: s.Directory, Source: verdict.Project, Kind: string(s.Kind), From: s.From,
		TimeoutMillis: s.Timeout.Milliseconds(), Configured: s.Configured,
	}}
}

func stepsOf(projects ...suite.Project) (steps []step) {
	for _, p := range projects {
		for _, s := range p.Steps {
			steps = append(steps, suiteStep(s))
		}
	}
	return steps
}

// innerBuilds returns the builds that steps do for themselves, as `tsc && mocha` does.
func innerBuilds(steps []step) (builds []step) {
	for _, s := range steps {
		for _, part := range s.parts {
			if s.Kind != verdict.Tests || part.Kind == suite.Tests && !part.Prepares {
				break // what follows the tests may tidy their build away
			}
			if part.Prepares {
				build := suiteStep(part)
				build.ofSuite, build.Configured = false, s.Configured
				builds = append(builds, build)
			}
		}
	}
	return builds
}

// given makes a step of a command that the user or an agent gave.
func given(c verdict.Check) step {
	if k, known := suite.Classify(c.Command); known {
		c.Kind = string(k)
	} else {
		c.Kind = verdict.Tests
	}
	c.On, c.Round, c.Again = "", 0, false
	return step{Check: c}
}

func holds(steps []step, s step) bool {
	return slices.ContainsFunc(steps, func(other step) bool { return other.key() == s.key() })
}

// A plan is the project's suite for one change.
type plan struct {
	projects []suite.Project
	// was holds the steps without the change. retired are those that the change takes out of the suite, which still
	// run, so that a change cannot choose what it is judged by.
	was, retired []step
}

// everyWay returns the steps of projects, with those of their other guesses.
func everyWay(projects []suite.Project) (steps []step) {
	for _, project := range projects {
		for way := &project; way != nil; way = way.Else {
			steps = append(steps, stepsOf(*way)...)
		}
	}
	return steps
}

// among returns the step of a list that has the same command, or else s.
func (s step) among(steps []step) step {
	if i := slices.IndexFunc(steps, func(other step) bool { return other.key() == s.key() }); i >= 0 {
		return steps[i]
	}
	return s
}

func learn(ctx context.Context, c change, job Job) (p plan, err error) {
	changed := c.files
	if c.empty() {
		changed = nil
	}
	info, _ := job.Runner.Info(ctx) // the first check reports that
	if p.projects, err = suite.Learn(c.after, changed, job.Scope, job.Limits.Checks, info.Can.OwnTools); err != nil {
		return p, err
	}
	kept := everyWay(p.projects)
	was, _ := suite.Learn(c.before, changed, job.Scope, job.Limits.Checks, info.Can.OwnTools) // the change may be what mends it
	p.was = everyWay(was)
	p.retired = slices.DeleteFunc(stepsOf(was...), func(s step) bool {
		return holds(kept, s) || !s.Configured && s.Directory != "" && len(c.after.List(s.Directory)) == 0
	})
	return p, nil
}

// changedTests returns the files whose tests the change adds or edits.
func (c change) changedTests() []string {
	return c.where(func(rel string) bool {
		_, was := kind.InlineTests(rel, c.before.Text(rel))
		_, is := kind.InlineTests(rel, c.after.Text(rel))
		return c.after.Exists(rel) && (kind.Test(rel) && !kind.Fixture(rel) || is != was && is != "")
	})
}

// maxTried is how many of the coding agent's test commands are run again.
const maxTried = 3

// triedTests sorts the coding agent's last test commands. The quick ones run before the suite, as do those that have
// just failed. A slow one is likely to be the suite under another name, so if it has passed on this very draft it is
// spare: it runs only for want of other evidence.
func triedTests(tried []Tried, quick time.Duration) (first, later, spare []step) {
	var seen []step
	for _, t := range slices.Backward(tried) {
		dir, _ := suite.Directory(path.Clean(t.Directory)) // the gate has let it through
		s := given(verdict.Check{Name: t.Command, Command: t.Command, Directory: dir, Source: verdict.Coder})
		if _, known := suite.Classify(t.Command); !known || s.Kind != verdict.Tests || holds(seen, s) || len(seen) == maxTried {
			continue
		}
		s.took = t.Took
		switch seen = append(seen, s); {
		case t.Took <= quick || t.Current && !t.Passed:
			first = append(first, s)
		case t.Current && t.Passed:
			spare = append(spare, s)
		default:
			later = append(later, s)
		}
	}
	return first, later, spare
}
