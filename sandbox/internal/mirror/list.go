package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	maxListing = 256 << 20
	// maxApart bounds the folders that find is told to pass over. The rest are listed, and then ignored.
	maxApart = 200
)

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// list returns what is on the far side, without sums, and without what stays.
func (m *Mirror) list(ctx context.Context) (map[string]*entry, error) {
	// Caches of Python's come last, since there may be any number of them, and each is small.
	passed := slices.DeleteFunc(slices.Sorted(maps.Keys(m.apart)), func(rel string) bool { return !m.apart[rel] || !m.stays(rel, true) })
	slices.SortStableFunc(passed, func(a, b string) int { return strings.Count(a, "__pycache__") - strings.Count(b, "__pycache__") })
	// No path holds two slashes, so they end each record.
	const describe = ` -exec stat -c '%f %s %Y %Z %i %n//' {} +`
	line := "cd" + Quote(m.far) + ` && date +%s && find . \(`
	for _, rel := range passed[:min(len(passed), maxApart)] {
		line += " -path" + Quote("./"+globEscaper.Replace(rel)) + " -prune -o"
	}
	// A folder that cannot be read must not pass for an empty one.
	line += ` -type d ! -perm -700 -exec chmod u+rwx {} \; -o -type f ! -perm -400 -exec chmod u+r {} \; -o -name '*' \)` + describe
	// It fails when a file goes just as it is found, too.
	for range 8 {
		var listing strings.Builder
		if ok, err := m.shell.Ask(ctx, line, &listing, maxListing); err != nil {
			return nil, err
		} else if ok {
			return m.parse(listing.String())
		}
	}
	return nil, errors.New("the files cannot be listed: the image needs find and stat, and no process may keep deleting them")
}

func (m *Mirror) parse(listing string) (map[string]*entry, error) {
	first, records, _ := strings.Cut(listing, "\n")
	began, err := strconv.ParseInt(first, 10, 64)
	if err != nil || !strings.HasSuffix(records, "//\n") {
		return nil, errors.New("the list of files is garbled")
	}
	m.latest, m.apart = max(m.latest, began), map[string]bool{}
	found := map[string]*entry{".": {content: content{mode: fs.ModeDir}}}
	for record := range strings.SplitSeq(strings.TrimSuffix(records, "//\n"), "//\n") {
		if strings.HasSuffix(record, " .") && strings.Count(record, " ") == 5 {
			continue
		}
		stamp, rel, _ := strings.Cut(record, " ./")
		var raw, changed int64
		e := &entry{far: stamp}
		if _, err := fmt.Sscanf(stamp, "%x %d %d %d", &raw, &e.size, &e.modified, &changed); err != nil || !filepath.IsLocal(rel) || rel == "." || path.Clean(rel) != rel {
			return nil, fmt.Errorf("the list of files holds %.200q", record)
		}
		if changed >= began-1 {
			e.far = ""
		}
		switch raw &^ 0o7777 {
		case 0o100000:
			e.mode = fs.FileMode(raw).Perm() | 0o400
		case 0o120000:
			e.mode = fs.ModeSymlink
		case 0o040000:
			e.mode, e.size = fs.ModeDir, 0
		default:
			continue
		}
		switch parent := found[path.Dir(rel)]; {
		case parent == nil || !parent.mode.IsDir():
		case !m.stays(rel, e.mode.IsDir()):
			found[rel] = e
		default:
			m.apart[rel] = e.mode.IsDir()
		}
	}
	delete(found, ".")
	return found, nil
}

// Look brings Apart up to date, as a Pull does.
func (m *Mirror) Look(ctx context.Context) error {
	_, err := m.list(ctx)
	return err
}

// Apart returns what has been made on the far side and stays there, and whether each is a folder.
func (m *Mirror) Apart() map[string]bool { return maps.Clone(m.apart) }
