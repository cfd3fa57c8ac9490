package output

import "strings"

var (
	cargoTarget   = pattern(`^ +(?:Running (?:unittests )?(.+?) \(.*?([\w-]+)-[0-9a-f]+(?:\.exe)?\)|(Doc-tests .+))$`)
	cargoFailed   = pattern(`^---- (.+) stdout ----$`)
	cargoEnd      = pattern(`^---- .+ stdout ----$|^failures:$`)
	cargoListed   = pattern(`^test (.+) \.\.\. FAILED$`)
	cargoPanic    = pattern(`^thread .* panicked at (.+):(\d+):(\d+):$`)
	cargoDocLine  = pattern(` \(line \d+\)`)
	cargoAllKnown = pattern(`^error: \d+ targets? failed:`)

	rustcError = pattern(`^error(\[E\d+\])?: (.+)$`)
	rustcPlace = pattern(`^ *--> (.+):(\d+):(\d+)$`)
)

func (p *parser) cargoTest() {
	var listed []string
	details := map[string]Failure{}
	target, stopped := "", false
	for i, line := range p.lines {
		if m := cargoTarget().FindStringSubmatch(line); m != nil {
			target = strings.TrimSpace(m[2] + " " + m[1] + m[3])
		} else if m := cargoListed().FindStringSubmatch(line); m != nil {
			listed = append(listed, m[1])
		} else if m := cargoFailed().FindStringSubmatch(line); m != nil {
			var f Failure
			detail := p.block(i, cargoEnd())
			for n, l := range detail {
				if at := cargoPanic().FindStringSubmatch(l); at != nil {
					p.locate(&f, at[1], at[2], at[3])
					f.Message, f.Gist = m[1]+": "+firstText(detail[n+1:]), gist(detail[n+1:]...)
				}
			}
			details[m[1]] = f
		} else if strings.HasPrefix(line, "test result: ") {
			p.summary(tally(line, "passed"), tally(line, "failed"), len(listed))
			for _, name := range listed {
				f := details[name]
				f.Name = strings.TrimSpace(target + " " + cargoDocLine().ReplaceAllString(name, ""))
				p.Failures = append(p.Failures, f)
			}
			listed = nil
		} else if strings.Contains(line, "failed, to rerun pass") {
			stopped = true
		} else if cargoAllKnown().MatchString(line) {
			stopped = false // only --no-fail-fast prints this
		} else if strings.Contains(line, "process didn't exit successfully") {
			p.doubt(stoppedEarly)
		}
	}
	if stopped {
		p.doubt(stoppedEarly + " (add --no-fail-fast)")
	}
}

func (p *parser) rustc() {
	for i := 1; i < len(p.lines); i++ {
		at := rustcPlace().FindStringSubmatch(p.lines[i])
		if at == nil {
			continue
		}
		if m := rustcError().FindStringSubmatch(p.lines[i-1]); m != nil {
			p.compileError(at[1], at[2], at[3], m[2])
			last := &p.Failures[len(p.Failures)-1]
			p.Unbuilt, last.Unloaded = true, last.Path
		}
	}
}
