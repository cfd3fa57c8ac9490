package output

import (
	"cmp"
	"strings"
)

var (
	pytestTotals  = pattern(`^(=+ )?(no tests ran|\d+ (passed|failed|errors?|skipped|deselected|xfailed|xpassed|warnings?)(, \d+ [a-z ]+)*) in [\d.]+s`)
	pytestFailed  = pattern(`^(FAILED|ERROR) (.+?\.py(?:::[^\[ ]+(?:\[.*?\])?)?)(?: - (.*))?$`)
	pytestHeading = pattern(`^_+ (?:ERROR (?:collecting|at \w+ of) )?(.*[^_ ].*?) _+$`)
	pytestEnd     = pattern(`^_+ .*[^_ ].* _+$|^={3,} |^-{3,} Captured`)
	pytestFrame   = pattern(`^(\S.*?\.py):(\d+):`)
	pythonFrame   = pattern(`^(?:E)? +File "(.+)", line (\d+)`)

	unittestFailed = pattern(`^(?:FAIL|ERROR): (\S+ \(.+)$`)
	unittestEnd    = pattern(`^={20,}$|^Ran \d+ tests? in `)
	unittestRan    = pattern(`^Ran (\d+) tests? in `)
	unittestCount  = pattern(`[(,] ?(failures|errors|skipped|unexpected successes)=(\d+)`)
	pythonError    = pattern(`^[\w.]*(Error|Exception)\b`)
)

func (p *parser) pytest() {
	details := map[string]Failure{}
	var found []Failure
	for i, line := range p.lines {
		if m := pytestHeading().FindStringSubmatch(line); m != nil {
			details[m[1]] = p.pytestDetail(p.block(i, pytestEnd()))
		} else if m := pytestFailed().FindStringSubmatch(line); m != nil {
			title := m[2]
			_, test, loaded := strings.Cut(m[2], "::")
			if loaded {
				title = strings.ReplaceAll(test, "::", ".")
			} else {
				p.Unbuilt = true
			}
			f := details[title]
			if !loaded {
				f.Unloaded = p.resolve(m[2])
			}
			f.Gist = cmp.Or(f.Gist, gist(m[3]))
			// Tests in two files may share a title, and then the heading is only a hint.
			f.Name, f.Message = m[2], title+": "+firstText([]string{f.Message, m[3], "failed"})
			found = append(found, f)
		} else if strings.HasPrefix(line, "!!!") && (strings.Contains(line, "stopping after") || strings.Contains(line, "Interrupt")) {
			p.doubt(stoppedEarly)
		} else if pytestTotals().MatchString(line) {
			p.summary(tally(line, "passed", "xpassed"), tally(line, "failed", "error", "errors"), len(found))
			p.Failures = append(p.Failures, found...)
			found = nil
		}
	}
}

// pytestDetail takes a traceback's innermost frame in the project, and its first line of explanation.
func (p *parser) pytestDetail(lines []string) Failure {
	var f Failure
	for _, line := range lines {
		if m := pytestFrame().FindStringSubmatch(line); m != nil {
			p.locate(&f, m[1], m[2], "")
		} else if m := pythonFrame().FindStringSubmatch(line); m != nil {
			p.locate(&f, m[1], m[2], "")
		} else if rest, ok := strings.CutPrefix(line, "E "); ok {
			f.Gist += gist(rest) + "\n"
			if rest = strings.TrimSpace(rest); f.Message == "" || pythonError().MatchString(rest) {
				f.Message = rest
			}
		}
	}
	return f
}

func (p *parser) unittest() {
	var found []Failure
	for i, line := range p.lines {
		if m := unittestFailed().FindStringSubmatch(line); m != nil {
			f, outermost := Failure{Name: m[1], Message: "failed"}, ""
			for _, detail := range p.block(i, unittestEnd()) {
				if m := pythonFrame().FindStringSubmatch(detail); m != nil {
					p.locate(&f, m[1], m[2], "")
					outermost = cmp.Or(outermost, f.Path)
				} else if pythonError().MatchString(detail) {
					f.Message, f.Gist = detail, ""
				}
				f.Gist += gist(strings.Trim(detail, "-")) // the last error, and any difference below it
			}
			if strings.Contains(f.Name, "_FailedTest") {
				p.Unbuilt, f.Unloaded = true, outermost
			}
			f.Message = strings.Fields(f.Name)[0] + ": " + f.Message
			found = append(found, f)
		} else if m := unittestRan().FindStringSubmatch(line); m != nil {
			failed, skipped := 0, 0
			for _, c := range unittestCount().FindAllStringSubmatch(firstText(p.lines[i+1:]), -1) {
				if c[1] == "skipped" {
					skipped = number(c[2])
				} else {
					failed += number(c[2])
				}
			}
			p.summary(max(number(m[1])-skipped-failed, 0), failed, len(found))
			p.Failures = append(p.Failures, found...)
			found = nil
		}
	}
}
