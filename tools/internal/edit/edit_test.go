package edit_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"emend/tools/internal/edit"
)

// file hides words such as sk-abc, each line of a key block on its own.
func file(data string) edit.File {
	secret := regexp.MustCompile(`sk-\w+`)
	return edit.File{Data: []byte(data), Redact: func(text string) string { return secret.ReplaceAllString(text, edit.Placeholder) }}
}

// An expected value that starts with "!" is part of an error.
func check(t *testing.T, got []byte, err error, want string) {
	t.Helper()
	if part, fails := strings.CutPrefix(want, "!"); fails {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %q, %v; want an error with %q", got, err, part)
		}
	} else if err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestReplace(t *testing.T) {
	for _, c := range []struct{ name, file, old, new, want string }{
		{"CRLF", "a\r\nb\r\n", "a\nb", "a\nc", "a\r\nc\r\n"},
		{"CR", "\uFEFFa\rb\rc", "a\nb", "a\nB\nB2", "\uFEFFa\rB\rB2\rc"},
		{"CR from the model", "a\rb\r", "a\rb", "a\r\nc", "a\rc\r"},
		{"CR, a secret and legacy bytes", "\tk = sk-1\r# \xe9\r", "    k = [REDACTED]\n# \uFFFD", "    k = [REDACTED]\n\n# \uFFFD", "\tk = sk-1\r\r# \xe9\r"},
		{"a CR within a line", "a\rb\nc\n", "a\rb", "a\rB", "a\rB\nc\n"},
		{"CRLF from the model", "a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n"},
		{"mixed endings", "a\r\nb\nc\r\nd\n", "a\nb\nc", "a\nb\nC\nC2", "a\r\nb\nC\r\nC2\r\nd\n"},
		{"mixed endings, unterminated", "a\nb\r\nc", "c", "c\nd", "a\nb\r\nc\r\nd"},
		{"BOM", "\uFEFFn = 1\n", "n = 1", "n = 2", "\uFEFFn = 2\n"},
		{"no final newline", "a\nb", "a", "A", "A\nb"},
		{"empty file", "", "", "a\n", "a\n"},
		{"empty old", "a", "", "b", "!no match"},
		{"overlapping matches", "aaa", "aa", "b", "!2 matches"},
		{"trailing space is not forgiven", "a \nb\n", "a\nb", "c", "!no match"},

		{"spaces for a tab", "\treturn 1\n", "    return 1", "    if x {\n        return 2\n    }", "\tif x {\n\t\treturn 2\n\t}\n"},
		{"two spaces for a tab", "f {\n\ta\n\t\tb\n", "{\n  a\n    b", "{\n  a\n    c", "f {\n\ta\n\t\tc\n"},
		{"tab for spaces", "def f():\n    if x:\n        a\n", "\tif x:\n\t\ta", "\tif y:\n\t\tb", "def f():\n    if y:\n        b\n"},
		{"four spaces for two", "a:\n  b:\n    c\n", "    b:\n        c", "    b:\n        d", "a:\n  b:\n    d\n"},
		{"alignment stays", "\t/*\n\t * a\n", "    /*\n     * a", "    /*\n     * b", "\t/*\n\t * b\n"},
		{"restyled twice over", "\ta\n\ta\n", "    a", "    b", "!2 matches"},
		{"another depth", "if x:\n    a\n    b\n", "        a\n        b", "        c", "!no match"},
		{"another shape", "\ta\n\tb\n", "    a\n        b", "    c", "!no match"},
		{"another depth in tabs", "\t\ta\n", "    a", "    if x {\n        a", "!no match"},

		{"Latin-1 on the line", "x = 1 # caf\xe9\n", "x = 1", "x = 2", "x = 2 # caf\xe9\n"},
		{"Latin-1 quoted", "x = 1 # caf\xe9\r\ny\r\n", "x = 1 # caf\uFFFD\ny", "x = 2 # caf\uFFFD\nz", "x = 2 # caf\xe9\r\nz\r\n"},
		{"GBK quoted", "// \xd6\xd0\na\n// \xce\xc4\nb\n", "// \uFFFD\uFFFD\nb", "// \uFFFD\uFFFD\nc", "// \xd6\xd0\na\n// \xce\xc4\nc\n"},
		{"legacy bytes removed", "a # \xe9\n", " # \uFFFD", "", "a\n"},
		{"legacy bytes invented", "a # \xe9\n", "a", "\uFFFD", "!literally"},
		{"UTF-8 into Latin-1", "a # \xe9\n", "a", "é", "!legacy encoding"},
		{"a stray byte in UTF-8", "éé a \xff\n", "a", "ü", "éé ü \xff\n"},

		{"secret quoted", "k = sk-1 # a\nb\n", "k = [REDACTED] # a\nb", "k = [REDACTED] # A\nB", "k = sk-1 # A\nB\n"},
		{"two secrets on a line", "f(a=sk-1, b=sk-2)\n", "[REDACTED])", "[REDACTED], c)", "f(a=sk-1, b=sk-2, c)\n"},
		{"renamed beside a secret", "k = sk-1\n", "k =", "key =", "key = sk-1\n"},
		{"secret removed", "k = sk-1\nj = sk-2\n", "k = [REDACTED]", "k = env()", "k = env()\nj = sk-2\n"},
		{"secret moved", "k = sk-1\n", "k = [REDACTED]", "print([REDACTED])", "!literally"},
		{"placeholder invented", "a\n", "a", "[REDACTED]", "!literally"},
		{"placeholder as text", "a [REDACTED]\nk = sk-1\n", "a ", "b [REDACTED]\nc ", "b [REDACTED]\nc [REDACTED]\nk = sk-1\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			res, err := file(c.file).Replace(c.old, c.new, false)
			check(t, res.Data, err, c.want)
		})
	}
}

