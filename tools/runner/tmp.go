package runner

import (
	"strings"

	"emend/workspace/text"
)

// TmpClosed is the cause, and the next step, where a sandbox has no /tmp of its own to give.
const TmpClosed = "this sandbox closes /tmp, which holds other programs' files: have the code use $TMPDIR, " +
	"or use a sandbox with a /tmp of its own, which is bubblewrap on Linux or `--sandbox docker`"

var (
	// denial matches how the C library, the common runtimes and SQLite say that a file was refused.
	denial = text.Pattern(`(?i)permission ?denied|operation not permitted|\b(EACCES|EPERM|AccessDenied(Exception)?|SQLITE_CANTOPEN)\b|` +
		`Access to the path .* is denied|unable to open database file`)
	// inTmp matches a path in /tmp, and has its first name there.
	inTmp = text.Pattern(`(?:^|[^\w./~$})-]|///?)(?:/private|/var)?/tmp(?:/([^\s/'"]*)|[^\w.-]|$)`)
)

// SaysDenied reports whether a program's words say that it was refused a file.
func SaysDenied(words string) bool { return denial().MatchString(words) }

// NamesTmp reports whether a text has a path in /tmp, other than the project's or the commands' own temporary folder.
func NamesTmp(words, root string) bool {
	for _, match := range inTmp().FindAllStringSubmatch(strings.ReplaceAll(words, root, "."), -1) {
		if !strings.HasPrefix(match[1], "emend-") {
			return true
		}
	}
	return false
}

// RefusedTmp reports whether a line of a command's output says that it was refused a path in /tmp.
func RefusedTmp(output, root string) bool {
	for line := range strings.Lines(output) {
		if strings.Contains(line, "/tmp") && SaysDenied(line) && NamesTmp(line, root) {
			return true
		}
	}
	return false
}

// tmpNote says what to do about a command that was refused /tmp, or is "".
func (e *environment) tmpNote(output string) string {
	if !e.backend.Info().ClosesTmp() || !RefusedTmp(output, e.root) {
		return ""
	}
	return "It was refused because " + TmpClosed + "."
}
