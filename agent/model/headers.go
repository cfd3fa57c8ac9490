package model

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"emend/workspace/text"
)

// Distinct is the length from which a secret does not turn up in other text by chance.
const Distinct = 8

// HeaderSecrets returns what is secret in the value of a user's header: all of it, and what follows a scheme.
func HeaderSecrets(value string) []string {
	return []string{value, value[strings.LastIndexByte(value, ' ')+1:]}
}

var (
	// commonplace values are in most messages, with no bearing on the header.
	commonplace = text.Pattern(`(?i)^(.{1,2}|\d{3}|true|false|yes|off|null|none)$`)
	endsWord    = text.Pattern(`[A-Za-z0-9]$`)
	endsEscape  = text.Pattern(`(\\[nrt]|\\u[0-9a-fA-F]{4}|%[0-9a-fA-F]{2})$`)
	startsWord  = text.Pattern(`^[A-Za-z0-9]`)
	endsQuote   = text.Pattern("[\"'`]$")
	startsQuote = text.Pattern("^\\\\?[\"'`]")
)

// WithoutHeaders takes the values of a request's headers out of what a service said to it. A short one goes only where
// it is a word of its own, and a commonplace one, such as 1 or true, only in quotes or after its header's name.
func WithoutHeaders(said string, header http.Header) string {
	type secret struct{ name, value string }
	var secrets []secret
	for name, values := range header {
		for _, whole := range values {
			escaped, _ := json.Marshal(whole) // as it is within a raw reply
			for _, value := range slices.Concat(HeaderSecrets(whole), HeaderSecrets(string(escaped[1:len(escaped)-1]))) {
				if value != "" && strings.Contains(said, value) {
					secrets = append(secrets, secret{name, value})
				}
			}
		}
	}
	slices.SortFunc(secrets, func(a, b secret) int { return len(b.value) - len(a.value) }) // one may hold another
	for _, s := range secrets {
		said = withoutValue(said, s.name, s.value)
	}
	return said
}

func withoutValue(said, name, value string) string {
	const placeholder = "[REDACTED]"
	if len(value) >= Distinct {
		return strings.ReplaceAll(said, value, placeholder)
	}
	endsName := regexp.MustCompile(`(?i)` + strings.ReplaceAll(regexp.QuoteMeta(name), "-", "[-_]") + `(\W{1,4}(header|value|is|was|of))*\W{1,8}$`)
	common := commonplace().MatchString(value)
	var kept strings.Builder
	at := 0
	for piece := range strings.SplitSeq(said, value) {
		kept.WriteString(piece)
		if at += len(piece); at == len(said) {
			break
		}
		before, after := said[max(at-len(name)-40, 0):at], said[at+len(value):]
		alone := (!endsWord().MatchString(before) || endsEscape().MatchString(before)) && !startsWord().MatchString(after)
		quoted := endsQuote().MatchString(before) && startsQuote().MatchString(after)
		if key := quoted && strings.HasPrefix(after, `":`); alone && !key && (!common || quoted || endsName.MatchString(before)) {
			kept.WriteString(placeholder)
		} else {
			kept.WriteString(value)
		}
		at += len(value)
	}
	return kept.String()
}
