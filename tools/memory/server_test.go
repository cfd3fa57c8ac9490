package memory_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"emend/test/testenv"
	"emend/tools/memory"
)

// serve runs a real server whose clock stands still until the returned function moves it.
func serve(t *testing.T, o memory.ServerOptions) (url string, server *memory.Server, pass func(time.Duration)) {
	var passed atomic.Int64
	start := time.Now()
	o.Now = func() time.Time { return start.Add(time.Duration(passed.Load())) }
	if o.Dir == "" {
		o.Dir = t.TempDir()
	}
	server = memory.NewServer(o)
	ctx, cancel := context.WithCancel(context.Background())
	urls, done := make(chan string, 1), make(chan error, 1)
	go func() { done <- server.Serve(ctx, ":0", func(url string) { urls <- url }) }()
	select {
	case url = <-urls:
	case err := <-done:
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cancel()
		if err := errors.Join(<-done, server.Close()); err != nil {
			t.Error(err)
		}
	})
	if !strings.HasPrefix(url, "http://127.0.0.1:") {
		t.Fatalf("listening on %s", url)
	}
	return url, server, func(d time.Duration) { passed.Add(int64(d)) }
}

func issue(t *testing.T, server *memory.Server, user string) func() (string, error) {
	token, _, err := server.Issue(t.Context(), user, 0)
	if err != nil {
		t.Fatal(err)
	}
	return func() (string, error) { return token, nil }
}

func TestAFactFollowsItsUserAndNoOther(t *testing.T) {
	url, server, _ := serve(t, memory.ServerOptions{})
	first := issue(t, server, "first")
	laptop := open(t, memory.Options{URL: url + "/", Token: first, Project: "/home/a/app"})
	desktop := open(t, memory.Options{URL: url, Token: first, Project: "/srv/app"})
	elsewhere := open(t, memory.Options{URL: url, Token: first, Project: "/srv/site"})
	stranger := open(t, memory.Options{URL: url, Token: issue(t, server, "second"), Project: "/srv/app"})

	fact := add(t, laptop, "prefer tabs", false)
	add(t, laptop, "app builds with make", true)
	finds(t, desktop, "tabs", "prefer tabs")
	finds(t, desktop, "make", "app builds with make")
	finds(t, elsewhere, "make tabs", "prefer tabs")
	finds(t, stranger, "make tabs")
	finds(t, stranger, "*")
	if all, err := stranger.List(t.Context()); err != nil || len(all) > 0 {
		t.Errorf("another user listed %v, %v", all, err)
	}
	if err := stranger.Forget(t.Context(), fact.ID); !errors.Is(err, memory.ErrNotFound) {
		t.Errorf("another user forgetting it: %v", err)
	}
	if err := desktop.Forget(t.Context(), fact.ID); err != nil {
		t.Fatal(err)
	}
	if all, err := laptop.List(t.Context()); err != nil || len(all) != 1 || all[0].Project != "app" {
		t.Errorf("listed %v, %v", all, err)
	}
}

func TestTokens(t *testing.T) {
	dir := t.TempDir()
	url, _, pass := serve(t, memory.ServerOptions{Dir: dir})
	issuer := memory.NewServer(memory.ServerOptions{Dir: dir})
	defer issuer.Close()
	check := func(token string, want error) {
		t.Helper()
		if user, err := memory.Verify(t.Context(), url, token); !errors.Is(err, want) || want == nil && user != "first" {
			t.Errorf("got %q and %v, want %v", user, err, want)
		}
	}
	old, _ := issue(t, issuer, "first")()
	check(old+"\r\n", nil)
	token, _ := issue(t, issuer, "first")()
	check(old, memory.ErrUnauthorized)
	if len(token) != 64 || strings.Contains(testenv.Read(t, dir, "memory-server.db"), token) {
		t.Errorf("the token %s is malformed, or stored as it is", token)
	}
	pass(memory.DefaultLifetime - time.Hour)
	check(token, nil)
	pass(2 * time.Hour)
	check(token, memory.ErrUnauthorized)

	token, _, _ = issuer.Issue(t.Context(), "first", 2*memory.DefaultLifetime)
	check(token, nil)
	if err := issuer.Revoke(t.Context(), "first"); err != nil {
		t.Fatal(err)
	}
	check(token, memory.ErrUnauthorized)
	fails(t, issuer.Revoke(t.Context(), "first"), "has no token")
	for _, user := range []string{"", " ", "a\nb"} {
		_, _, err := issuer.Issue(t.Context(), user, 0)
		fails(t, err, "user's name")
	}
}

