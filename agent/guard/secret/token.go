package secret

import (
	"math"
	"slices"
	"strings"
)

// The classes of the characters that keys are made of.
const (
	digit = 1 << iota
	lower
	upper
	sign
	joiner

	letter       = lower | upper
	alphanumeric = letter | digit
	base64Char   = alphanumeric | sign
)

var class = [256]uint8{
	'0': digit, '1': digit, '2': digit, '3': digit, '4': digit, '5': digit, '6': digit, '7': digit, '8': digit, '9': digit,
	'a': lower, 'b': lower, 'c': lower, 'd': lower, 'e': lower, 'f': lower, 'g': lower, 'h': lower, 'i': lower,
	'j': lower, 'k': lower, 'l': lower, 'm': lower, 'n': lower, 'o': lower, 'p': lower, 'q': lower, 'r': lower,
	's': lower, 't': lower, 'u': lower, 'v': lower, 'w': lower, 'x': lower, 'y': lower, 'z': lower,
	'A': upper, 'B': upper, 'C': upper, 'D': upper, 'E': upper, 'F': upper, 'G': upper, 'H': upper, 'I': upper,
	'J': upper, 'K': upper, 'L': upper, 'M': upper, 'N': upper, 'O': upper, 'P': upper, 'Q': upper, 'R': upper,
	'S': upper, 'T': upper, 'U': upper, 'V': upper, 'W': upper, 'X': upper, 'Y': upper, 'Z': upper,
	'+': sign, '/': sign,
	'%': joiner, '-': joiner, '.': joiner, '=': joiner, '_': joiner, '~': joiner,
}

const (
	minToken = 10 // the shortest run with a digit that is worth a closer look
	minWord  = 16 // and the shortest run of letters alone
)

// tokens makes the one pass over the text. Few runs in ordinary code could be a key, and only those cost more.
func (sc *scan) tokens() {
	text := sc.text
	for at := 0; at < len(text); at++ {
		start, classes := at, uint8(0)
		for ; at < len(text) && class[text[at]] != 0; at++ {
			classes |= class[text[at]]
		}
		if at-start >= minToken && (classes&digit != 0 || hasLongWord(text[start:at]) || startsWithKeyword(text[start:at])) {
			sc.nearToken(start, at)
			sc.assigned(start, at)
		}
	}
}

func hasLongWord(s string) bool {
	n := 0
	for i := 0; i < len(s) && n < minWord; i++ {
		if n++; class[s[i]]&letter == 0 {
			n = 0
		}
	}
	return n >= minWord
}

// span returns the end of the run of these classes that starts at s[i].
func span(s string, i int, classes uint8) int {
	for i < len(s) && class[s[i]]&classes != 0 {
		i++
	}
	return i
}

func classesOf(s string) (classes uint8) {
	for i := range len(s) {
		classes |= class[s[i]]
	}
	return classes
}

// entropy returns the Shannon entropy of s, in bits a byte.
func entropy(s string) (bits float64) {
	var counts [256]int32
	for i := range len(s) {
		counts[s[i]]++
	}
	for _, n := range counts {
		if n > 0 {
			p := float64(n) / float64(len(s))
			bits -= p * math.Log2(p)
		}
	}
	return bits
}

func hexadecimal(s string) bool { return strings.Trim(s, "0123456789abcdefABCDEF-") == "" }

// random tells a generated value from a name. Entropy alone cannot: a long identifier has more of it than any hex
// key. A generated value keeps switching between digits, small letters and capitals, where words do not.
func random(s string) bool {
	classes := classesOf(s)
	if len(s) < minWord || classes&letter == 0 || entropy(s) < 3 {
		return false
	}
	if len(s) >= 32 && hexadecimal(s) {
		return true
	}
	if classes&letter == letter && wordy(s) {
		return false
	}
	switches, pairs := 0.0, 0.0
	for i := 1; i < len(s); i++ {
		a, b := class[s[i-1]]&alphanumeric, class[s[i]]&alphanumeric
		if a != 0 && b != 0 {
			pairs++
			if a != b && (a != upper || b != lower) {
				switches++
			}
		}
	}
	if classes&digit == 0 {
		return switches >= 0.24*pairs && len(s) >= 24 && span(s, 0, base64Char) == len(s) && entropy(s) > 4.3
	}
	return switches >= 4 && switches >= 0.2*pairs || switches >= 6 && entropy(s) > 4.3 && switches >= 0.15*pairs
}

// wordy reports whether most of a mixed-case value is pronounceable words, as in testP256PrivateKey.
func wordy(s string) bool {
	inWords := 0
	for at := 0; at < len(s); at++ {
		end := span(s, at, lower)
		word := s[at:end]
		if at > 0 && class[s[at-1]] == upper {
			word = s[at-1 : end]
		}
		if len(word) >= 3 && pronounceable(word) {
			inWords += len(word)
		}
		at = end
	}
	return inWords*100 >= 60*len(s)
}

func pronounceable(word string) bool {
	vowels := 0
	for i := range len(word) {
		if strings.IndexByte("aeiouy", word[i]|0x20) >= 0 {
			vowels++
		}
	}
	return vowels*5 >= len(word)
}

// standIn reports whether a short value is an example or a reference to the real one.
func standIn(s string) bool {
	s = strings.ToLower(strings.Trim(s, "\"' "))
	return s == "" || strings.IndexByte("$%<{[(*#/.~@", s[0]) >= 0 || slices.ContainsFunc([]string{
		"pass", "sword", "pwd", "secret", "token", "test", "example", "sample", "dummy", "fake", "change", "your", "xxx", "***", "...", "${", "{{", "%s",
	}, func(word string) bool { return strings.Contains(s, word) })
}
