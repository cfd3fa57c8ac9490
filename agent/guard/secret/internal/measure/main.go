// Command measure scans the text files under each folder given, and prints every finding and then the totals.
// On code that holds no live credential, every finding changes what a model would read for nothing.
package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"emend/agent/guard/secret"
	"emend/workspace/text"
)

func main() {
	for _, root := range os.Args[1:] {
		if err := measure(root); err != nil {
			log.Fatal(err)
		}
	}
}

func measure(root string) error {
	scanner := secret.New()
	var files, size, lines, flagged int
	var spent time.Duration
	byRule := map[string]int{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil || bytes.IndexByte(data, 0) >= 0 {
			return err
		}
		content := string(data)
		start := time.Now()
		findings := scanner.Find(path, content)
		spent += time.Since(start)
		files, size, lines, flagged = files+1, size+len(data), lines+strings.Count(content, "\n"), flagged+min(len(findings), 1)
		for _, f := range findings {
			byRule[f.Rule]++
			before := content[max(f.Start-40, 0):f.Start]
			fmt.Printf("%s\t%s\t%q\t%q\n", f.Rule, strings.TrimPrefix(path, root), before, text.Clip(content[f.Start:f.End], 48))
		}
		return nil
	})
	fmt.Fprintf(os.Stderr, "%s: %d of %d files flagged; %d lines, %d MB, %.0f MB/s; %v\n", root, flagged, files, lines, size/1e6, float64(size)/1e6/spent.Seconds(), byRule)
	return err
}
