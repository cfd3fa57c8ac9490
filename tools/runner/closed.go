package runner

import (
	"slices"
	"strings"

	"emend/sandbox"
	"emend/workspace/shadow"
	"emend/workspace/text"
)

var (
	// denial matches how the C library, the common runtimes and SQLite say that a file was refused.
	denial = text.Pattern(`(?i)permission ?denied|operation not permitted|\b(EACCES|EPERM|AccessDenied(Exception)?|SQLITE_CANTOPEN)\b|` +
		`Access to the path .* is denied|unable to open database file`)
	// inTmp matches a path in /tmp, and has its first name there.
	inTmp = text.Pattern(`(?:^|[^\w./~$})-]|///?)(?:/private|/var)?/tmp(?:/([^\s/'"]*)|[^\w.-]|$)`)
)

// SaysDenied reports whether a program's words say that it was refused a file.
func SaysDenied(words string) bool { return denial().MatchString(words) }

// A Closed is a place that tests use outside a sandbox, and in most. One that mounts nothing has to refuse it.
type Closed struct {
	// Why is the cause and the next step. A command's recorded output ends with it, if that shows the refusal.
	Why string
	// NamedIn reports whether a text has a path there.
	NamedIn func(words string) bool
}

// ClosedPlaces returns those of a sandbox, for the project at root.
func ClosedPlaces(info sandbox.Info, root string) []Closed {
	if !info.Confined || info.Can.Mount {
		return nil
	}
	const other = "or use a sandbox that can mount, which is bubblewrap on Linux or `--sandbox docker`"
	return []Closed{{
		"this sandbox closes /tmp, which holds other programs' files: have the code use $TMPDIR, " + other,
		func(words string) bool {
			return slices.ContainsFunc(inTmp().FindAllStringSubmatch(strings.ReplaceAll(words, root, "."), -1), func(match []string) bool {
				return !strings.HasPrefix(match[1], "emend-") // the commands' own
			})
		},
	}, {
		"this sandbox runs a copy of the project, and closes the real folder: have the code use a relative path, " + other,
		func(words string) bool { return shadow.Move{From: root, To: "\x00"}.Forth(words) != words },
	}}
}

// closedNote says what to do about a command that was refused a closed place, or is "".
func (e *environment) closedNote(o *output) (note string) {
	places := ClosedPlaces(e.backend.Info(), e.root)
	if places == nil {
		return ""
	}
	// The text that others get has the real folder's path in place of the shadow's.
	lines := strings.Split(strings.ReplaceAll(string(o.head)+string(o.tail), e.Move().To, "."), "\n")
	for _, place := range places {
		if slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, "/") && SaysDenied(line) && place.NamedIn(line) }) {
			note = text.Lines(note, "It was refused because "+place.Why+".")
		}
	}
	return note
}
