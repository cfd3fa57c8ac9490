package disk_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"emend/test/testenv"
	"emend/workspace/draft"
	"emend/workspace/internal/disk"
)

func TestRollBackTellsATornWriteFromAnEdit(t *testing.T) {
	short, long := strings.Repeat("s", 5000), strings.Repeat("L", 13000)
	for name, c := range map[string]struct {
		before, after, found string
		restored             bool
	}{
		"cut while overwriting":  {short, long, long[:4096] + short[4096:], true},
		"cut while growing":      {short, long, long[:8192], true},
		"not yet truncated":      {long, short, short + long[5000:], true},
		"cut while rolling back": {short, long, short[:4096] + long[4096:], true},
		"edited to a mixture":    {"a\nb\n", "A\nB\n", "A\nb\n", false},
		"shortened":              {short, long, short[:4096], false},
		"emptied":                {short, long, "", false},
	} {
		root := t.TempDir()
		testenv.Write(t, root, map[string]string{"f": c.found})
		file := func(data string) draft.File { return draft.File{Content: draft.NewContent(data), Mode: 0o644} }
		batch := disk.Batch{Root: root, Steps: []disk.Step{{Path: "f", Before: file(c.before), After: file(c.after), Temp: "temp", InPlace: true}}}
		foreign, err := batch.RollBack()
		want, wantForeign := c.found, []string{"f"}
		if c.restored {
			want, wantForeign = c.before, nil
		}
		if got := testenv.Read(t, root, "f"); err != nil || got != want || !slices.Equal(foreign, wantForeign) {
			t.Errorf("%s: %d bytes starting %.5q, foreign %v, %v", name, len(got), got, foreign, err)
		}
	}
}

// Where the file system ignores case, each half of this move finds a file at the other's path too.
func TestARenameOfCaseAloneIsRolledBack(t *testing.T) {
	for _, found := range []string{"a", "temp", "A"} {
		root := t.TempDir()
		testenv.Write(t, root, map[string]string{found: "text"})
		file := disk.Read(filepath.Join(root, found), disk.Entry{}).File
		batch := disk.Batch{Root: root, Steps: []disk.Step{{Path: "a", Before: file, Twin: "A", Temp: "unused"}, {Path: "A", After: file, Twin: "a", Temp: "temp"}}}
		if done := batch.Done(); done != (found == "A") {
			t.Errorf("with %s on disk, done is %v", found, done)
		}
		foreign, err := batch.RollBack()
		if entries, _ := os.ReadDir(root); err != nil || foreign != nil || len(entries) != 1 || entries[0].Name() != "a" || testenv.Read(t, root, "a") != "text" {
			t.Errorf("with %s on disk, it left %v, foreign %v, %v", found, entries, foreign, err)
		}
	}
}
