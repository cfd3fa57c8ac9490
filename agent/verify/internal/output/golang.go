package output

import (
	"encoding/json"
	"slices"
	"strings"
)

var (
	goPackage = pattern(`^(ok  |FAIL|\?   )\t(\S+)(.*)$`)
	goTestEnd = pattern(`^\s*--- (FAIL|PASS|SKIP): (\S+)`)
	goTestRun = pattern(`^=== (?:RUN|CONT|NAME)\s+(\S+)`)
	goLog     = pattern(`^ +(\S.*?\.go):(\d+): ?(.*)$`)
	goFrame   = pattern(`^\t(.+\.go):(\d+)`)
)

// unwrapGoJSON turns the events of `go test -json` back into each package's plain output.
func unwrapGoJSON(lines []string) []string {
	var plain []string
	held := map[string][]string{}
	for _, line := range lines {
		var event struct{ Action, Package, Test, Output string }
		if !strings.HasPrefix(line, `{"`) || json.Unmarshal([]byte(line), &event) != nil || event.Action == "" {
			plain = append(plain, line)
			continue
		}
		if event.Output != "" {
			held[event.Package] = append(held[event.Package], strings.TrimSuffix(event.Output, "\n"))
		}
		if event.Test == "" {
			plain = append(plain, held[event.Package]...)
			delete(held, event.Package)
		}
	}
	return plain
}

func (p *parser) goTest() {
	start := 0
	for i, line := range p.lines {
		if m := goPackage().FindStringSubmatch(line); m != nil {
			p.goPackage(strings.TrimSpace(m[1]), m[2], m[3], p.lines[start:i])
			start = i + 1
		}
	}
}

func (p *parser) goPackage(status, pkg, note string, lines []string) {
	p.Runner = true
	var failed []string
	ended := map[string]int{}
	logs, said := map[string]*Failure{}, map[string][]string{}
	current, finished, panicked := "", false, false
	for i, line := range lines {
		if m := goTestRun().FindStringSubmatch(line); m != nil {
			current = m[1]
		} else if m := goTestEnd().FindStringSubmatch(line); m != nil {
			current = m[2]
			ended[m[1]]++
			if m[1] == "FAIL" {
				failed = append(failed, current)
			}
		} else if m := goLog().FindStringSubmatch(line); m != nil && !panicked {
			// The last thing that a test logs is the likeliest to be its complaint.
			logs[current] = &Failure{Message: firstText(append([]string{m[3]}, lines[i+1:min(i+3, len(lines))]...))}
			p.locateInPackage(logs[current], pkg, m[1], m[2])
		} else if strings.HasPrefix(line, "panic: ") && !panicked {
			panicked, logs[current] = true, &Failure{Message: line}
		} else if m := goFrame().FindStringSubmatch(line); m != nil && panicked && logs[current] != nil && logs[current].Path == "" {
			p.locate(logs[current], m[1], m[2], "")
		}
		if strings.HasPrefix(line, "    ") && !goTestEnd().MatchString(line) {
			said[current] = append(said[current], gist(line))
		}
		finished = finished || line == "FAIL"
	}
	if status != "FAIL" {
		allSkipped := ended["SKIP"] > 0 && ended["PASS"] == 0
		p.Tested = p.Tested || status == "ok" && !strings.Contains(note, "[no tests to run]") && !allSkipped
		return
	}
	p.TestsFailed = true
	if strings.Contains(note, " failed]") {
		// The compiler's own lines name these failures, but not which packages they take down.
		p.Unbuilt = true
		p.Failures = append(p.Failures, Failure{Name: pkg + note, UnbuiltPackage: pkg})
		return
	}
	p.Tested = true
	if len(failed) == 0 {
		p.doubt("package " + pkg + " failed outside any test")
		if panicked && logs[current] != nil {
			failed = []string{current}
		}
	} else if !finished {
		p.doubt(stoppedEarly)
	}
	for _, name := range failed {
		var f Failure
		if logs[name] != nil {
			f = *logs[name]
			f.Message = strings.TrimPrefix(name+": "+f.Message, ": ")
		}
		slices.Sort(said[name]) // cases in a map come in any order
		f.Name, f.Gist = strings.TrimSpace(pkg+" "+name), strings.Join(said[name], "\n")
		p.Failures = append(p.Failures, f)
	}
}

// locateInPackage finds a file that a test names without its folder. The folder is some tail of the import path.
func (p *parser) locateInPackage(f *Failure, pkg, file, line string) {
	for dir := pkg + "/"; !p.locate(f, dir+file, line, "") && dir != ""; {
		_, dir, _ = strings.Cut(dir, "/")
	}
}
