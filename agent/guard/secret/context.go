package secret

import (
	"slices"
	"strings"
)

// assigned finds a random value that follows a name such as api_key, in the token at text[start:end].
func (sc *scan) assigned(start, end int) {
	text := sc.text
	if start > 0 && escapeAt(text, start-1) > 0 {
		start++
	}
	for start < end {
		stop := end
		if i := strings.IndexByte(text[start:end], '='); i >= 0 {
			stop = start + i
		}
		value := strings.TrimRight(text[start:stop], ".")
		for stop < end && text[stop] == '=' {
			stop++
		}
		called := stop == end && end < len(text) && text[end] == '('
		if len(value) >= minWord && !called && telling(text[max(start-lookBehind, 0):start], value) {
			padding := 0
			if stop == end && text[end-1] == '=' {
				padding = end - start - len(value)
			}
			sc.add("assigned-secret", start, start+len(value)+padding)
		}
		start = stop
	}
}

var (
	secretNames = []string{
		"secret", "token", "password", "passwd", "pass", "pwd", "passphrase", "credential", "credentials", "creds", "auth", "authorization", "bearer",
		"apikey", "apitoken", "apisecret", "accesskey", "accesstoken", "authtoken", "secretkey", "privatekey", "clientsecret", "pgpassword",
	}
	secretKeys = []string{
		"api", "access", "secret", "private", "auth", "license", "licence", "master", "signing", "encryption", "client", "app",
		"subscription", "account", "service", "admin",
	}
	// harmless words before "key" or "token" mark one that guards nothing.
	harmless = []string{
		"public", "pub", "publishable", "cache", "page", "next", "continuation", "idempotency", "primary", "foreign", "partition", "sort",
		"storage", "site", "gpg", "pgp", "socket", "request",
	}
)

// telling reports whether before ends with a name and a separator that make value a secret.
func telling(before, value string) bool {
	name, separator := splitSeparator(before)
	word, rest := lastWord(name)
	if word == "is" || word == "string" || word == "str" { // "my key is …", or a declaration with its type
		name, _ = splitSeparator(strings.TrimSuffix(name[:len(name)-len(word)], "&"))
		word, rest = lastWord(name)
	}
	qualifier, _ := lastWord(rest)
	if word == "base" && qualifier == "key" { // secret_key_base
		word, qualifier = "key", "secret"
	}
	quotes := strings.Count(separator, `"`) + strings.Count(separator, "'") + strings.Count(separator, "`")
	assigns := strings.ContainsAny(separator, "=:")
	if separator == "" || strings.Contains(separator, ",") && quotes < 2 || strings.Contains(separator, "::") || slices.Contains(harmless, qualifier) {
		return false
	}
	if quotes == 0 && strings.Contains(value, ".") && !strings.HasSuffix(separator, "=") && word != "bearer" {
		return false // a field, as in key: x509.sha256WithRSA
	}
	switch {
	case word == "token" && qualifier == "client" && len(value) == 36 && hexadecimal(value): // AWS's name for a request's UUID
		return false
	case slices.Contains(secretNames, word), word == "key" && slices.Contains(secretKeys, qualifier):
	case word == "key" && assigns && strings.HasSuffix(name, "_KEY"):
	case word == "basic" && !assigns && strings.Contains(strings.ToLower(name), "authorization"):
	case word == "key" && assigns:
		// Most things called a key are not secret. Hashes and test vectors are in hex, or padded base64.
		return len(value) >= 20 && len(value) <= 64 && classesOf(value)&base64Char == alphanumeric && !strings.Contains(value, ".") &&
			random(value) && entropy(value) > 4.2 && !example(value)
	default:
		return false
	}
	return random(value) && !example(value)
}

func example(value string) bool {
	value = strings.ToLower(value)
	return strings.Contains(value, "example") || strings.Contains(value, "xxxxxx") || strings.Contains(value, "abcdefghijklmnopqrstuvwxyz")
}

