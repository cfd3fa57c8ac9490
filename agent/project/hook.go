package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The moments at which hooks run.
const (
	BeforeTool = "PreToolUse"
	AfterTool  = "PostToolUse" // after a call that succeeded
	AtEnd      = "Stop"
)

const defaultHookTimeout = 10 * time.Minute

// A Hook is a shell command to run at some moment of a turn.
type Hook struct {
	Command string
	// Source is the file that defines it, and User whether that is the user's own and not the workspace's.
	Source string
	User   bool

	moment    string
	matcher   *regexp.Regexp // nil matches every tool
	condition string
	timeout   time.Duration
	// async means that its author expects it to hold nothing up.
	async bool
	// foreign means that it was written for Claude Code, and expects that agent's tool names.
	foreign bool
}

// Hooks are in the order in which they run.
type Hooks []Hook

type hookFile struct {
	Disabled bool `json:"disableAllHooks"`
	Hooks    map[string][]struct {
		Matcher string `json:"matcher"`
		Hooks   []struct {
			Type    string   `json:"type"`
			Command string   `json:"command"`
			Args    []string `json:"args"`
			If      string   `json:"if"`
			Timeout float64  `json:"timeout"`
			Async   bool     `json:"async"`
		} `json:"hooks"`
	} `json:"hooks"`
}

// Hooks reads the user's hooks.json, then the workspace's .emend/hooks.json and Claude Code settings. A hook may be a
// safeguard, so a fault in one of Emend's own two files is an error; in another agent's it is a warning.
func (p *Project) Hooks() (Hooks, error) {
	sources := append([]place{p.root().join(".emend", "hooks.json")}, p.claudeSettings()...)
	if p.o.ConfigDir != "" {
		sources = slices.Insert(sources, 0, place{path: p.o.ConfigDir}.join("hooks.json"))
	}
	var all Hooks
	for _, at := range sources {
		base := Hook{Source: p.name(at), User: at.within == "", foreign: !strings.HasSuffix(at.path, "hooks.json")}
		content, err := p.load(at)
		if errors.Is(err, fs.ErrNotExist) || err == nil && strings.TrimSpace(content) == "" {
			continue
		}
		var file hookFile
		if err == nil {
			err = decodeJSON(content, &file)
		}
		hooks, faults := file.hooks(base)
		if err != nil {
			hooks, faults = nil, []error{err}
		} else if file.Hooks == nil && !base.foreign && !file.Disabled {
			faults = append(faults, errors.New(`it has no "hooks" object`))
		}
		if len(faults) > 0 && !base.foreign {
			return nil, fmt.Errorf("fix or remove %s: %w", base.Source, faults[0])
		}
		for _, fault := range faults {
			p.warn("hooks in %s will not run: %v", base.Source, fault)
		}
		if all = append(all, hooks...); file.Disabled {
			all = slices.DeleteFunc(all, func(h Hook) bool { return h.Source == base.Source || h.foreign && base.foreign })
		}
	}
	return all, nil
}

func (f hookFile) hooks(base Hook) (hooks Hooks, faults []error) {
	for _, moment := range slices.Sorted(maps.Keys(f.Hooks)) {
		if moment != BeforeTool && moment != AfterTool && moment != AtEnd {
			faults = append(faults, fmt.Errorf("the event %q is not one of %s, %s and %s", moment, BeforeTool, AfterTool, AtEnd))
			continue
		}
		for _, group := range f.Hooks[moment] {
			matcher, err := compileMatcher(group.Matcher)
			if err != nil || group.Hooks == nil {
				faults = append(faults, cmp.Or(err, fmt.Errorf(`an entry of %s has no "hooks" list`, moment)))
				continue
			}
			for _, handler := range group.Hooks {
				if handler.Type != "" && handler.Type != "command" || handler.Command == "" {
					faults = append(faults, fmt.Errorf(`a %s hook needs the type "command" and a command`, moment))
					continue
				}
				h := base
				h.Command, h.moment, h.matcher, h.condition = shellLine(handler.Command, handler.Args), moment, matcher, handler.If
				h.async = handler.Async
				if h.timeout = defaultHookTimeout; handler.Timeout > 0 {
					h.timeout = time.Duration(min(handler.Timeout, 86400) * float64(time.Second))
				}
				hooks = append(hooks, h)
			}
		}
	}
	return hooks, faults
}

// compileMatcher takes "Edit|Write" as whole names, and anything richer as a regular expression that may match a part.
func compileMatcher(matcher string) (*regexp.Regexp, error) {
	if matcher == "" || matcher == "*" {
		return nil, nil
	}
	if !strings.ContainsAny(matcher, `.*+?^$()[]{}\`) {
		matcher = "^(?:" + strings.NewReplacer(",", "|", " ", "").Replace(matcher) + ")$"
	}
	return regexp.Compile(matcher)
}

// shellLine quotes a program and its arguments, of which only the project folder's variable is expanded.
func shellLine(command string, args []string) string {
	if args == nil {
		return command
	}
	quote := strings.NewReplacer("'", `'\''`, "${CLAUDE_PROJECT_DIR}", `'"$CLAUDE_PROJECT_DIR"'`)
	var words []string
	for _, word := range append([]string{command}, args...) {
		words = append(words, "'"+quote.Replace(word)+"'")
	}
	return strings.Join(words, " ")
}

// For returns the hooks to run for an event, each command once.
func (hooks Hooks) For(e Event) (out Hooks) {
	for _, h := range hooks {
		if h.applies(e) && !slices.ContainsFunc(out, func(earlier Hook) bool { return earlier.Command == h.Command }) {
			out = append(out, h)
		}
	}
	return out
}

func (h Hook) applies(e Event) bool {
	if h.moment != e.Moment || e.Moment == AtEnd {
		return h.moment == e.Moment && h.condition == "" // a condition is about a tool call
	}
	names := append([]string{e.Tool}, foreignNames(e.Tool)...)
	if h.matcher != nil && !slices.ContainsFunc(names, h.matcher.MatchString) {
		return false
	}
	// The condition has the form Tool or Tool(pattern).
	tool, pattern, _ := strings.Cut(strings.TrimSuffix(h.condition, ")"), "(")
	switch {
	case tool != "" && !slices.Contains(names, tool) && (tool != "Edit" || e.Tool != "write_file"):
		return false
	case pattern == "":
		return true
	case e.Tool != "run_command":
		return len(e.Paths) == 0 || slices.ContainsFunc(e.Paths, func(rel string) bool { return matchesPath(pattern, rel) })
	}
	// Matching wherever a command could start errs towards running the hook.
	pattern = regexp.QuoteMeta(strings.TrimSuffix(strings.TrimSuffix(pattern, ":*"), " *"))
	command, _ := e.input()["command"].(string)
	ok, _ := regexp.MatchString("(?:^|[;&|(`\n{]|\\b(?:then|do|else)\\s)\\s*(?:\\w+=\\S*\\s+)*"+strings.ReplaceAll(pattern, `\*`, ".*")+`(?:$|[\s;&|)`+"`])", command)
	return ok
}