func TestReplaceAll(t *testing.T) {
	res, err := file("a a\r\nb\na\r\n").Replace("a", "x\ny", true)
	check(t, res.Data, err, "x\r\ny x\r\ny\r\nb\nx\r\ny\r\n")
	if len(res.Places) != 3 || res.Places[2] != (edit.Range{From: 2, To: 3}) {
		t.Errorf("places: %v", res.Places)
	}
	res, err = file(strings.Repeat("a", 1000)).Replace("a", strings.Repeat("b", 1<<20), true)
	check(t, res.Data, err, "!16 MB")
}

func TestRewrite(t *testing.T) {
	const stages = "dev:\n  pw: sk-dev\nprod:\n  pw: sk-prod\n"
	const block = "top\nBEGIN\nsk-1\nsk-2\nsk-3\nEND\n"
	for _, c := range []struct{ name, file, content, want string }{
		{"BOM and CRLF", "\uFEFFa\r\nb\r\n", "a\nc\n", "\uFEFFa\r\nc\r\n"},
		{"CR", "a\rb\r", "A\nb", "A\rb\r"},
		{"a new file keeps its own", "", "\uFEFFa\r\n", "\uFEFFa\r\n"},
		{"final newline kept", "a\nb\n", "A\nb", "A\nb\n"},
		{"final newline kept off", "a\nb", "A\nb\n", "A\nb"},
		{"final newline meant", "a\nb", "a\nb\n", "a\nb\n"},
		{"legacy bytes", "a\n# \xe9\nb\n# \xe8\n", "A\n# \uFFFD\nB\n# \uFFFD\n", "A\n# \xe9\nB\n# \xe8\n"},
		{"legacy bytes and a secret", "a\nk = sk-1 # \xe9\n", "b\nk = [REDACTED] # \uFFFD\n", "b\nk = sk-1 # \xe9\n"},
		{"reordered", stages, "prod:\n  pw: [REDACTED]\ndev:\n  pw: [REDACTED]\n", "prod:\n  pw: sk-prod\ndev:\n  pw: sk-dev\n"},
		{"one dropped", stages, "prod:\n  pw: [REDACTED]\n", "prod:\n  pw: sk-prod\n"},
		{"which is in doubt", stages, "test:\n  pw: [REDACTED]\n", "!literally"},
		{"copied", stages, "dev:\n  pw: [REDACTED]\nprod:\n  pw: [REDACTED]\ntest:\n  pw: [REDACTED]\n", "!literally"},
		{"key block", block, "TOP\nBEGIN\n[REDACTED]\n[REDACTED]\n[REDACTED]\nEND\n", "TOP" + block[3:]},
		{"key block shortened", block, "top\nBEGIN\n[REDACTED]\nEND\n", "!literally"},
		{"placeholder in a new file", "", "k = [REDACTED]\n", "!literally"},
		{"U+FFFD in a new file", "", "caf\uFFFD\n", "!literally"},
		{"text must not displace a secret", "a [REDACTED]\nk = sk-1\n", "a [REDACTED]\nkey = [REDACTED]\n", "!literally"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := file(c.file).Rewrite(c.content)
			check(t, got, err, c.want)
		})
	}
}

