// Package fakeprovider is a strict stand-in for the hosted model APIs. One server speaks Gemini's generateContent,
// Anthropic's Messages, OpenAI's Responses and Chat Completions, and refuses what the real services refuse.
//
//	fake := fakeprovider.New(t,
//		fakeprovider.Reply{Calls: []fakeprovider.Call{{Name: "read_file", Args: `{"path":"a.go"}`}}},
//		fakeprovider.Reply{Text: "done"})
//	// ... run with fake.BaseURL("gemini") and fakeprovider.Key ...
//	results := fake.Requests()[1].Last().Results
//
// A request that offers tools takes the next reply. Any other is a side request, which takes the next side reply or
// gets the plainest value of its schema. The test fails if a request was refused and Rejections was never asked.
package fakeprovider

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"emend/agent/model/script"
)

// Key is the only key that the server accepts. The compatible wire also accepts none.
const Key = "fake-provider-key-0123456789"

// Providers returns the names of the providers that the server stands in for.
func Providers() []string { return []string{"gemini", "anthropic", "openai", "compatible"} }

// A Server is the fake service. It is safe for concurrent use.
type Server struct {
	URL string

	closing chan struct{}

	mu             sync.Mutex
	steps, side    []Reply
	models         []Model
	requests       []Request
	rejections     []string
	window, serial int
	account        string
	cached         map[string]int // the size of each prefix that is in the prompt cache
}

// New starts a server on loopback, until the test ends.
func New(t testing.TB, replies ...Reply) *Server {
	s := &Server{steps: slices.Clone(replies), closing: make(chan struct{}), cached: map[string]int{}}
	server := httptest.NewServer(s)
	s.URL = server.URL
	t.Cleanup(func() {
		close(s.closing)
		server.Close()
		for _, r := range s.Rejections() {
			t.Errorf("the fake provider refused a request: %s", r)
		}
	})
	return s
}

// BaseURL returns the base URL in the form that a provider's users give it.
func (s *Server) BaseURL(provider string) string {
	if provider == "openai" || provider == "compatible" {
		return s.URL + "/v1"
	}
	return s.URL
}

// Env returns the variables that point gemini, anthropic or openai at the server.
func (s *Server) Env(provider string) []string {
	name := strings.ToUpper(provider)
	return []string{name + "_API_KEY=" + Key, strings.Replace(name, "GEMINI", "GOOGLE_GEMINI", 1) + "_BASE_URL=" + s.BaseURL(provider)}
}

// Add queues replies for requests that offer tools.
func (s *Server) Add(replies ...Reply) { s.locked(func() { s.steps = append(s.steps, replies...) }) }

// AddSide queues replies for requests that offer none.
func (s *Server) AddSide(replies ...Reply) { s.locked(func() { s.side = append(s.side, replies...) }) }

// SetWindow makes a request of more tokens than this, at four bytes each, an overflow. It takes no reply.
func (s *Server) SetWindow(tokens int) { s.locked(func() { s.window = tokens }) }

// ChangeAccount invalidates every signature given out so far. Until then, all servers accept each other's.
func (s *Server) ChangeAccount() { s.locked(func() { s.account += "+" }) }

// Requests returns the valid requests that offered tools, oldest first.
func (s *Server) Requests() []Request { return s.received(true) }

// SideRequests returns the valid requests that offered no tools, oldest first.
func (s *Server) SideRequests() []Request { return s.received(false) }

// Rejections returns, and so excuses, the reasons for which requests were refused since it was last called.
func (s *Server) Rejections() (reasons []string) {
	s.locked(func() { reasons, s.rejections = s.rejections, nil })
	return reasons
}

