package workspace_test

import (
	"fmt"
	"strings"
	"testing"

	"emend/workspace"
	"emend/workspace/store"
)

func BenchmarkOpen(b *testing.B) {
	f := setUp(b, nil)
	f.quit()
	for b.Loop() {
		st := must(store.Open(f.state))
		check(must(workspace.Open(f.root, st, workspace.Options{})).Close())
		check(st.Close())
	}
}

func BenchmarkRead(b *testing.B) {
	f := setUp(b, files{"src/f": numbered(200)})
	for b.Loop() {
		f.read("src/f")
	}
}

func BenchmarkEditAndAccept(b *testing.B) {
	for name, accept := range map[string]func(*fixture){
		"accept": func(f *fixture) { f.accept(all) },
		"apply":  func(f *fixture) { must(f.view.Apply(b.Context(), all, nil)) },
	} {
		b.Run(name, func(b *testing.B) {
			f := setUp(b, files{"src/f": numbered(200)})
			for n := 0; b.Loop(); n++ {
				f.rewrite("src/f", fmt.Sprintln(n)+numbered(200))
				accept(f)
			}
		})
	}
}

// spread drafts one hunk in every 50 lines.
func spread(b *testing.B, hunks int) (*fixture, string) {
	text := numbered(50 * hunks)
	f := setUp(b, files{"f": text})
	equal(b, "hunks", len(f.rewrite("f", strings.NewReplacer("25\n", "25!\n", "75\n", "75!\n").Replace(text))), hunks)
	return f, text
}

// The user has typed at both ends of the file, so that no diff can skip its middle.
func BenchmarkKeystroke(b *testing.B) {
	for _, hunks := range []int{200, 1000} {
		b.Run(fmt.Sprint(hunks, " hunks"), func(b *testing.B) {
			f, text := spread(b, hunks)
			f.open("f", text)
			typed := []string{"a\n" + text + "z\n", "ab\n" + text + "z\n"}
			for n := 0; b.Loop(); n++ {
				f.ChangeBuffer(f.abs("f"), typed[n%2])
				f.hunks()
			}
		})
	}
}

func BenchmarkAcceptAllAndUndo(b *testing.B) {
	for _, hunks := range []int{100, 1000} {
		b.Run(fmt.Sprint(hunks, " hunks"), func(b *testing.B) {
			f, _ := spread(b, hunks)
			for b.Loop() {
				f.accept(all)
				f.undo()
			}
		})
		b.Run(fmt.Sprint(hunks, " files"), func(b *testing.B) {
			f := setUp(b, nil)
			for i := range hunks {
				f.create(fmt.Sprint(i), fmt.Sprintln(i))
			}
			for b.Loop() {
				f.accept(all)
				f.undo()
			}
		})
	}
}

func BenchmarkHash(b *testing.B) {
	content := files{}
	for i := range 10000 {
		content[fmt.Sprint(i/100, "/", i)] = numbered(200)
	}
	f := setUp(b, content)
	must(f.view.Hash(b.Context()))
	b.Run("running", func(b *testing.B) {
		for b.Loop() {
			must(f.view.Hash(b.Context()))
		}
	})
	b.Run("new process", func(b *testing.B) {
		for b.Loop() {
			other := f.another()
			must(other.view.Hash(b.Context()))
			other.quit()
		}
	})
}
