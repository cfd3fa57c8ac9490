package fakeprovider

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image/png"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// An exchange is one request being judged and answered.
type exchange struct {
	Request
	url     *url.URL
	body    object
	account string
	serial  int
	models  []Model

	status int // of the first refusal
	reason string

	images, longestSide int

	cached   map[string]int
	prefix   string   // a hash of the prompt so far
	size     int      // and its size
	prefixes []prefix // those that the cache may hold
}

type prefix struct {
	hash string
	size int
}

func (x *exchange) refuse(status int, format string, args ...any) {
	if x.status == 0 {
		x.status, x.reason = status, fmt.Sprintf(format, args...)
	}
}

func (x *exchange) refuseIf(bad bool, format string, args ...any) {
	if bad {
		x.refuse(http.StatusBadRequest, format, args...)
	}
}

func (x *exchange) allowOnly(o object, where string, names ...string) {
	for name := range o {
		x.refuseIf(!slices.Contains(names, name), "Unknown name %q at %s", name, where)
	}
}

func (x *exchange) authorize(keys ...string) {
	if !slices.Contains(keys, Key) {
		// Real services quote the key too.
		x.refuse(http.StatusUnauthorized, "Incorrect API key provided: %s", cmp.Or(keys...))
	}
}

func (x *exchange) bearer() string {
	return strings.TrimPrefix(x.Header.Get("Authorization"), "Bearer ")
}

// sign is stateless, so that a session can go on against another server, as after a restart.
func (x *exchange) sign(content ...any) string { return hash(x.account, x.Provider, content) }

func hash(content ...any) string {
	sum := sha256.Sum256([]byte(encode(content)))
	return base64.StdEncoding.EncodeToString(sum[:18])
}

// extend adds a piece to the prompt.
func (x *exchange) extend(piece any) {
	x.prefix, x.size = hash(x.prefix, piece), x.size+len(encode(piece))
	x.prefixes = append(x.prefixes, prefix{x.prefix, x.size})
}

func (x *exchange) tokens() int { return len(x.Body) / 4 }

// usage reads the longest known prefix from the cache and stores the whole prompt, as an implicit cache does.
func (x *exchange) usage(r Reply) Usage {
	u := Usage{Input: x.tokens(), Reasoning: len(r.Thinking) / 4}
	u.Output = u.Reasoning + len(r.Text+encode(r.Calls))/4
	for _, p := range x.prefixes {
		u.CacheRead = min(max(u.CacheRead, x.cached[p.hash]/4), u.Input)
	}
	x.cached[x.prefix] = x.size
	return *cmp.Or(r.Usage, &u)
}

// message returns the message that a role is adding to.
func (x *exchange) message(role string) *Message {
	if len(x.Messages) == 0 || x.Last().Role != role {
		x.Messages = append(x.Messages, Message{Role: role})
	}
	return &x.Messages[len(x.Messages)-1]
}

func (m *Message) say(text string) {
	if m.Text != "" && m.Role == "user" {
		m.Text += "\n\n"
	}
	m.Text += text
}

// image checks one against the strictest service's limits, and returns its media type.
func (x *exchange) image(mediaType, data string) string {
	raw, err := base64.StdEncoding.DecodeString(data)
	x.refuseIf(err != nil || http.DetectContentType(raw) != mediaType, "The image is not valid %s", mediaType)
	x.refuseIf(len(data) > 5<<20, "image exceeds 5 MB maximum") // the clouds' limit for Claude, which counts the base64
	x.refuseIf(len(x.Body) > 20<<20, "Request payload size exceeds the limit")
	size, _ := png.DecodeConfig(bytes.NewReader(raw))
	x.refuseIf(max(size.Width, size.Height) > 8000, "At least one of the image dimensions exceed max allowed size: 8000 pixels")
	x.images, x.longestSide = x.images+1, max(x.longestSide, size.Width, size.Height)
	x.refuseIf(x.images > 20 && x.longestSide > 2000, "At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels")
	x.refuseIf(x.images > 100, "Too many images: %d > 100", x.images)
	x.refuseIf(x.Provider == "gemini" && mediaType == "image/gif", "Unsupported MIME type: image/gif")
	return mediaType
}

