package edit

import (
	"slices"
	"strings"
)

const (
	// probes is how many of the wanted text's longest lines are compared loosely with every line of the file.
	probes = 4
	// minLikeness is the share of character pairs below which two lines are unrelated.
	minLikeness = 0.5
)

// Nearest returns the lines of shown that are most like want, which it does not hold exactly.
func Nearest(shown, want string) (Range, bool) {
	lines, wanted := trimmed(shown), trimmed(plain(want))
	// Each resemblance votes for where the wanted text would start.
	votes := map[int]float64{}
	index := map[string]int{}
	for j, line := range wanted {
		index[line] = j
	}
	for i, line := range lines {
		if j, ok := index[line]; ok && len(line) > 3 {
			votes[i-j] += float64(len(line))
		}
	}
	longest := slices.SortedStableFunc(slices.Values(wanted), func(a, b string) int { return len(b) - len(a) })
	for _, probe := range longest[:min(probes, len(longest))] {
		var pairs pairSet
		pairs.add(probe)
		for i, line := range lines {
			if like := pairs.likeness(probe, line); like >= minLikeness {
				votes[i-index[probe]] += like * like * float64(len(probe))
			}
		}
	}
	best, most := 0, 0.0
	for start, n := range votes {
		if n > most || n == most && start < best {
			best, most = start, n
		}
	}
	return Range{max(best, 0), min(best+len(wanted), len(lines))}, most > 0
}

func trimmed(s string) []string {
	lines := Lines(s)
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	return lines
}

// A pairSet holds the pairs of adjacent bytes in a line.
type pairSet [256][256]bool

func (p *pairSet) add(s string) {
	for i := 1; i < len(s); i++ {
		p[s[i-1]][s[i]] = true
	}
}

// likeness is from 0 to 1. A line that is longer than the probe loses little, since the probe may be part of one.
func (p *pairSet) likeness(probe, line string) float64 {
	if len(probe) < 2 {
		return 0
	}
	shared := 0
	for i := 1; i < len(line); i++ {
		if p[line[i-1]][line[i]] {
			shared++
		}
	}
	return float64(min(shared, len(probe)-1)) / (float64(len(probe)-1) + float64(max(len(line)-len(probe), 0))/4)
}
