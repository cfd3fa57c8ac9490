package stress_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"emend/test/fakeprovider"
	"emend/test/harness"
	"emend/test/testenv"
)

// forms are the ways in which people's editors save the same text.
var forms = map[string]func(string) string{
	"clean":        func(s string) string { return s },
	"CRLF and BOM": func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
	"UTF-16LE":     func(s string) string { return utf16(unicode.LittleEndian, strings.ReplaceAll(s, "\n", "\r\n")) },
	"UTF-16BE":     func(s string) string { return utf16(unicode.BigEndian, s) },
	"Latin-1":      func(s string) string { return strings.ReplaceAll(s, "é", "\xe9") },
}

func utf16(order unicode.Endianness, s string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
	return encoded
}

func TestEveryKindOfFileInEveryForm(t *testing.T) {
	testenv.Tool(t, "bwrap")
	for name, save := range forms {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const source = "mes données/l'été (1) #$.txt"
			p := harness.Untrusted(t, files{
				source: save("# café\nn = 1\nm = 1\n"), "locked": "x\n", "noise/junk": "n = 1\n",
				".gitignore":         "\uFEFFnoise/\r\n",
				"AGENTS.md":          save("Café rules.\nAlways count twice.\n"),
				".emend/config.json": save("{\n\"protectedPaths\": [\"locked\"]\n}\n"),
				".emend/verify.json": save("{\"version\": 1,\n\"checks\": [{\"name\": \"own\", \"command\": \"test -e locked\"}]}\n"),
			})
			testenv.Write(t, p.Home, files{"emend/config/config.json": save("{\n\"guard\": \"local\"\n}\n")})
			link := filepath.Join(p.Home, "a link to it")
			if err := os.Symlink(p.Dir, link); err != nil {
				t.Fatal(err)
			}
			call := func(tool, args string) fakeprovider.Reply {
				return fakeprovider.Reply{Calls: []fakeprovider.Call{{Name: tool, Args: args}}}
			}
			fake := fakeprovider.New(t, call("search_code", `{"pattern":"n = 1"}`), call("edit_file", `{"path":"locked","old":"x","new":"y"}`),
				call("edit_file", `{"path":"`+source+`","old":"n = 1\nm = 1","new":"n = 2\nm = 2"}`), fakeprovider.Reply{Text: "Done."})
			p.Setenv(fake.Env("gemini")...)
			p.Run("-C", link, "trust").Want(0)
			p.Pipe(save("count to two\n"), "-C", link, "run", "--no-verify").Want(0)
			p.Run("verify").Want(0, "test -e locked")

			requests := fake.Requests()
			found := requests[1].Last().String()
			if !strings.Contains(requests[0].System, "Always count twice.") || !strings.Contains(requests[0].Last().Text, "count to two") ||
				!strings.Contains(found, source) || strings.Contains(found, "junk") || !requests[2].Last().Results[0].Failed || len(fake.SideRequests()) > 0 {
				t.Errorf("a file was misread: %s\n%v", requests[0].System, requests[2].Messages)
			}
			p.Run("-C", link, "accept", "--all").Want(0)
			if got, want := p.Read(source), save("# café\nn = 2\nm = 2\n"); got != want {
				t.Errorf("accepted %q, want %q", got, want)
			}
			p.Run("undo").Want(0)
			if got, want := p.Read(source), save("# café\nn = 1\nm = 1\n"); got != want {
				t.Errorf("undone %q, want %q", got, want)
			}
		})
	}
}

// Which legacy encoding a file is in cannot be told, and a wrong guess would switch a protection off.
func TestSettingsInALegacyEncodingAreRefused(t *testing.T) {
	for name, content := range (files{
		"../home/emend/config/config.json": `"protectedPaths": ["café"]`,
		".emend/config.json":               `"protectedPaths": ["café"]`,
		".emend/hooks.json":                `"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "test -e café"}]}]}`,
		".emend/verify.json":               `"checks": [{"name": "own", "command": "test -e café"}]`,
		".mcp.json":                        `"mcpServers": {"s": {"command": "café"}}`,
	}) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t, nil)
			p.Write(files{name: forms["Latin-1"]("{\n" + content + "\n}\n")})
			r := p.Run("run", "--script", p.Script(harness.Call("write_file", harness.Args{"path": "a.sh", "content": "true\n"}), "Done."), "write")
			r.Want(r.Code, filepath.Base(name), "line 2", "save the file as UTF-8")
		})
	}
}
