// Eval has the configured model do small tasks, with verification on and off, and grades each by hidden tests.
//
//	go run ./test/eval -emend bin/emend [-tasks 'go-*'] [-- flags for emend run]
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

func main() {
	emend := flag.String("emend", "bin/emend", "the binary")
	pattern := flag.String("tasks", "*", "a glob over the tasks' names")
	limit := flag.Duration("for", time.Hour, "start no task after this long")
	flag.Parse()
	if err := start(*emend, *pattern, *limit); err != nil {
		fmt.Fprintln(os.Stderr, "eval:", err)
		os.Exit(1)
	}
}

func start(emend, pattern string, limit time.Duration) error {
	tasks, err := loadTasks(pattern)
	if err != nil {
		return err
	}
	if emend, err = filepath.Abs(emend); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "emend-eval-")
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "The projects and their transcripts are kept in", dir)
	return evaluate(os.Stdout, bench{emend, os.Environ(), flag.Args()}, tasks, dir, time.Now().Add(limit))
}

type tally struct {
	tried, solved, falseSuccesses, falsePasses, tokens int
	took                                               time.Duration
}

func (t *tally) add(a attempt) {
	count := map[bool]int{true: 1}
	t.tried++
	t.solved += count[a.solved]
	t.falseSuccesses += count[a.falseSuccess()]
	t.falsePasses += count[a.falsePass()]
	t.tokens += a.Usage.Input + a.Usage.Output
	t.took += time.Duration(a.Millis) * time.Millisecond
}

// evaluate prints a row for each attempt as it ends, and then the totals, as Markdown.
func evaluate(out io.Writer, b bench, tasks []task, dir string, deadline time.Time) error {
	modes := []string{"on", "off"}
	tallies := make([]tally, len(modes))
	fmt.Fprint(out, "| Task | Verification | Solved | Exit code | Steps | Tokens | Seconds |\n|---|---|---|---|---|---|---|\n")
	for _, t := range tasks {
		if time.Now().After(deadline) {
			break
		}
		for i, mode := range modes {
			a, err := b.try(t, filepath.Join(dir, t.name+"-"+mode), mode == "on")
			if err != nil {
				return err
			}
			if a.Steps == 0 && a.Error != "" && tallies[0].tried == 0 {
				return fmt.Errorf("the model could not be called: %s", a.Error)
			}
			tallies[i].add(a)
			fmt.Fprintf(out, "| %s | %s | %t | %d | %d | %d | %.1f |\n", t.name, mode, a.solved, a.ExitCode, a.Steps, a.Usage.Input+a.Usage.Output, float64(a.Millis)/1000)
		}
	}
	fmt.Fprint(out, "\n| Verification | Solved | Exit code 0, unsolved | Verdict passed, unsolved | Tokens | Seconds |\n|---|---|---|---|---|---|\n")
	for i, t := range tallies {
		fmt.Fprintf(out, "| %s | %d of %d | %d | %d | %d | %.0f |\n", modes[i], t.solved, t.tried, t.falseSuccesses, t.falsePasses, t.tokens, t.took.Seconds())
	}
	return nil
}
