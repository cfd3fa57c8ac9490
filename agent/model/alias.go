package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"emend/workspace/text"
)

// aliases gives each service's model for the sizes that Claude Code names.
var aliases = map[string]map[string]string{
	"anthropic": {"haiku": "claude-haiku-5-5", "sonnet": "claude-sonnet-5-5", "opus": "claude-opus-5-5", "fable": "claude-fable-5-2"},
	"gemini":    {"haiku": "gemini-3.5-flash-lite", "sonnet": "gemini-3.8-flash", "opus": "gemini-4-carbon", "fable": "gemini-4-carbon"},
	"openai":    {"haiku": "gpt-6-luna", "sonnet": "gpt-6.2-sol", "opus": "gpt-6.2-astra", "fable": "gpt-6.2-astra"},
}

// plainID admits nothing that could lead a request to another path.
var plainID = text.Pattern(`^\w[\w.:@-]*(/\w[\w.:@-]*)*$`)

// Named is Chosen for a name in a subagent's definition, which a workspace may have written.
func Named(provider, current, name string) (string, error) {
	if id := strings.TrimSuffix(name, "[1m]"); !plainID().MatchString(id) || provider != "compatible" && strings.Contains(id, "/") {
		return "", fmt.Errorf("that is no id of a model of %s", provider)
	}
	return Chosen(provider, current, name)
}

// Chosen returns the id that a user of provider means by name, beside their own model, current. It may be a size, or
// any id that --model takes, such as an ARN.
func Chosen(provider, current, name string) (string, error) {
	name = strings.TrimSuffix(name, "[1m]")
	alias := strings.ToLower(name)
	_, isAlias := aliases["anthropic"][alias]
	_, known := find(provider, name)
	owner := slices.IndexFunc(Services(), func(service string) bool { _, ok := find(service, name); return ok })
	switch {
	case isAlias && strings.Contains(current, alias):
		return current, nil
	case isAlias && aliases[provider] == nil:
		return "", fmt.Errorf("the provider %s has no model of that size that Emend knows", provider)
	case !known && owner >= 0 && provider != "compatible":
		return "", fmt.Errorf("it is a model of %s, and this turn uses %s", Services()[owner], provider)
	}
	return cmp.Or(aliases[provider][alias], name), nil
}