func TestServerLimits(t *testing.T) {
	url, server, pass := serve(t, memory.ServerOptions{HoldsSecret: holdsSecret})
	token, _ := issue(t, server, "first")()
	other, _ := issue(t, server, "second")()
	send := func(method, route, token, body string) int {
		req, _ := http.NewRequest(method, url+"/api/cli/"+route, strings.NewReader(body))
		req.Header.Set("Authorization", "Bearer "+token)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		return resp.StatusCode
	}
	for body, want := range map[string]int{
		`{"text":"` + strings.Repeat(`\ud83d\ude00`, 8192) + `"}`: 200, `{"text":"` + strings.Repeat("a", 8193) + `"}`: 400,
		`{"text":"` + strings.Repeat("a", 140_000) + `"}`: 413, `{"text":7}`: 400, `{`: 400, ``: 400, `{"text":"hunter2"}`: 400,
	} {
		if got := send("POST", "memory", token, body); got != want {
			t.Errorf("%.30s got %d, want %d", body, got, want)
		}
	}
	if got := [3]int{send("GET", "verify", token, ""), send("POST", "other", token, ""), send("POST", "memory/search", "", `{"query":"a"}`)}; got != [3]int{405, 404, 401} {
		t.Errorf("got %v", got)
	}
	for _, flooder := range []string{token, "guess"} {
		for range 60 {
			send("POST", "verify", flooder, "")
		}
		if got := [2]int{send("POST", "verify", flooder, ""), send("POST", "verify", other, "")}; got != [2]int{429, 200} {
			t.Errorf("the flooder and a bystander got %v", got)
		}
	}
	pass(time.Second)
	if got := send("POST", "verify", token, ""); got != 200 {
		t.Errorf("after a pause: %d", got)
	}
}

// canned is another maker's service: it has only the three routes, and gives one reply.
func canned(t *testing.T, status int, reply string) string {
	bodies := map[string]string{"/api/cli/verify": ``, "/api/cli/memory": `{"text":"a fact"}`, "/api/cli/memory/search": `{"query":"q"}`}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		want, known := bodies[r.URL.Path]
		if !known {
			http.NotFound(w, r)
			return
		}
		if body, _ := io.ReadAll(r.Body); r.Method != "POST" || r.Header.Get("Authorization") != "Bearer tok3n" || string(body) != want {
			t.Errorf("got %s %s %s", r.Method, r.URL, body)
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestOnlyA401CondemnsAToken(t *testing.T) {
	for _, c := range []struct {
		status      int
		reply, want string
	}{
		{503, "<h1>waking up</h1>", "same token"},
		{500, `{"success":false,"message":"lost tok3n"}`, "lost [REDACTED]"},
		{429, `{"error":"slow down"}`, "slow down"},
		{307, ``, "HTTP 307"},
		{200, `{"success":false,"message":"no"}`, "refused the request"},
		{200, `<html>`, "check the memory URL"},
	} {
		_, err := memory.Verify(t.Context(), canned(t, c.status, c.reply), "tok3n")
		if fails(t, err, c.want); errors.Is(err, memory.ErrUnauthorized) {
			t.Errorf("%d condemned the token", c.status)
		}
	}
	if user, err := memory.Verify(t.Context(), canned(t, 200, `{"ok":true,"userId":42}`), "tok3n"); user != "42" || err != nil {
		t.Errorf("got %q, %v", user, err)
	}
	_, err := memory.Verify(t.Context(), "", "tok3n")
	fails(t, err, "emend memory serve")
	// With no token, nothing would be sent even if the address were accepted.
	_, err = memory.Verify(t.Context(), "http://memory.invalid", "")
	fails(t, err, "must use https")
	_, err = memory.Verify(t.Context(), canned(t, 200, ""), "")
	fails(t, err, "emend login")
}

func TestAnotherServicesData(t *testing.T) {
	for data, want := range map[string][]string{
		`null`: nil, `[]`: nil, `"one"`: {"one"}, `["one","two"]`: {"one", "two"},
		`[{"id":7,"text":"one"},{"memory":"two"}]`: {"one", `{"memory":"two"}`}, `{"hits":["one"]}`: {`{"hits":["one"]}`},
	} {
		s := open(t, memory.Options{URL: canned(t, 200, `{"success":true,"data":`+data+`}`), Token: func() (string, error) { return "tok3n", nil }})
		add(t, s, "a fact", false)
		finds(t, s, "q", want...)
		_, err := s.List(t.Context())
		fails(t, err, "can only save and search")
	}
}
