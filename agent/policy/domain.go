package policy

import (
	"encoding/json"
	"net/url"
	"strings"

	"golang.org/x/net/idna"
)

// domainIs reports whether the operation reads a page on the rule's host. An ask or deny rule also covers the hosts
// below it.
func (m matcher) domainIs(r Rule) bool {
	if m.op.Tool != pageTool {
		return false
	}
	name, domain := host(m.op), canonicalHost(r.Domain)
	if r.Action == Allow {
		return name != "" && wildcard(domain, name)
	}
	return name == "" || wildcard(domain, name) || wildcard("*."+domain, name)
}

// host returns the host of a call's URL, which may lack its scheme, or "" if that is in doubt.
func host(op Operation) string {
	var args struct{ URL string }
	if json.Unmarshal(op.Args, &args) != nil {
		return ""
	}
	raw := strings.TrimSpace(args.URL)
	if scheme, _, found := strings.Cut(raw, "://"); !found || strings.ContainsAny(scheme, "/?#") {
		raw = "https://" + raw
	}
	u, err := url.Parse(raw)
	if err != nil {
		return ""
	}
	return canonicalHost(u.Hostname())
}

// canonicalHost spells a name as DNS is asked for it.
func canonicalHost(name string) string {
	ascii, _ := idna.Lookup.ToASCII(name) // it maps all that it can, also around a * or an _
	return strings.TrimSuffix(strings.ToLower(ascii), ".")
}