func (s *Server) received(tools bool) (requests []Request) {
	s.locked(func() { requests = slices.Clone(s.requests) })
	return slices.DeleteFunc(requests, func(r Request) bool { return (len(r.Tools) > 0) != tools })
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// A wire is one API.
type wire interface {
	// read checks x.body and fills in x.Request.
	read(x *exchange)
	// events returns the stream for a reply. The last `ending` events finish it, starting within its last call.
	events(x *exchange, r Reply) (events []string, ending int)
	failure(status int, message string) string
	overflow(tokens, window int) string
}

func route(path string) (string, wire) {
	switch {
	case strings.HasSuffix(path, ":streamGenerateContent"):
		return "gemini", gemini{}
	case path == "/v1/messages":
		return "anthropic", anthropic{}
	case path == "/v1/responses":
		return "openai", responses{}
	case path == "/v1/chat/completions":
		return "compatible", chat{}
	}
	return "", nil
}

// ServeHTTP lets a test put the service behind a server of its own.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet && (r.URL.Path == "/v1/models" || r.URL.Path == "/v1beta/models") {
		s.list(w, r)
		return
	}
	provider, api := route(r.URL.Path)
	if api == nil || r.Method != http.MethodPost {
		s.locked(func() { s.rejections = append(s.rejections, "no such route: "+r.Method+" "+r.URL.Path) })
		http.NotFound(w, r)
		return
	}
	raw, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client gave up
	}
	x := &exchange{Request: Request{Provider: provider, Header: r.Header, Body: raw}, url: r.URL}
	var reply Reply
	s.locked(func() { reply = s.answer(api, x) })
	s.write(w, r, api, x, reply)
}

func (s *Server) answer(api wire, x *exchange) Reply {
	s.serial++
	x.account, x.serial, x.cached, x.models = s.account, s.serial, s.cached, s.models
	x.refuseIf(json.Unmarshal(x.Body, &x.body) != nil, "the body is not a JSON object")
	api.read(x)
	queue := &s.steps
	if len(x.Tools) == 0 {
		queue = &s.side
	}
	if x.status != 0 {
		s.rejections = append(s.rejections, x.Provider+": "+x.reason)
		if x.status == http.StatusOK {
			return Reply{}
		}
		return Reply{Status: x.status, Text: x.reason}
	}
	s.requests = append(s.requests, x.Request)
	switch {
	case s.window > 0 && x.tokens() > s.window:
		return Reply{Status: http.StatusBadRequest, Body: api.overflow(x.tokens(), s.window)}
	case len(*queue) > 0:
		reply := (*queue)[0]
		*queue = (*queue)[1:]
		return reply
	case len(x.Tools) > 0:
		s.rejections = append(s.rejections, "no reply is left for: "+x.Last().String())
		return Reply{Status: http.StatusBadRequest, Text: "the fake provider has no reply left"}
	case x.Schema != nil:
		return Reply{Text: string(script.Plainest(x.Schema))}
	}
	return Reply{Text: "ok"}
}

func (s *Server) write(w http.ResponseWriter, r *http.Request, api wire, x *exchange, reply Reply) {
	hold := func(until <-chan struct{}) bool {
		select {
		case <-until:
			return true
		case <-r.Context().Done():
		case <-s.closing:
		}
		return false
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if reply.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
	}
	for name, value := range reply.Header {
		w.Header().Set(name, value)
	}
	switch {
	case reply.Fault == Mute:
		hold(nil)
		return
	case reply.Status != 0:
		w.WriteHeader(reply.Status)
		_, _ = io.WriteString(w, cmp.Or(reply.Body, api.failure(reply.Status, cmp.Or(reply.Text, http.StatusText(reply.Status)))))
		return
	}
	var events []string
	var ending int
	s.locked(func() { events, ending = api.events(x, reply) })
	if reply.Body != "" {
		events, ending = []string{reply.Body}, 0
	}
	send := func(events ...string) {
		for _, e := range events {
			_, _ = io.WriteString(w, e)
		}
		w.(http.Flusher).Flush()
	}
	send(events[:len(events)-ending]...)
	if reply.Wait != nil && !hold(reply.Wait) {
		return
	}
	switch reply.Fault {
	case Cut:
	case Reset:
		panic(http.ErrAbortHandler)
	case Silent:
		hold(nil)
	case Failed:
		send(sse(object{"type": "response.failed", "response": object{"status": "failed", "error": object{"code": reply.Code, "message": reply.Message}}}))
	case Overloaded:
		event := "data: " + api.failure(http.StatusServiceUnavailable, "Overloaded") + "\n\n"
		if x.Provider == "anthropic" || x.Provider == "openai" {
			event = "event: error\n" + event
		}
		send(event)
	default:
		send(events[len(events)-ending:]...)
	}
}
