package shadow_test

import (
	"fmt"
	"io/fs"
	"slices"
	"testing"
	"time"

	"github.com/charlievieth/fastwalk"
)

// BenchmarkSync reports what a sync in and out of 10,000 files costs, in parallel walks that stat every file.
func BenchmarkSync(b *testing.B) {
	tree := files{".gitignore": "*.log\n"}
	for i := range 10_000 {
		tree[fmt.Sprintf("d%d/e%d/f%d.go", i/500, i/10, i)] = "package p\n"
	}
	f := setUp(b, tree)
	began := time.Now()
	f.in(nil)
	built := time.Since(began)
	f.out()
	for _, edits := range []bool{false, true} {
		b.Run(fmt.Sprint("edits=", edits), func(b *testing.B) {
			var ratios []float64
			for i := 0; b.Loop(); i++ {
				b.StopTimer()
				began := time.Now()
				must(b, fastwalk.Walk(nil, f.root, func(_ string, entry fs.DirEntry, _ error) error {
					_, err := entry.Info()
					return err
				}))
				pass, draft := time.Since(began), files{}
				if edits {
					draft["d0/e0/f0.go"] = fmt.Sprint(i)
				}
				b.StartTimer()
				began = time.Now()
				f.in(draft)
				f.out()
				ratios = append(ratios, float64(time.Since(began))/float64(pass))
			}
			slices.Sort(ratios)
			b.ReportMetric(ratios[len(ratios)/2], "stat-passes")
			b.ReportMetric(built.Seconds(), "s/first-build")
		})
	}
}
