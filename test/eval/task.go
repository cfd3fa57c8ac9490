package main

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"

	"emend/test/harness"
)

// Each archive opens with the prompt. Its files lie under project/, which the agent gets, hidden/, which judges the
// result, and solution/, which shows that the task can be done.
//
//go:embed testdata/*.txtar
var archives embed.FS

// graders run the hidden tests, by the first word of a task's name.
var graders = map[string]string{
	"go": "go test -run '^TestHidden$' .",
	"py": "python3 -m unittest hidden_check",
	"ts": "node node_modules/typescript/bin/tsc && node hidden.mjs",
}

type task struct {
	name, language string
	*txtar.Archive
}

func loadTasks(pattern string) ([]task, error) {
	names, err := fs.Glob(archives, "testdata/"+pattern+".txtar")
	if len(names) == 0 {
		return nil, errors.Join(err, fmt.Errorf("no task matches %q; try go-*, py-* or ts-*", pattern))
	}
	var tasks []task
	rank, counts := map[string]int{}, map[string]int{}
	for _, name := range names {
		data, err := archives.ReadFile(name)
		if err != nil {
			return nil, err
		}
		name = strings.TrimSuffix(path.Base(name), ".txtar")
		language, _, _ := strings.Cut(name, "-")
		tasks = append(tasks, task{name, language, txtar.Parse(data)})
		rank[name] = counts[language]
		counts[language]++
	}
	// The languages take turns, so that a run which is out of time has still met each.
	slices.SortStableFunc(tasks, func(a, b task) int { return rank[a.name] - rank[b.name] })
	return tasks, nil
}

// lay writes one part of the task over dir.
func (t task) lay(part, dir string) error {
	for _, f := range t.Files {
		if rel, ok := strings.CutPrefix(f.Name, part+"/"); ok {
			file := filepath.Join(dir, rel)
			if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, f.Data, 0o644)); err != nil {
				return err
			}
		}
	}
	if part != "project" || t.language != "ts" {
		return nil
	}
	return os.CopyFS(filepath.Join(dir, "node_modules", "typescript"), os.DirFS(compiler()))
}

// compiler is the TypeScript that the extension is built with.
func compiler() string {
	return filepath.Join(harness.Checkout(), "editors", "vscode", "node_modules", "typescript")
}
