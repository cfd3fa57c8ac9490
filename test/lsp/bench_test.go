package lsp_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	fake "emend/test/fakeeditor"
	"emend/test/fakeprovider"
	"emend/test/harness"
)

func percentiles(b *testing.B, name string, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, name+"-p50-ms")
	b.ReportMetric(times[len(times)*95/100].Seconds()*1000, name+"-p95-ms")
}

// endlessModel streams 100 words a second until its client leaves, and returns its base URL.
func endlessModel(b *testing.B) string {
	side, err := url.Parse(fakeprovider.New(b).URL)
	must(b, err)
	proxy := httputil.NewSingleHostReverseProxy(side)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); !bytes.Contains(body, []byte(`"tools"`)) {
			proxy.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for tick := time.Tick(10 * time.Millisecond); r.Context().Err() == nil; <-tick {
			_, _ = io.WriteString(w, `data: {"choices":[{"index":0,"delta":{"content":"word "}}]}`+"\n\n")
			w.(http.Flusher).Flush()
		}
	}))
	b.Cleanup(server.Close)
	return server.URL
}

// BenchmarkTyping types into a file of 10,000 lines and 200 hunks while a turn streams, and asks for code actions after
// each key. It times round trips, so each figure includes the pipe. Keys come every 30 ms, as when one is held down.
func BenchmarkTyping(b *testing.B) {
	var text strings.Builder
	for i := range 10000 {
		fmt.Fprintf(&text, "line %d of the file: %s\n", i, map[bool]string{true: "old", false: "same"}[i%50 == 25])
	}
	for _, client := range []string{"plain", "panel"} {
		b.Run(client, func(b *testing.B) {
			p := harness.New(b, map[string]string{"a.txt": text.String()})
			renew := harness.Call("edit_file", harness.Args{"path": "a.txt", "old": "old", "new": "new", "replace_all": true})
			p.Run("run", "--no-verify", "--provider", "script", "--script", p.Script(renew, "Done."), "renew").Want(0)
			e := fake.Start(p, fake.Options{Panel: client == "panel", Settings: fake.Object{"provider": "compatible", "model": "endless", "baseUrl": endlessModel(b)}})
			e.Open("a.txt")
			var draft struct {
				Session string
				Hunks   []struct{}
			}
			if e.Must("emend/draft", fake.Object{}, &draft); len(draft.Hunks) != 200 {
				b.Fatalf("%d hunks", len(draft.Hunks))
			}
			e.Must("emend/task", fake.Object{"prompt": "talk", "session": draft.Session, "provider": "compatible", "model": "endless"}, nil)
			e.Await("emend/event", "word")
			var events atomic.Int64
			e.OnEvent(func(string) { events.Add(1) })
			var keys, actions []time.Duration
			for pace := time.Tick(30 * time.Millisecond); b.Loop(); <-pace {
				e.TypeUnsent("a.txt", fake.Position{Line: 5000}, "x")
				start := time.Now()
				e.Flush()
				_ = e.Call("barrier", nil, nil) // refused in wire order, so after the keystroke
				typed := time.Now()
				if offered := e.Actions("a.txt", 5025); !strings.Contains(offered[0].Title, "this hunk") {
					b.Fatal(offered[0].Title)
				}
				keys, actions = append(keys, typed.Sub(start)), append(actions, time.Since(typed))
			}
			e.Must("emend/cancel", fake.Object{}, nil) // fails if the turn had stopped
			percentiles(b, "keystroke", keys)
			percentiles(b, "action", actions)
			b.ReportMetric(float64(events.Load())/b.Elapsed().Seconds(), "events/s")
		})
	}
}

// BenchmarkEventFromAnotherProcess times an event from just before another process is asked to append it, until it
// reaches an editor that follows the session.
func BenchmarkEventFromAnotherProcess(b *testing.B) {
	p := harness.New(b, nil)
	options := fake.Options{Panel: true, Settings: settings(p, harness.Step{Text: "Busy.\n", WaitFor: filepath.Join(p.Home, "never")})}
	other, e := fake.Start(p, options), fake.Start(p, options)
	other.Must("emend/task", fake.Object{"prompt": "wait"}, nil)
	e.Must("emend/subscribe", fake.Object{}, nil)
	e.Await("emend/event", "Busy.")
	arrived := make(chan time.Time, 1)
	e.OnEvent(func(params string) {
		if strings.Contains(params, `"type":"steer"`) {
			arrived <- time.Now()
		}
	})
	var times []time.Duration
	for pace := time.Tick(70 * time.Millisecond); b.Loop(); <-pace {
		start := time.Now()
		other.Must("emend/steer", fake.Object{"text": "go on"}, nil)
		times = append(times, (<-arrived).Sub(start))
	}
	percentiles(b, "event", times)
}
