package output

import "strings"

var (
	// This is the form of Go, C, ruff, flake8, mypy and most linters.
	plainError = pattern(`^(?:vet: )?(\S.*?\.\w+):(\d+)(?::(\d+): |: error: )(.+)$`)
	tscError   = pattern(`^(\S.*?)(?:\((\d+),(\d+)\):|:(\d+):(\d+) -) error (TS\d+: .+)$`)
	lintError  = pattern(`^ +(\d+):(\d+) +error +(.+)$`)
)

func (p *parser) compilers() {
	for _, line := range p.lines {
		if m := tscError().FindStringSubmatch(line); m != nil {
			p.compileError(m[1], m[2]+m[4], m[3]+m[5], m[6])
		} else if m := plainError().FindStringSubmatch(line); m != nil {
			switch message := m[4]; {
			case message == "too many errors", strings.HasPrefix(message, "fatal error"):
				p.doubt("the compiler stopped before listing every error")
			case strings.HasPrefix(message, "warning:"), strings.HasPrefix(message, "note:"):
				continue
			}
			p.compileError(m[1], m[2], m[3], m[4])
		}
	}
}

func (p *parser) eslint() {
	file := ""
	for _, line := range p.lines {
		if m := lintError().FindStringSubmatch(line); m != nil {
			p.compileError(file, m[1], m[2], strings.Join(strings.Fields(m[3]), " "))
		} else if strings.HasPrefix(line, "ESLint found too many warnings") {
			p.doubt("it fails on warnings too")
		} else if line != "" && line[0] != ' ' {
			file = line
		}
	}
}

func (p *parser) compileError(file, line, column, message string) {
	f := Failure{Message: message}
	if p.locate(&f, file, line, column) {
		file = f.Path
	}
	f.Name = file + ": " + message
	p.Failures = append(p.Failures, f)
}
