package policy_test

import (
	"fmt"
	"testing"

	"emend/agent/policy"
)

// The addresses here are only ever judged as text.
func page(url string) policy.Operation {
	return policy.Operation{Tool: "read_url", Effect: "web", Args: fmt.Appendf(nil, `{"url":%q}`, url)}
}

func TestDomains(t *testing.T) {
	p := policy.Policy{User: rules(t, "deny domain:Example.com", "deny domain:bücher.example", "ask domain:*.example.net")}
	expect(t, p, deny, page("https://example.com/a"), page(" EXAMPLE.com.:8080/?to=http://example.org"), page("http://a_b.www.example.com"),
		page("xn--bcher-kva.example"))
	expect(t, p, ask, page("docs.example.net"), page("https://%zz"))
	expect(t, p, allow, page("https://notexample.com"), page("https://example.org/example.com"), page("example.net"),
		file("web_search", "web", ""), command("command", "echo example.com"))

	p = policy.Policy{User: rules(t, "ask read_url", "domain:example.com")}
	expect(t, p, allow, page("https://example.com/a"))
	expect(t, p, ask, page("https://www.example.com"), page("https://example.com@example.org"), page("https://%zz"), command("host", "ls"))

	if got, want := fmt.Sprint((policy.Policy{}).Suggest(page("https://Example.com/a"))), "[effect:web domain:example.com read_url]"; got != want {
		t.Errorf("the suggestion is %s, want %s", got, want)
	}
	for _, line := range []string{"deny read_url(example.com)", "deny domain:example.com/a", "deny domain:example.com run_command", "deny domain:a path:b"} {
		if _, err := policy.ParseRule(line); err == nil {
			t.Errorf("%s can never match, and was accepted", line)
		}
	}
}
