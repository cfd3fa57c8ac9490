package project

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"emend/agent/policy"
)

// Restrictions returns the ask and deny rules of the user's and the workspace's Claude Code settings. Allow rules are
// never read: a project must not grant, and here they would reach the host. A file that seems to restrict, and cannot
// be understood, is an error.
func (p *Project) Restrictions() ([]policy.Import, error) {
	sources := p.claudeSettings()
	if p.o.Home != "" {
		sources = append(sources, place{path: p.o.Home}.join(".claude", "settings.json"))
	}
	var all []policy.Import
	for _, at := range sources {
		content, err := p.load(at)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			p.warn("the permissions in %s do not apply: %v", p.name(at), err)
		}
		if !strings.Contains(content, `"deny"`) && !strings.Contains(content, `"ask"`) {
			continue
		}
		var file struct {
			Permissions struct {
				Deny []string `json:"deny"`
				Ask  []string `json:"ask"`
			} `json:"permissions"`
		}
		if err := decodeJSON(content, &file); err != nil {
			return nil, fmt.Errorf("fix or remove %s, whose deny and ask rules cannot be read: %w", p.name(at), err)
		}
		base := "."
		if at.within == "" {
			base = "~/.claude"
		}
		all = append(all, p.imports(at, base, policy.Deny, file.Permissions.Deny)...)
		all = append(all, p.imports(at, base, policy.Ask, file.Permissions.Ask)...)
	}
	return all, nil
}

func (p *Project) imports(at place, base, action string, written []string) (imports []policy.Import) {
	for _, one := range written {
		rules, err := translate(strings.TrimSpace(one), base)
		for i := 0; i < len(rules) && err == nil; i++ {
			rules[i].Action = action
			err = errors.Unwrap(rules[i].Validate()) // the cause alone, without Emend's spelling of the rule
		}
		if err != nil {
			p.warn("the %s rule `%s` in %s does not apply: %v", action, one, p.name(at), err)
		} else if len(rules) > 0 {
			imports = append(imports, policy.Import{Source: p.name(at), Action: action, Text: one, Rules: rules, Bare: listsEnvironment(one)})
		}
	}
	return imports
}

// listsEnvironment reports whether a rule names, with no wildcard, a command that prints the variables when it stands
// alone and has another job otherwise, as in `set -e`.
func listsEnvironment(rule string) bool {
	return slices.Contains([]string{"Bash(env)", "Bash(set)", "Bash(export)", "Bash(declare)"}, strings.TrimSpace(rule))
}

// translate returns what a rule of Claude Code's covers here: nothing, if Emend has no such tool. A path that starts
// with one slash is relative to base.
func translate(rule, base string) ([]policy.Rule, error) {
	tool, pattern, bracketed := strings.Cut(rule, "(")
	pattern, closed := strings.CutSuffix(pattern, ")")
	if bracketed && !closed {
		return nil, errors.New("its bracket is not closed")
	}
	if pattern = strings.TrimSpace(pattern); pattern == "" || pattern == "*" {
		return wholeTool(tool), nil
	}
	switch domain, isDomain := strings.CutPrefix(pattern, "domain:"); {
	case tool == "Bash":
		// Ask and deny rules cover further arguments in any case.
		return []policy.Rule{{Tool: "run_command", Command: strings.TrimSuffix(pattern, ":*")}}, nil
	case tool == "WebFetch" && isDomain:
		return []policy.Rule{{Domain: domain}}, nil
	case tool == "Read" || tool == "Glob" || tool == "Grep":
		glob := claudeGlob(pattern, base)
		// An edit shows the text around it, and a move would give the file a name that may be read.
		return append(onFiles(glob, "read", "cat", "head", "tail", "sed", "cp", "mv"), policy.Rule{Effect: "edit", Path: glob}), nil
	case tool == "Edit" || tool == "MultiEdit" || tool == "Write":
		return onFiles(claudeGlob(pattern, base), "edit", "tee", "sed -i", "rm", "mv"), nil
	case len(wholeTool(tool)) > 0:
		return nil, fmt.Errorf("only all of %s can be restricted here", tool)
	}
	return nil, nil
}

func wholeTool(name string) []policy.Rule {
	switch {
	case name == "Edit":
		return []policy.Rule{{Effect: "edit"}}
	case name == "Read":
		return []policy.Rule{{Tool: "read_file"}}
	case strings.HasPrefix(name, "mcp__") && strings.Count(name, "__") == 1 && !strings.HasSuffix(name, "*"):
		return []policy.Rule{{Tool: name + "__*"}}
	case name == "*" || strings.HasPrefix(name, "mcp__"):
		return []policy.Rule{{Tool: name}}
	}
	if own := ownName(name); own != "" {
		return []policy.Rule{{Tool: own}}
	}
	return nil
}

// onFiles covers the tools with an effect on the files, and the usual commands that do the same.
func onFiles(glob, effect string, commands ...string) []policy.Rule {
	rules := []policy.Rule{{Effect: effect, Path: glob}}
	for _, command := range commands {
		rules = append(rules, policy.Rule{Command: command, Path: glob})
	}
	return rules
}

// claudeGlob reads a path in which two slashes start at the file system's root, and one at base.
func claudeGlob(pattern, base string) string {
	switch {
	case strings.HasPrefix(pattern, "//"):
		return path.Clean(pattern)
	case strings.HasPrefix(pattern, "/"):
		return base + pattern
	}
	return pattern
}
