package mcp_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"emend/test/testenv"
	"emend/tools/mcp"
)

// everything returns the protocol's reference server, over stdio, streamableHttp or sse.
func everything(t *testing.T, transport string) mcp.Config {
	node := testenv.Tool(t, "node")
	dir, _ := filepath.Abs("../../test/node")
	script := filepath.Join(dir, "node_modules/@modelcontextprotocol/server-everything/dist/index.js")
	if _, err := os.Stat(script); err != nil {
		testenv.Missing(t, "the reference MCP server is not installed in test/node")
	}
	if transport == "stdio" {
		return mcp.Config{Name: "everything", Command: node, Args: []string{script}}
	}
	cmd := exec.CommandContext(t.Context(), node, "--require", filepath.Join(dir, "loopback.cjs"), script, transport)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if port, ok := strings.CutPrefix(lines.Text(), "port "); ok {
			go func() { _, _ = io.Copy(io.Discard, stdout) }()
			return mcp.Config{Name: "everything", URL: "http://127.0.0.1:" + port + map[string]string{"streamableHttp": "/mcp", "sse": "/sse"}[transport]}
		}
	}
	t.Fatal("the reference server did not listen")
	return mcp.Config{}
}

func TestTheReferenceServer(t *testing.T) {
	for _, transport := range []string{"stdio", "streamableHttp", "sse"} {
		t.Run(transport, func(t *testing.T) {
			dir := t.TempDir()
			r := start(t, mcp.Options{Dir: dir}, everything(t, transport))
			call := func(tool, args string) string { return r.call("mcp__everything__"+tool, args) }
			expect(t, call("echo", `{"message":"héllo"}`), "Echo: héllo")
			expect(t, call("get-sum", `{"a":40,"b":2}`), "42")
			expect(t, call("get-sum", `{"a":"forty"}`), "failed: ")
			expect(t, call("get-tiny-image", `null`), "[image/png, ", "not shown")
			expect(t, call("get-structured-content", `{"location":"Chicago"}`), `"temperature"`)
			expect(t, call("get-resource-links", `{"count":1}`), "[resource ", "demo://")
			expect(t, call("get-resource-reference", `{}`), "plaintext resource")
			expect(t, call("trigger-long-running-operation", `{"duration":0.04,"steps":4}`), "completed")
			testenv.Wait(t, "the roots tool", func() bool { return strings.Contains(r.names(), "get-roots-list") })
			expect(t, call("get-roots-list", `{}`), filepath.ToSlash(dir))
			// Progress that comes with the result may be dropped, so this call lasts until it has reported some.
			expect(t, r.firstProgress("mcp__everything__trigger-long-running-operation", `{"duration":60,"steps":600}`), "1 of 600\n")
			if r.warned() != "" {
				t.Error(r.warned())
			}
		})
	}
}
