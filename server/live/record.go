package live

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"emend/agent/guard/secret"
	"emend/agent/model"
)

// A Record is for a bug report.
type Record struct {
	Version string `json:"version"`
	System  string `json:"system"`
	Report
	Exchanges []Exchange `json:"exchanges"`
}

// An Exchange is one HTTP request, and what came of it.
type Exchange struct {
	Step     string `json:"step"`
	Method   string `json:"method"`
	URL      string `json:"url"`
	Request  Body   `json:"request"`
	Status   int    `json:"status,omitempty"`
	Response Body   `json:"response,omitzero"`
	Error    string `json:"error,omitempty"`

	secret http.Header // those of the request whose values the response may not repeat
}

// A Body is what went one way. Headers holds only their names, and Binary stands in for Text that is not UTF-8.
type Body struct {
	Headers []string `json:"headers"`
	Text    string   `json:"text,omitempty"`
	Binary  []byte   `json:"binary,omitempty"`
}

// maxBody bounds what is kept of one response.
const maxBody = 1 << 20

// A recording keeps what passes its tap, and learns from that what must be hidden.
type recording struct {
	step  string
	known func(string) string

	mu        sync.Mutex
	hidden    []string
	exchanges []*Exchange
}

func newRecording(c Config) *recording {
	r := &recording{known: c.Redact}
	for _, address := range c.Addresses {
		u, err := url.Parse(address)
		if err != nil {
			continue // it is never called
		}
		for _, values := range u.Query() {
			r.hide(values...)
		}
		// A gateway's path may hold a token, or name an account. Shorter parts are such as "v1beta" and "anthropic".
		r.hide(slices.DeleteFunc(strings.Split(u.Path, "/"), func(part string) bool { return len(part) < 12 })...)
	}
	return r
}

// hide leaves alone what is too short to be found by its value. No URL or header shows such a value either.
func (r *recording) hide(values ...string) {
	for _, value := range values {
		if len(value) >= 6 {
			r.hidden = append(r.hidden, value, url.QueryEscape(value), url.PathEscape(value))
		}
	}
	slices.SortFunc(r.hidden, func(a, b string) int { return len(b) - len(a) }) // one may hold another
}

func (r *recording) redact(s string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, value := range r.hidden {
		s = strings.ReplaceAll(s, value, secret.Placeholder)
	}
	return r.known(s)
}

// plainHeaders start the names of those whose values are no secret, and may turn up in a body by right.
var plainHeaders = []string{"Accept", "Content-", "User-Agent", "X-Stainless-", "Anthropic-Version", "Anthropic-Beta", "X-Goog-Api-Client"}

func (r *recording) tap(req *http.Request, next http.RoundTripper) (*http.Response, error) {
	var sent []byte
	if req.Body != nil {
		var err error
		sent, err = io.ReadAll(req.Body)
		if req.Body.Close(); err != nil {
			return nil, err
		}
		req = req.Clone(req.Context())
		req.Body = io.NopCloser(bytes.NewReader(sent))
	}
	x := &Exchange{Step: r.step, Method: req.Method, URL: address(*req.URL), Request: Body{Headers: slices.Sorted(maps.Keys(req.Header)), Binary: sent}, secret: http.Header{}}
	resp, err := next.RoundTrip(req)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.exchanges = append(r.exchanges, x)
	for name, values := range req.Header { // a service may quote them
		if !slices.ContainsFunc(plainHeaders, func(plain string) bool { return strings.HasPrefix(name, plain) }) {
			_, credential, _ := strings.Cut(values[0], " ")
			r.hide(slices.DeleteFunc(append([]string{credential}, values...), func(value string) bool { return len(value) < model.Distinct })...)
			x.secret[name] = values
		}
	}
	if err != nil {
		x.Error = err.Error()
		return nil, err
	}
	x.Status, x.Response.Headers = resp.StatusCode, slices.Sorted(maps.Keys(resp.Header))
	resp.Body = copied{resp.Body, r, x}
	return resp, nil
}

// address leaves out the user, and every value of the query but those that the SDKs set.
func address(u url.URL) string {
	query := u.Query()
	for name := range query {
		if name != "alt" && name != "api-version" {
			query.Set(name, "REDACTED")
		}
	}
	u.User, u.RawQuery = nil, query.Encode()
	return u.String()
}

// copied is a response's body that adds what is read to its Exchange.
type copied struct {
	io.ReadCloser
	recording *recording
	exchange  *Exchange
}

func (c copied) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.recording.mu.Lock()
	defer c.recording.mu.Unlock()
	if body := &c.exchange.Response; len(body.Binary) < maxBody {
		body.Binary = append(body.Binary, p[:n]...)
	}
	if err != nil && err != io.EOF && c.exchange.Error == "" {
		c.exchange.Error = err.Error()
	}
	return n, err
}

// Exchanges returns all that has gone over the wire, redacted.
func (t *Trial) Exchanges() []Exchange {
	r := t.recording
	all := []Exchange{}
	r.mu.Lock()
	for _, x := range r.exchanges {
		all = append(all, *x)
	}
	r.mu.Unlock()
	for i := range all {
		x := &all[i]
		x.URL, x.Error = r.redact(x.URL), r.redact(model.WithoutHeaders(x.Error, x.secret))
		x.Response.Binary, x.secret = []byte(model.WithoutHeaders(string(x.Response.Binary), x.secret)), nil
		for _, body := range []*Body{&x.Request, &x.Response} {
			shown := r.redact(string(body.Binary))
			if body.Binary = []byte(shown); utf8.ValidString(shown) {
				body.Text, body.Binary = shown, nil
			}
		}
	}
	return all
}
