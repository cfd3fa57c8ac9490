package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"emend/test/harness"
	"emend/test/testenv"
)

func setUp(t *testing.T) (*harness.Project, bench) {
	for _, tool := range []string{"bwrap", "python3", "node"} {
		testenv.Tool(t, tool)
	}
	p := harness.Untrusted(t, nil)
	return p, bench{emend: harness.Binary(t), env: p.Env}
}

func TestEveryTaskFailsAsGivenAndPassesWithItsSolution(t *testing.T) {
	tasks, err := loadTasks("*")
	if err != nil || len(tasks) != 12 {
		t.Fatalf("%d tasks: %v", len(tasks), err)
	}
	for _, task := range tasks {
		t.Run(task.name, func(t *testing.T) {
			t.Parallel()
			if _, err := os.Stat(compiler()); err != nil && task.language == "ts" {
				testenv.Missing(t, "TypeScript is not installed")
			}
			p, b := setUp(t)
			for _, part := range []string{"project", "solution"} {
				if err := task.lay(part, p.Dir); err != nil {
					t.Fatal(err)
				}
				if solved, err := b.grade(task, p.Dir); err != nil || solved != (part == "solution") {
					t.Errorf("with the %s: solved is %t, %v", part, solved, err)
				}
			}
		})
	}
}

func TestAWrongFixIsAFalseSuccessUnlessVerificationCatchesIt(t *testing.T) {
	p, b := setUp(t)
	submit := harness.Call("submit_checks", harness.Args{
		"coverage": []string{"shares"}, "test_files": []string{"test_bill.py"}, "checks": []harness.Args{{"name": "unit", "command": "python3 -m unittest"}},
	})
	b.flags = []string{"--script", p.Script(harness.Edit("bill.py", "round(cents / people)", "cents"), "All tests pass.", submit, submit, submit)}
	tasks, err := loadTasks("py-bill")
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := evaluate(&out, b, tasks, p.Dir, time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	for _, row := range []string{"| py-bill | on | false | 4 |", "| on | 0 of 1 | 0 | 0 |", "| off | 0 of 1 | 1 | 0 |"} {
		if !strings.Contains(out.String(), row) {
			t.Errorf("no row %q in\n%s", row, &out)
		}
	}
}
