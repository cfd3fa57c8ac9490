package project

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"emend/workspace/jsonfile"
)

// claudeSettings are the workspace's settings files for Claude Code.
func (p *Project) claudeSettings() []place {
	return []place{p.root().join(".claude", "settings.json"), p.root().join(".claude", "settings.local.json")}
}

// toolNames pairs Emend's tools with what Claude Code calls them, the usual name first.
var toolNames = []struct{ own, foreign string }{
	{"run_command", "Bash"}, {"read_file", "Read"}, {"edit_file", "Edit"}, {"edit_file", "MultiEdit"}, {"write_file", "Write"},
	{"list_files", "Glob"}, {"search_code", "Grep"}, {"read_url", "WebFetch"}, {"web_search", "WebSearch"},
	{"skill", "Skill"}, {"todo", "TodoWrite"},
}

func foreignNames(own string) (names []string) {
	for _, pair := range toolNames {
		if pair.own == own {
			names = append(names, pair.foreign)
		}
	}
	return names
}

func ownName(foreign string) string {
	for _, pair := range toolNames {
		if pair.foreign == foreign {
			return pair.own
		}
	}
	return ""
}

// decodeJSON words a fault for the file's author.
func decodeJSON(content string, file any) error {
	if err := jsonfile.Legible(content); err != nil {
		return err
	}
	err := json.Unmarshal([]byte(content), file)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", 1+strings.Count(content[:syntax.Offset], "\n"), err)
	}
	if shape, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(shape.Field, "the file"), shape.Value)
	}
	return err
}
