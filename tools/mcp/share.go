package mcp

import (
	"fmt"
	"slices"
	"strings"

	"emend/tools"
)

// maxOffered leaves room for Emend's own tools within 128, above which OpenAI refuses the whole request.
const maxOffered = 100

// Share joins the tools of several servers, one list each, into no more than every provider takes. A server with
// many cannot crowd out one with few. Warn hears of each server that was cut short.
func Share(lists [][]tools.Tool, warn func(string)) []tools.Tool {
	kept := make([]int, len(lists))
	for round, room := 0, maxOffered; round < maxOffered; round++ {
		for i, list := range lists {
			if round < len(list) && room > 0 {
				kept[i], room = kept[i]+1, room-1
			}
		}
	}
	var all []tools.Tool
	for i, list := range lists {
		if all = slices.Concat(all, list[:kept[i]]); kept[i] < len(list) {
			server, first, _ := strings.Cut(strings.TrimPrefix(list[kept[i]].Name, "mcp__"), "__")
			warn(fmt.Sprintf("The MCP server %s has %d of its %d tools left out, from %s on, because a model is offered at most %d; "+
				"choose with includeTools or excludeTools in its entry", server, len(list)-kept[i], len(list), first, maxOffered))
		}
	}
	return all
}