// splitSeparator cuts what joins a name to its value, such as `": "`, from the end of s.
func splitSeparator(s string) (name, separator string) {
	name = strings.TrimRight(s, " \t\"'`:=>,]\\")
	if wrapped := strings.TrimRight(name, "\r\n"); wrapped != name && strings.ContainsAny(s[len(name):], "\"'") {
		if wrapped = strings.TrimRight(wrapped, " "); strings.HasSuffix(wrapped, "=") || strings.HasSuffix(wrapped, ":") {
			name = strings.TrimRight(wrapped, " \"':=")
		}
	}
	return name, s[len(name):]
}

// lastWord returns the last word of a name in snake, kebab or camel case, in lower case, and what precedes it.
func lastWord(name string) (word, rest string) {
	i := len(name)
	for i > 0 && class[name[i-1]] == lower {
		i--
	}
	if i < len(name) && i > 0 && class[name[i-1]] == upper {
		i--
	} else if i == len(name) {
		for i > 0 && class[name[i-1]] == upper {
			i--
		}
	}
	if i > 0 && i < len(name) && escapeAt(name, i-1) > 0 {
		i++
	}
	word, rest = strings.ToLower(name[i:]), name[:i]
	if rest != "" && strings.IndexByte("_-. ", rest[len(rest)-1]) >= 0 {
		rest = rest[:len(rest)-1]
	}
	return word, rest
}

// passwords finds what people choose themselves, which is too short and too wordy to look random.
func (sc *scan) passwords() {
	text := sc.text
	for at := range occurrences(text, "ssw", "SSW") {
		end := span(text, at, letter)
		if word := strings.ToLower(text[max(at-2, 0):min(end, at+7)]); word != "password" && word != "passwd" {
			continue
		}
		start := len(text) - len(strings.TrimLeft(text[end:], " \t\"':=>]\\"))
		separator := text[end:start]
		opening := separator[strings.LastIndexAny(separator, "=:")+1:]
		if opening == separator || len(separator) > 40 || strings.Count(opening, `"`)+strings.Count(opening, "'") > 1 {
			continue // nothing is assigned, or an empty string is
		}
		stops, quote := " \t\r\n\"'`;&,\\", text[start-1]
		quoted := quote == '"' || quote == '\''
		if quoted {
			stops = " \t\r\n\\" + string(quote)
		}
		value := text[start:min(start+129, len(text))]
		if i := strings.IndexAny(value, stops); i >= 0 {
			value = value[:i]
		}
		if !quoted && (strings.ContainsAny(value, "()[]{}.<>") || strings.Contains(separator, "= ") && identifier(value)) {
			continue
		}
		if len(value) >= 8 && chosen(value) {
			sc.add("password", start, start+len(value))
		}
	}
}

// identifier reports whether s reads as a variable's name, such as hashed_pw2.
func identifier(s string) bool {
	return classesOf(strings.TrimRight(s, "0123456789"))&digit == 0 && span(s, 0, alphanumeric|joiner) == len(s)
}

func chosen(value string) bool {
	classes := classesOf(value)
	return len(value) <= 128 && classes&digit != 0 && classes&letter != 0 && entropy(value) > 2.5 && !standIn(value) && !strings.Contains(value, Placeholder)
}

// urlPasswords finds the password in scheme://user:password@host.
func (sc *scan) urlPasswords() {
	for at := range occurrences(sc.text, "://") {
		start := at + len("://")
		authority := sc.text[start:min(start+512, len(sc.text))]
		if i := strings.IndexAny(authority, "/ \t\r\n\"'`<>\\?,"); i >= 0 {
			authority = authority[:i]
		}
		colon, host := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
		if colon < 0 || host < colon {
			continue
		}
		if value := authority[colon+1 : host]; len(value) >= 6 && chosen(value) || random(value) {
			sc.add("url-password", start+colon+1, start+host)
		}
	}
}
