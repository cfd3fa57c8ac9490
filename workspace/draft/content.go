// Package draft is the arithmetic of proposed changes: cutting them into hunks, finding each hunk again in text that
// the user has since changed, and taking some of them. It does no I/O, and works on files' bytes as they are on disk.
package draft

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"iter"
	"strings"
	"sync"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Content is one version of a file's bytes. It never changes, so a pointer to it is a cache key.
type Content struct {
	Data     string
	Encoding Encoding
	Hash     func() string // SHA-256 in hex, computed on first use
}

// NewContent wraps a file's bytes.
func NewContent(data string) *Content {
	return &Content{Data: data, Encoding: encodingOf(data), Hash: sync.OnceValue(func() string {
		sum := sha256.Sum256([]byte(data))
		return hex.EncodeToString(sum[:])
	})}
}

// Same reports whether two contents have the same bytes. Nil stands for no file.
func Same(a, b *Content) bool { return a == b || a != nil && b != nil && a.Data == b.Data }

// A File is what a path holds. For a symbolic link, that is its target.
type File struct {
	Content *Content    // nil if there is no file
	Mode    fs.FileMode // 0 for a new file that gets the default
	Err     error       // something is there, but it cannot be read
	Unsaved bool        // Content comes from an editor's buffer
	Saved   *Content    // what the disk holds meanwhile
	// Accepted lists the Token of each hunk that was accepted into that buffer.
	Accepted []string
	// Inside, where there is a folder and so no file, yields the paths of the files below it.
	Inside iter.Seq[string]
	// Alias, if set, reports whether the file's real name differs in case from the one that it was found by.
	Alias func() bool
}

// Exists reports whether there is a file.
func (f File) Exists() bool { return f.Content != nil }

// Equal compares bytes and mode.
func (f File) Equal(other File) bool { return Same(f.Content, other.Content) && f.Mode == other.Mode }

// Files looks up the user's files: disk, then unsaved buffers.
type Files func(path string) File

// A Layer is some files by path. One that does not exist hides what is beneath.
type Layer map[string]File

// Over returns files with the layer on top.
func (l Layer) Over(files Files) Files {
	return func(path string) File {
		if file, ok := l[path]; ok {
			return file
		}
		return files(path)
	}
}

// File is the Files of a workspace that has nothing but the layer.
func (l Layer) File(path string) File { return l[path] }

// An Encoding says how a file's bytes divide into lines.
type Encoding uint8

// Plain covers UTF-8 and every legacy encoding in which a line ends with byte 10. A Binary file is one line.
const (
	Plain Encoding = iota
	UTF16LE
	UTF16BE
	Binary
)

// BOM is the byte order mark, decoded.
const BOM = "\uFEFF"

func encodingOf(data string) Encoding {
	for _, e := range []Encoding{UTF16LE, UTF16BE} {
		if !strings.HasPrefix(data, [...]string{UTF16LE: "\xff\xfe", UTF16BE: "\xfe\xff"}[e]) {
			continue
		}
		// What would not survive being decoded and encoded again must not be edited as text.
		if decoded := e.Decode(data); e.Encode(decoded) != data || strings.Contains(decoded, "\x00") {
			return Binary
		}
		return e
	}
	if strings.Contains(data[:min(len(data), 8000)], "\x00") { // git's rule
		return Binary
	}
	return Plain
}

// Wide reports whether e is UTF-16.
func (e Encoding) Wide() bool { return e == UTF16LE || e == UTF16BE }

func (e Encoding) codec() encoding.Encoding {
	return unicode.UTF16(unicode.Endianness(e == UTF16LE), unicode.IgnoreBOM)
}

// Decode turns UTF-16 into UTF-8, and leaves anything else as it is.
func (e Encoding) Decode(s string) string {
	if e.Wide() {
		s, _ = e.codec().NewDecoder().String(s) // replaces what it cannot read, so never fails
	}
	return s
}

// Encode is the reverse of Decode.
func (e Encoding) Encode(s string) string {
	if e.Wide() {
		s, _ = e.codec().NewEncoder().String(s)
	}
	return s
}

func (e Encoding) newline() string {
	return [...]string{Plain: "\n", UTF16LE: "\n\x00", UTF16BE: "\x00\n", Binary: ""}[e]
}

// startsLine reports whether a line of s may start at offset i.
func (e Encoding) startsLine(s string, i int) bool {
	return i == 0 || e != Binary && i%len(e.newline()) == 0 && strings.HasSuffix(s[:i], e.newline())
}

// Lines splits s into lines that keep their endings.
func (e Encoding) Lines(s string) []string {
	if e == Plain {
		lines := strings.SplitAfter(s, "\n")
		if last := len(lines) - 1; lines[last] == "" {
			return lines[:last]
		}
		return lines
	}
	var lines []string
	start := 0
	for i := 2; e != Binary && i < len(s); i += 2 {
		if e.startsLine(s, i) {
			lines, start = append(lines, s[start:i]), i
		}
	}
	if start < len(s) {
		lines = append(lines, s[start:])
	}
	return lines
}

// Ending returns the line ending that most lines of a decoded text have.
func Ending(text string) string {
	if 2*strings.Count(text, "\r\n") > strings.Count(text, "\n") {
		return "\r\n"
	}
	return "\n"
}

// Chomp drops a line's ending.
func Chomp(line string) string {
	if rest, ended := strings.CutSuffix(line, "\n"); ended {
		return strings.TrimSuffix(rest, "\r")
	}
	return line
}
