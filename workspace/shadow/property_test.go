package shadow_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"emend/test/testenv"
)

// The user, the draft and commands change a few names at random, turning files into folders and back.
func TestRandomHistories(t *testing.T) {
	seeds := 12
	if testenv.Long() {
		seeds = 500
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			f := setUp(t, nil)
			// scramble changes a folder, and returns what it then holds.
			scramble := func(dir string) files {
				for range random.IntN(4) {
					rel := ""
					for range 1 + random.IntN(3) {
						rel = path.Join(rel, []string{"a", "b", "a.b"}[random.IntN(3)])
					}
					for above := path.Dir(rel); above != "."; above = path.Dir(above) {
						_ = os.Remove(filepath.Join(dir, above))
					}
					must(t, os.RemoveAll(filepath.Join(dir, rel)))
					if random.IntN(4) > 0 {
						testenv.Write(t, dir, files{rel: fmt.Sprint(random.IntN(3))})
					}
				}
				return content(t, dir)
			}
			view := files{}
			for range 25 {
				disk, draft := scramble(f.root), files{}
				if random.IntN(3) == 0 {
					view = maps.Clone(disk)
				}
				for rel := range disk {
					draft[rel] = deleted
				}
				maps.Copy(draft, view)
				maps.DeleteFunc(draft, func(rel, data string) bool { return disk[rel] == data })
				f.in(draft)
				f.holds(view)

				left := scramble(f.Dir())
				switch random.IntN(5) {
				case 0:
					f.again("one")
				case 1:
					_, err := f.Discard()
					must(t, err)
				default:
					report, changes := f.out()
					for _, c := range report.Changes {
						from := c.Path
						if c.From != "" {
							from = c.From
						}
						equal(t, "what "+from+" held before", string(c.Before), view[from])
						if delete(view, from); !c.Delete {
							view[c.Path] = string(c.After)
						}
					}
					equal(t, "the view after "+strings.Join(changes, ", "), view, left)
				}
			}
		})
	}
}