func TestNearest(t *testing.T) {
	const source = "package p\n\nfunc add(a, b int) int {\n\treturn a + b\n}\n\nfunc mul(a, b int) int {\n\tproduct := a * b // the usual way\n\treturn product\n}\n"
	for want, lines := range map[string]edit.Range{
		"func mul(a, b int) int {\n\treturn a * b\n}": {From: 6, To: 9},
		"product = a * b":           {From: 7, To: 8},
		"4|\treturn a + b\n5|}":     {From: 3, To: 5},
		"SELECT name FROM visitors": {},
	} {
		if got, ok := edit.Nearest(source, want); ok != (lines.To > 0) || ok && got != lines {
			t.Errorf("%q: got %v, %v", want, got, ok)
		}
	}
}

func TestTouched(t *testing.T) {
	for now, want := range map[string]bool{"A\nb\nc": false, "a\nb\nc\nd": false, "a\r\nb\r\nc": false, "a\nb\nC": true, "a\nb\nx\nc": true} {
		if edit.Touched([]byte("a\nb\nc"), []byte(now), []edit.Range{{From: 1, To: 3}}) != want {
			t.Errorf("%q: want %v", now, want)
		}
	}
}

func FuzzEdit(f *testing.F) {
	f.Add("\uFEFFa\r\nk = sk-1\n\xe9 b\r\n", "[REDACTED]\n\uFFFD", "[REDACTED] \n\uFFFD")
	f.Add("a\n\tb\r\nc", "    b", "x\ny")
	f.Add("a\rb\rc\r", "b\nc", "x\ny")
	f.Fuzz(func(t *testing.T, data, old, new string) {
		before := file(data)
		shown := before.Redact(edit.Show(before.Data))
		plain := !strings.ContainsAny(shown+old+new, "\r\uFEFF")
		if got, err := before.Rewrite(shown); plain && (err != nil || string(got) != data) {
			t.Fatalf("writing back what was read gave %q, %v", got, err)
		}
		res, err := before.Replace(old, new, false)
		if errors.Is(err, edit.ErrNoMatch) {
			if near, ok := edit.Nearest(shown, old); ok && near.From >= near.To {
				t.Fatalf("nearest: %v", near)
			}
		}
		if err != nil || !plain || data == "" {
			return
		}
		if !strings.Contains(data, edit.Placeholder) && strings.Contains(old+new, edit.Placeholder) && strings.Contains(string(res.Data), edit.Placeholder) {
			t.Fatalf("the placeholder was written: %q", res.Data)
		}
		lines := edit.Lines(data)
		if !strings.Contains(data, "\n") {
			lines = strings.SplitAfter(data, "\r")
		}
		if head := strings.Join(lines[:res.Places[0].From], ""); !strings.HasPrefix(string(res.Data), head) {
			t.Fatalf("the lines before the edit changed: %q", res.Data)
		}
	})
}
