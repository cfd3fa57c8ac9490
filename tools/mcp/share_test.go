package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	"emend/tools"
	"emend/tools/mcp"
)

func TestManyToolsAreSharedOutWithinWhatProvidersTake(t *testing.T) {
	list := func(server string, n int) (all []tools.Tool) {
		for i := range n {
			all = append(all, tools.Tool{Name: fmt.Sprintf("mcp__%s__t%d", server, i)})
		}
		return all
	}
	var warnings []string
	warn := func(s string) { warnings = append(warnings, s) }
	if got := mcp.Share([][]tools.Tool{list("a", 97), nil, list("b", 3)}, warn); len(got) != 100 || warnings != nil {
		t.Fatalf("%d tools, and %q", len(got), warnings)
	}
	counts := map[string]int{}
	for _, tool := range mcp.Share([][]tools.Tool{list("big", 300), list("huge", 900), list("small", 4)}, warn) {
		counts[strings.Split(tool.Name, "__")[1]]++
	}
	expect(t, counts, "map[big:48 huge:48 small:4]")
	expect(t, warnings, "big has 252 of its 300 tools left out, from t48 on", "huge has 852", "includeTools", "!small")
}

func TestAnEntryChoosesItsTools(t *testing.T) {
	only, except := peer("only", "server"), peer("except", "server")
	only.IncludeTools, only.ExcludeTools = []string{"echo", "die"}, []string{"die"}
	except.ExcludeTools = []string{"die"}
	expect(t, start(t, mcp.Options{}, only, except).names(), "only__echo", "!only__read", "except__read", "!die")
}
