package secret

import "strings"

const (
	pemBegin = "-----BEGIN"
	pemEnd   = "-----END"
	pemLine  = 40 // the shortest full line of a key
)

// privateKeys finds the body of a PEM private key, line by line. Line numbers, quotes and diff marks between the
// lines stay, code that only mentions the markers is left alone, and a key cut off at either end is still found.
func (sc *scan) privateKeys() {
	for at := range occurrences(sc.text, "PRIVATE KEY") {
		rest := strings.TrimPrefix(sc.text[at+len("PRIVATE KEY"):], " BLOCK")
		if !strings.HasPrefix(rest, "-----") {
			continue
		}
		from := max(at-40, 0)
		begin, end := strings.LastIndex(sc.text[from:at], pemBegin), strings.LastIndex(sc.text[from:at], pemEnd)
		if begin > end {
			sc.keyAfter(len(sc.text) - len(rest))
		} else if end >= 0 {
			sc.keyBefore(from + end)
		}
	}
}

func (sc *scan) keyAfter(at int) {
	text := sc.text
	limit, started := at+250, false // headers such as DEK-Info may come first
	for at < min(limit, len(text)) && !strings.HasPrefix(text[at:], pemEnd) && !strings.HasPrefix(text[at:], pemBegin) {
		if n := escapeAt(text, at); n > 0 || class[text[at]]&base64Char == 0 {
			at += max(n, 1)
			continue
		}
		end := span(text, at, base64Char)
		for end < len(text) && text[end] == '=' {
			end++
		}
		switch line := text[at:end]; {
		case len(line) >= pemLine && classesOf(line)&upper != 0:
			sc.add("private-key", at, end)
			limit, started = end+40, true
		case started && lastKeyLine(line, text[end:]):
			sc.add("private-key", at, end)
			return
		}
		at = end
	}
}

func lastKeyLine(line, rest string) bool {
	return (len(line)%4 == 0 || line[0] == '+' && len(line)%4 == 1) && classesOf(line)&letter != 0 &&
		(rest == "" || strings.IndexByte("\r\n\\\"'`- ", rest[0]) >= 0)
}

func (sc *scan) keyBefore(marker int) {
	text := sc.text
	floor := max(marker-maxSecret, 0)
	var short *Finding
	for end := strings.LastIndexByte(text[floor:marker], '\n') + floor; end > floor; {
		lineStart := strings.LastIndexByte(text[floor:end], '\n') + 1 + floor
		stop := lineStart + len(strings.TrimRight(text[lineStart:end], "\r"))
		start := stop
		for start > lineStart && (class[text[start-1]]&base64Char != 0 || text[start-1] == '=') {
			start--
		}
		switch {
		case stop-start >= pemLine:
			sc.add("private-key", start, stop)
			if short != nil && short.End > short.Start {
				sc.found = append(sc.found, *short)
			}
			short = &Finding{}
		case short == nil && start < stop: // the last line counts once a full one precedes it
			short = &Finding{"private-key", start, stop}
		default:
			return
		}
		end = lineStart - 1
	}
}
