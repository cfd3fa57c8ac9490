package verify

import (
	"maps"
	"path"
	"slices"
	"strings"

	"emend/agent/verify/internal/kind"
	"emend/agent/verify/internal/output"
)

var (
	// definition captures the name of a function, method or type, or of a variable at the top of a file.
	definition = pattern(`^\s*(?:(?:export|default|pub(?:\(\w+\))?|async|static)\s+)*(?:func(?: \(.*?\))?|def|fn|function\*?|class|type|struct|enum|trait|interface) +(\w+)` +
		`|^(?:export |pub )?(?:const|let|var|static) (\w+)|^(?:(?:module\.)?exports\.)?(\w+) *(?::[^=]+)?=[^=]|^\s+(?:(?:async|static|public|private) )*(\w+)\(.*\)[^;=]*\{$`)
	identifier = pattern(`\w+`)
	group      = pattern(`(?ms)^(?:const|var|type) \($.*?^\)`)
	member     = pattern(`(?m)^\t(\w)`)
)

// ungrouped writes each member of Go's grouped declarations as a definition of its own, on the same line.
func ungrouped(source string) string {
	return group().ReplaceAllStringFunc(source, func(members string) string { return member().ReplaceAllString(members, "var $1") })
}

func definedBy(line string) string {
	m := definition().FindStringSubmatch(strings.TrimRight(line, "\n"))
	if m == nil || slices.Contains([]string{"if", "for", "while", "switch", "catch"}, m[4]) {
		return ""
	}
	return strings.Join(m[1:], "")
}

// editedNames returns what the change defines or alters, outside its tests.
func (c change) editedNames() map[string]bool {
	edited := map[string]bool{}
	for _, rel := range c.files {
		if kind.Test(rel) || !isSource(rel) {
			continue
		}
		before, _ := kind.InlineTests(rel, c.before.Text(rel))
		after, _ := kind.InlineTests(rel, c.after.Text(rel))
		before, after = ungrouped(before), ungrouped(after)
		lines := strings.Split(before, "\n")
		for _, h := range hunksBetween(rel, before, after, false) {
			changed := slices.Concat(h.Old, h.New)
			for _, line := range changed {
				edited[definedBy(line)] = true
			}
			// An indented line belongs to the nearest definition above it.
			indented := slices.ContainsFunc(changed, func(line string) bool { return line[0] == ' ' || line[0] == '\t' })
			for i := h.Line - 2; indented && i >= 0; i-- {
				if name := definedBy(lines[i]); name != "" {
					edited[name] = true
					break
				}
			}
		}
	}
	delete(edited, "")
	return edited
}

// A reach maps each name whose behaviour a change may alter to the edited name that it leads to.
type reach map[string]string

// reach follows uses of the edited names through the folders of the change and of the failures. A caller is most
// often there, and the whole project would cost too much to read.
func (c change) reach(failures []output.Failure) reach {
	folders := map[string]bool{}
	for _, rel := range c.files {
		folders[path.Dir(rel)] = true
	}
	for _, f := range failures {
		folders[path.Dir(f.Path)] = true
	}
	users := map[string][]string{}
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		for _, name := range c.after.List(dir) {
			if rel := path.Join(dir, name); isSource(rel) {
				noteUsers(users, ungrouped(c.after.Text(rel)))
			}
		}
	}
	r, queue := reach{}, slices.Sorted(maps.Keys(c.editedNames()))
	for _, name := range queue {
		r[name] = name
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, user := range users[queue[0]] {
			if r[user] == "" {
				r[user], queue = r[queue[0]], append(queue, user)
			}
		}
	}
	return r
}

// noteUsers adds to users, for each word in source, the definitions that hold it: a method, and its class as well.
func noteUsers(users map[string][]string, source string) {
	var outer, inner string
	for line := range strings.Lines(source) {
		name := definedBy(line)
		// A closing bracket may end a long signature, and a blank line or a comment may be inside a body.
		if !strings.ContainsAny(line[:1], " \t\n)#/") {
			outer, inner = name, ""
		} else if name != "" {
			inner = name
		}
		for _, word := range identifier().FindAllString(line, -1) {
			for _, user := range []string{outer, inner} {
				if known := users[word]; user != "" && !slices.Contains(known[max(0, len(known)-2):], user) {
					users[word] = append(known, user)
				}
			}
		}
	}
}

// usedBy says which of the names source uses first, and why that counts, or returns "".
func (r reach) usedBy(source string) string {
	for _, word := range identifier().FindAllString(source, -1) {
		if edited := r[word]; edited == word {
			return word + ", which the change edits"
		} else if edited != "" {
			return word + ", and through it " + edited + ", which the change edits"
		}
	}
	return ""
}
