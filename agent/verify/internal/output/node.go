package output

import (
	"net/url"
	"strings"
)

var (
	jsFrame = pattern(`^\s*(\S.*):(\d+):(\d+)\)?$`)

	vitestFailed = pattern(`^ FAIL  (.+)$`)
	vitestEnd    = pattern(`^⎯`)
	vitestTotals = pattern(`^ +Tests  (no tests|\d+ )`)
	vitestErrors = pattern(`^ +Errors  \d+ error`)

	jestFile   = pattern(`^ ?(?:FAIL|PASS) +(\S.*?)(?: \([\d.]+ m?s.*\))?$`)
	jestFailed = pattern(`^  ● (.+)$`)
	jestEnd    = pattern(`^  ● |^ ?(FAIL|PASS) |^Test Suites: `)
	jestBailed = pattern(`^Test Suites: .* \d+ of \d+ total`)

	tapFailed  = pattern(`^\s*not ok \d+ - (.+)$`)
	tapEnd     = pattern(`^\s+\.\.\.$`)
	specFailed = pattern(`^✖ (.+?)(?: \([\d.]+ms\))?$`)
	specEnd    = pattern(`^\S`)
	nodeTotal  = pattern(`^(?:#|ℹ) (pass|fail|cancelled) (\d+)$`)

	mochaTotal  = pattern(`^  \d+ (passing \(|failing$)`)
	mochaFailed = pattern(`^  \d+\) (.+)$`)
)

// locateInStack places f at the first frame that is in the project.
func (p *parser) locateInStack(f *Failure, lines []string) bool {
	for _, line := range lines {
		m := jsFrame().FindStringSubmatch(strings.TrimSuffix(line, " {"))
		if m == nil {
			continue
		}
		file := m[1]
		if _, inside, ok := strings.Cut(file, " ("); ok && strings.Contains(line, m[3]+")") {
			file = inside
		}
		for _, lead := range []string{"at ", "async ", "❯ "} {
			file = strings.TrimPrefix(file, lead)
		}
		// Vitest puts a function's name before the path with nothing but a space between.
		_, afterFunction, _ := strings.Cut(file, " ")
		if u, err := url.Parse(file); err == nil && u.Scheme == "file" {
			file = u.Path
		}
		if p.locate(f, file, m[2], m[3]) || afterFunction != "" && strings.Contains(line, "❯") && p.locate(f, afterFunction, m[2], m[3]) {
			return true
		}
	}
	return false
}

func (p *parser) vitest() {
	var found []Failure
	tests := 0
	for i, line := range p.lines {
		if m := vitestFailed().FindStringSubmatch(line); m != nil {
			detail := p.block(i, vitestEnd())
			// Tests that fail alike share one explanation.
			for len(detail) > 0 && vitestFailed().MatchString(detail[0]) {
				detail = detail[1:]
			}
			f := Failure{Name: m[1], Message: firstText(detail), Gist: gist(detail...)}
			p.locateInStack(&f, detail)
			if strings.HasSuffix(f.Name, " ]") {
				file, _, _ := strings.Cut(f.Name, " [ ")
				p.Unbuilt, f.Unloaded = true, p.resolve(file)
				f.Name += " " + strings.ReplaceAll(f.Message, p.place.Root+"/", "")
			} else {
				_, title, _ := strings.Cut(f.Name, " > ")
				f.Message = title + ": " + f.Message
				tests++
			}
			found = append(found, f)
		} else if vitestTotals().MatchString(line) {
			p.summary(tally(line, "passed"), tally(line, "failed"), tests)
			p.TestsFailed = p.TestsFailed || len(found) > 0
			p.Failures = append(p.Failures, found...)
			found, tests = nil, 0
		} else if vitestErrors().MatchString(line) {
			p.doubt("an error was thrown outside any test")
		} else if strings.HasPrefix(line, "No test files found") {
			p.Runner = true
		}
	}
}

