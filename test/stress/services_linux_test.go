package stress_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"emend/test/fakeprovider"
	"emend/test/harness"
	"emend/test/testenv"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// addServer gives the project an MCP server that lists these tools, and answers every call with the text.
func (p *trial) addServer(t *testing.T, tools string, text func() io.Reader) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		if json.NewDecoder(r.Body).Decode(&request) != nil || request.ID == nil {
			w.WriteHeader(map[bool]int{true: http.StatusAccepted, false: http.StatusMethodNotAllowed}[r.Method == http.MethodPost])
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,`, request.ID)
		switch request.Method {
		case "initialize":
			fmt.Fprint(w, `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}}`)
		case "tools/list":
			fmt.Fprintf(w, `"result":{"tools":[%s]}}`, strings.TrimSuffix(tools, ","))
		case "tools/call":
			_, _ = io.Copy(w, io.MultiReader(strings.NewReader(`"result":{"content":[{"type":"text","text":"`), text(), strings.NewReader(`"}]}}`)))
		default:
			fmt.Fprint(w, `"error":{"code":-32601,"message":"no such method"}}`)
		}
	})
	p.Run("mcp", "add", "s", "--url", url).Want(0)
	p.Run("config", "set", "rules", "allow mcp__s__*").Want(0)
}

func TestMCPUnderACap(t *testing.T) {
	const tool = `{"name":"t#","inputSchema":{"type":"object"}},`
	offered := func(p *trial, warnings ...string) fakeprovider.Request {
		// On a busy machine, so long a list may not be read in the time for which a turn waits.
		var fake *fakeprovider.Server
		var r harness.Result
		testenv.Wait(p.T, "the server to start in time", func() bool {
			fake = p.answer("Done.")
			r = p.capped(nil, "run", "greet")
			return !strings.Contains(r.Stderr, "slow to start")
		})
		r.Want(0, warnings...)
		return fake.Requests()[0]
	}
	count := func(r fakeprovider.Request) int { return strings.Count(strings.Join(r.Tools, " "), "mcp__") }
	underACap(t, map[string]func(*testing.T, *trial){
		"tools offered": func(t *testing.T, p *trial) {
			p.addServer(t, numbered(1000, tool), nil)
			if got := count(offered(p, "100")); got != 100 {
				t.Errorf("%d tools were offered", got)
			}
		},
		"tools listed": func(t *testing.T, p *trial) {
			p.addServer(t, numbered(10_000, tool), nil)
			if got := count(offered(p, "1000")); got != 0 {
				t.Errorf("%d tools were offered", got)
			}
		},
		"a description and a schema": func(t *testing.T, p *trial) {
			long := strings.Repeat("useful ", 200_000)
			p.addServer(t, `{"name":"wordy","description":"`+long+`","inputSchema":{"type":"object"}},{"name":"deep","inputSchema":{"type":"object","title":"`+long+`"}}`, nil)
			p.says(string(offered(p, "deep").Body), 32, "mcp__s__wordy")
		},
		"a result": func(t *testing.T, p *trial) {
			p.addServer(t, numbered(1, tool), func() io.Reader { return io.LimitReader(endless("words "), 5<<20) })
			p.says(p.turn(harness.Call("mcp__s__t0", args{}))[0], 51, "Truncated")
		},
		"a message over HTTP": func(t *testing.T, p *trial) {
			p.addServer(t, numbered(1, tool), func() io.Reader { return endless("words ") })
			p.says(p.turn(harness.Call("mcp__s__t0", args{}))[0], 1, "32 MB")
		},
		"a message over stdio": func(_ *testing.T, p *trial) {
			p.Run("mcp", "add", "s", "--", "sh", "-c", `printf '{"jsonrpc":"2.0","id":1,"result":"'; tr '\0' x </dev/zero`).Want(0)
			p.says(p.capped(nil, "mcp", "list").Stdout, 1, "32 MB")
		},
	})
}

func TestWebAndMemoryUnderACap(t *testing.T) {
	long := strings.Repeat("words ", 200_000)
	underACap(t, map[string]func(*testing.T, *trial){
		"a query and a fact": func(_ *testing.T, p *trial) {
			p.Run("config", "set", "rules", "allow save_memory").Want(0)
			results := p.turn(harness.Call("web_search", args{"query": long}), harness.Call("save_memory", args{"text": long}), harness.Call("search_memory", args{"query": long}))
			p.says(results[0], 1, "399")
			p.says(results[1], 1, "8192")
			p.says(results[2], 1, "8192")
		},
		"search results": func(t *testing.T, p *trial) {
			p.Setenv("TAVILY_API_KEY=tvly-for-a-test", "EMEND_TAVILY_URL="+serve(t, func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprintf(w, `{"results":[%s{}]}`, numbered(10_000, `{"title":"Result #","url":"https://example.invalid/#","content":"words"},`))
			}))
			if result := p.turn(harness.Call("web_search", args{"query": "words"}))[0]; strings.Count(result, "Result ") != 8 {
				t.Errorf("got %.2000s", result)
			}
		},
		"research": func(t *testing.T, p *trial) {
			var fetched atomic.Int32
			url := serve(t, func(w http.ResponseWriter, _ *http.Request) { fetched.Add(1); fmt.Fprint(w, "A page.") })
			p.Run("config", "set", "webPrivateHosts", strings.TrimPrefix(url, "http://")).Want(0)
			fake := p.answer(long, long, long) // the first may be set aside
			fake.AddSide(fakeprovider.Reply{Text: `{"route":"research_and_code","block":false,"reason":"it names pages"}`})
			p.capped(nil, "run", "--guard", "standard", "read"+numbered(500, " "+url+"/#")).Want(0)
			if requests := fake.Requests(); fetched.Load() != 3 {
				t.Errorf("%d pages were read", fetched.Load())
			} else {
				p.says(requests[len(requests)-1].Last().Text, 64, "words")
			}
		},
		"facts": func(t *testing.T, p *trial) {
			p.Run("config", "set", "rules", "allow save_memory").Want(0)
			var all harness.Step
			for i := range 2001 {
				all.Calls = append(all.Calls, harness.Call("save_memory", args{"text": fmt.Sprint("Fact number ", i)}).Calls...)
			}
			results := p.turn(all, harness.Call("search_memory", args{"query": "number"}))
			if p.says(results[2000], 1, "2000 facts"); strings.Count(results[2001], "Fact number") != 10 {
				t.Errorf("the search gave %.2000s", results[2001])
			}
		},
		"a download": func(t *testing.T, p *trial) {
			url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "text/html")
				_, _ = io.Copy(w, endless("<p>Some <b>words</b> of a page that never ends.</p>"))
			})
			p.Run("config", "set", "webPrivateHosts", strings.TrimPrefix(url, "http://")).Want(0)
			p.says(p.turn(harness.Call("read_url", args{"url": url}))[0], 32, "2 MB", "offset")
		},
		"requests to the memory service": func(t *testing.T, p *trial) {
			token := harness.JSON[struct{ Token string }](p.Run("memory", "token", "someone", "--json").Want(0)).Token
			service := p.start(nil, "memory", "serve", "--listen", "127.0.0.1:0")
			service.Await("plain HTTP")
			post := func(body io.Reader) int {
				request, _ := http.NewRequest(http.MethodPost, regexp.MustCompile(`http://\S+`).FindString(service.Output())+"/v1/search", body)
				request.Header.Set("Authorization", "Bearer "+token)
				// An http.Client would report the write that breaks off, if it came upon that before the answer.
				conn, err := net.Dial("tcp", request.URL.Host)
				if err != nil {
					t.Fatal(err, service.Output())
				}
				defer conn.Close()
				go func() { _ = request.Write(conn) }()
				response, err := http.ReadResponse(bufio.NewReader(conn), request)
				if err != nil {
					t.Fatal(err, service.Output())
				}
				defer response.Body.Close()
				return response.StatusCode
			}
			if status := post(io.MultiReader(strings.NewReader(`{"query":"`), endless("x"))); status != http.StatusRequestEntityTooLarge {
				t.Errorf("an endless request got HTTP %d", status)
			}
			for sent := 0; post(strings.NewReader(`{"query":"x"}`)) != http.StatusTooManyRequests; sent++ {
				if sent == 1000 {
					t.Fatal("no request was refused")
				}
			}
		},
	})
}
