package stress_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"emend/test/harness"
)

// BenchmarkScale times whole commands on a usual tree and on one ten times its size, and reports the ratio.
func BenchmarkScale(b *testing.B) {
	usual := map[string]time.Duration{}
	for _, size := range []int{10_000, 100_000} {
		tree := files{}
		for i := range size {
			tree[fmt.Sprintf("d%d/e%d/f%d.txt", i/1000, i/50, i)] = strings.Repeat("an ordinary line of text\n", 20) + fmt.Sprintf("file %d.\n", i)
		}
		p := harness.New(b, tree)
		_ = exec.Command("sync").Run() // or the first runs' flushes wait for the whole new tree
		turn := func(steps ...any) []string {
			return []string{"run", "--no-verify", "--script", p.Script(append(steps, "Done.")...), "do it"}
		}
		for _, work := range []struct {
			name string
			args []string
		}{
			{"answer", turn()},
			{"search", turn(harness.Call("search_code", harness.Args{"pattern": "file 9999."}))},
			{"command", turn(harness.Shell("true"))},
			{"hash", []string{"report"}},
		} {
			b.Run(fmt.Sprint(size, " files/", work.name), func(b *testing.B) {
				p.Run(work.args...).Want(0) // builds the shadow and the stat cache
				for b.Loop() {
					p.Run(work.args...).Want(0)
				}
				if each := b.Elapsed() / time.Duration(b.N); size == 10_000 {
					usual[work.name] = each
				} else if usual[work.name] > 0 {
					b.ReportMetric(float64(each)/float64(usual[work.name]), "×usual")
				}
			})
		}
	}
}