func (p *parser) jest() {
	var found []Failure
	file, tests := "", 0
	seen := map[string]bool{} // a long run repeats its failures at the end
	for i, line := range p.lines {
		if m := jestFile().FindStringSubmatch(line); m != nil {
			file = m[1]
		} else if m := jestFailed().FindStringSubmatch(line); m != nil && m[1] != "Console" && !seen[file+line] {
			seen[file+line] = true
			detail := p.block(i, jestEnd())
			f := Failure{Name: file + " › " + m[1], Message: m[1] + ": " + firstText(detail), Gist: gist(detail...)}
			p.locateInStack(&f, detail)
			if m[1] == "Test suite failed to run" {
				p.Unbuilt, f.Unloaded = true, p.resolve(file)
				f.Name += ": " + firstText(detail)
			} else {
				tests++
			}
			found = append(found, f)
		} else if strings.HasPrefix(line, "Tests: ") && strings.HasSuffix(line, " total") {
			p.summary(tally(line, "passed"), tally(line, "failed"), tests)
			p.TestsFailed = p.TestsFailed || len(found) > 0
			p.Failures = append(p.Failures, found...)
			found, tests, seen = nil, 0, map[string]bool{}
		} else if jestBailed().MatchString(line) && len(found) > 0 && !strings.Contains(line, "skipped") {
			p.doubt(stoppedEarly)
		} else if strings.HasPrefix(line, "Jest: ") && strings.Contains(line, "coverage threshold") {
			p.doubt("it also misses a coverage threshold")
		} else if strings.HasPrefix(line, "No tests found") {
			p.Runner = true
		}
	}
}

// nodeTest reads both reporters of `node --test`: TAP, and the spec reporter's closing list.
func (p *parser) nodeTest() {
	var found []Failure
	totals := map[string]int{}
	for i, line := range p.lines {
		if m := nodeTotal().FindStringSubmatch(line); m != nil {
			totals[m[1]] += number(m[2])
		} else if m := tapFailed().FindStringSubmatch(line); m != nil && !strings.Contains(line, " # TODO") {
			detail := p.block(i, tapEnd())
			if tapField(detail, "type") != "suite" || tapField(detail, "failureType") != "subtestsFailed" {
				found = append(found, p.nodeFailure(m[1], "at "+tapField(detail, "location"), tapField(detail, "error"), detail))
			}
		} else if m := specFailed().FindStringSubmatch(line); m != nil && i > 0 && strings.HasPrefix(p.lines[i-1], "test at ") && !strings.Contains(line, ") # ") {
			detail := p.block(i, specEnd())
			found = append(found, p.nodeFailure(m[1], strings.TrimPrefix(p.lines[i-1], "test "), strings.Trim(firstText(detail), "'"), detail))
		}
	}
	if len(totals) > 0 {
		p.summary(totals["pass"], totals["fail"]+totals["cancelled"], len(found))
		p.Failures = append(p.Failures, found...)
	}
}

func (p *parser) nodeFailure(title, declared, message string, detail []string) Failure {
	f := Failure{Gist: gist(detail...)}
	p.locateInStack(&f, []string{declared})
	f.Name = f.Path + " > " + title
	// A file that does not load is reported as a test with the file's name.
	if file := p.resolve(title); file != "" {
		p.Unbuilt, f.Unloaded = true, file
		f.Name, title = file, file
	}
	f.Message = title + ": " + message
	for i, line := range detail {
		if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "stack:") || strings.HasPrefix(trimmed, "at ") {
			p.locateInStack(&f, detail[i:])
			break
		}
	}
	return f
}

// tapField returns the first line of a value in a TAP test's YAML block.
func tapField(lines []string, key string) string {
	for i, line := range lines {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), key+": "); ok {
			if value == "|-" {
				return firstText(lines[i+1:])
			}
			return strings.Trim(value, `'"`)
		}
	}
	return ""
}

func (p *parser) mocha() {
	passed, failed, named, spoke := 0, 0, 0, false
	for i, line := range p.lines {
		if mochaTotal().MatchString(line) {
			passed, failed, spoke = passed+tally(line, "passing"), failed+tally(line, "failing"), true
		} else if m := mochaFailed().FindStringSubmatch(line); m != nil && named < failed {
			f, detail := Failure{Name: m[1]}, p.block(i, mochaFailed())
			for len(detail) > 0 && !strings.HasSuffix(f.Name, ":") {
				f.Name, detail = f.Name+" "+strings.TrimSpace(detail[0]), detail[1:]
			}
			f.Name = strings.TrimSuffix(f.Name, ":")
			f.Message, f.Gist = f.Name+": "+firstText(detail), gist(detail...)
			p.locateInStack(&f, detail)
			p.Failures = append(p.Failures, f)
			named++
		}
	}
	if spoke {
		p.summary(passed, failed, named)
	}
}