func (x *exchange) imageURL(dataURL string) string {
	mediaType, data, _ := strings.Cut(strings.TrimPrefix(dataURL, "data:"), ";base64,")
	return x.image(mediaType, data)
}

// pair checks that each call has one result in the next message, and each result a call in the one before.
func (x *exchange) pair(unanswered, orphan, duplicate string) {
	seen := map[string]bool{}
	var open []Call
	for _, m := range append(slices.Clip(x.Messages), Message{}) {
		for _, r := range m.Results {
			i := slices.IndexFunc(open, func(c Call) bool { return c.ID == r.ID })
			if x.refuseIf(i < 0, orphan, r.ID); i >= 0 {
				open = slices.Delete(open, i, i+1)
			}
		}
		for _, c := range open {
			x.refuseIf(true, unanswered, c.ID)
		}
		open = slices.Clone(m.Calls)
		for _, c := range open {
			x.refuseIf(seen[c.ID], duplicate, c.ID)
			seen[c.ID] = true
		}
	}
	x.refuseIf(len(x.Messages) == 0, "at least one message is required")
}

func (x *exchange) tool(name, pattern string, schema object, rules schemaRules) {
	x.match("tool name", name, pattern)
	x.refuseIf(slices.Contains(x.Tools, name), "tool names must be unique: %s", name)
	x.Tools = append(x.Tools, name)
	x.checkSchema(name, schema, rules)
}

func (x *exchange) match(what, s, pattern string) {
	ok, _ := regexp.MatchString(pattern, s)
	x.refuseIf(!ok, "%s %q should match pattern '%s'", what, s, pattern)
}

func (x *exchange) answerSchema(schema object, rules schemaRules) {
	if schema != nil {
		x.checkSchema("the answer", schema, rules)
		x.Schema = json.RawMessage(encode(schema))
	}
}

func (x *exchange) callID(kind string, n int) string {
	return fmt.Sprintf("%s_%s", kind, strings.NewReplacer("+", "x", "/", "y").Replace(hash(x.prefix, x.serial, n)))
}

// An object is decoded JSON. Its accessors give zero values for what is absent or of another type.
type object map[string]any

func asObject(v any) object {
	o, _ := v.(map[string]any)
	return o
}

func (o object) object(name string) object { return asObject(o[name]) }

func (o object) text(name string) string {
	s, _ := o[name].(string)
	return s
}

func (o object) number(name string) int {
	n, _ := o[name].(float64)
	return int(n)
}

func (o object) has(name string) bool {
	_, ok := o[name]
	return ok
}

func (o object) list(name string) []object {
	var objects []object
	values, _ := o[name].([]any)
	for _, v := range values {
		objects = append(objects, asObject(v))
	}
	return objects
}

// blocks reads content that is a list of blocks or, for short, a string.
func (o object) blocks(name, textType string) []object {
	if s, ok := o[name].(string); ok {
		return []object{{"type": textType, "text": s}}
	}
	return o.list(name)
}

func encode(v any) string {
	var b strings.Builder
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	if err := e.Encode(v); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func decode(text string) (o object) {
	_ = json.Unmarshal([]byte(text), &o) // nil says that it was no object
	return o
}

func sse(event object) string {
	if name := event.text("type"); name != "" {
		return "event: " + name + "\ndata: " + encode(event) + "\n\n"
	}
	return "data: " + encode(event) + "\n\n"
}

// halves splits text in two between characters, so that clients must join what they are sent.
func halves(text string) []string {
	runes := []rune(text)
	return slices.DeleteFunc([]string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}, func(s string) bool { return s == "" })
}

// finish returns the wire's word for a reply's end.
func finish(r Reply, text, calls, truncated, refused string) string {
	switch {
	case r.Finish == Truncated:
		return truncated
	case r.Finish == Refused:
		return refused
	case len(r.Calls) > 0:
		return cmp.Or(r.Finish, calls)
	}
	return cmp.Or(r.Finish, text)
}

// arguments returns the pieces in which a call's arguments are streamed.
func arguments(r Reply, n int) []string {
	pieces := halves(r.Calls[n].Args)
	if r.Finish == Truncated && n == len(r.Calls)-1 {
		return pieces[:len(pieces)/2]
	}
	return pieces
}
