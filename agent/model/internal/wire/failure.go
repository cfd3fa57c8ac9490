package wire

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"emend/agent/model"
	"emend/agent/model/login"
	"emend/workspace/text"
)

// A Dud is a finished reply that is of no use, but may be if asked for again.
type Dud string

func (d Dud) Error() string { return string(d) }

// A failure is what to do about an error.
type failure struct {
	cause, advice string
	kind          error // that of a model.Failure
	schedule
	wait     time.Duration // that the service asks for
	overflow *model.OverflowError

	body    string // in lower case
	badKey  bool
	invalid bool // the request itself was at fault
	stale   bool // for its signed thinking
	images  bool // for an image
}

const (
	tryLater  = "try again later, or choose another model with --model"
	checkURL  = "check the base URL (--base-url)"
	checkLink = "check the network, the base URL (--base-url) and HTTPS_PROXY"
)

// cloudAdvice is for a model that a cloud does not have, or does not let the account use.
var cloudAdvice = map[string]string{
	model.Vertex:  "check that the model is enabled for you in that project (cloudProject) and region (cloudRegion); the newer models are only in global, us and eu",
	model.Bedrock: "check that you may invoke the model in that region (cloudRegion), or give its inference profile's id with --model",
	model.Azure:   "check that --model names a deployment of that resource, and that you have a role which may use it",
}

func (c *client) explain(err error) *failure {
	var (
		rejection   *Rejection
		overflow    *model.OverflowError
		dud         Dud
		tooLong     endless
		certificate *tls.CertificateVerificationError
		plainHTTP   tls.RecordHeaderError
		network     *net.OpError
		loggedOut   *login.Error
	)
	switch {
	case errors.As(err, &rejection):
		return c.explainRejection(rejection)
	case errors.As(err, &loggedOut) && loggedOut.Busy:
		return &failure{cause: loggedOut.Cause, advice: loggedOut.Advice, kind: model.ErrUnavailable, schedule: overloaded}
	case errors.As(err, &loggedOut) && loggedOut.Unreachable:
		return &failure{cause: loggedOut.Cause, advice: loggedOut.Advice, kind: model.ErrUnavailable, schedule: unreachable}
	case errors.As(err, &loggedOut):
		return &failure{cause: loggedOut.Cause, advice: loggedOut.Advice}
	case errors.As(err, &overflow):
		return &failure{overflow: overflow}
	case errors.As(err, &dud):
		return &failure{cause: c.Model.ID + " " + c.quote(string(dud)), advice: "rephrase the task, or choose another model with --model", schedule: useless}
	case errors.Is(err, errSilent):
		return &failure{cause: fmt.Sprintf("%s sent nothing for %s", c.name(), c.Idle), advice: tryLater, kind: model.ErrUnavailable, schedule: unreachable}
	case errors.As(err, &tooLong):
		return &failure{cause: fmt.Sprintf("the reply from %s %v", c.name(), tooLong), advice: "limit the server's output, or " + checkURL}
	case errors.Is(err, ErrUnfinished):
		return &failure{cause: "the reply from " + c.name() + " broke off", advice: "check the network, and try again", kind: model.ErrUnavailable, schedule: broken}
	}
	f := &failure{cause: "cannot reach " + c.name() + ": " + c.quote(err.Error()), advice: checkLink, kind: model.ErrUnavailable, schedule: unreachable}
	switch {
	case errors.As(err, &certificate):
		f.kind, f.schedule, f.advice = nil, schedule{}, "if a proxy signs your traffic, add its certificate to the system's store"
	case errors.As(err, &plainHTTP):
		f.kind, f.schedule, f.advice = nil, schedule{}, "that server does not speak TLS, so its base URL starts with http://"
	case !errors.As(err, &network) || network.Op == "read" || network.Op == "write":
		f.cause, f.schedule = "no usable reply from "+c.name()+": "+c.quote(err.Error()), broken
	case network.Op == "proxyconnect":
		f.advice = "check the proxy that HTTPS_PROXY or HTTP_PROXY names"
	case c.Provider == "compatible":
		f.advice = "start the model's server, or " + checkURL
	}
	return f
}

func (c *client) explainRejection(r *Rejection) *failure {
	message, code, stated := r.read()
	status := cmp.Or(stated, http.StatusInternalServerError)
	f := &failure{body: strings.ToLower(r.Body), advice: "if it happens again, start a new session or choose another model with --model"}
	f.cause = strings.TrimSuffix(fmt.Sprintf("%s answered %d: %s", c.name(), status, cmp.Or(c.quote(message), http.StatusText(status))), ".")
	has := func(signs ...string) bool { return containsAny(f.body, signs...) }
	switch {
	case status < 300:
		f.cause, f.advice = c.name()+" did not answer with a stream of events", checkURL
	case status < 400:
		f.cause, f.advice = fmt.Sprintf("%s redirects to %s", c.name(), c.quote(r.header.Get("Location"))), "a key never follows a redirect, so "+checkURL
	case containsAny(code, policyCodes...):
		f.kind, f.advice = model.ErrPolicy, "the service's policy ends this conversation; review what the agent did, and start a new session"
	case strings.Contains(code, "content_filter"):
		f.advice = "the deployment's content filter blocked the request; rephrase it in a new session, or ask its owner to change the filter"
	case status == 413 || status != 429 && has("exceeds the maximum number of tokens", "prompt is too long", "prompt too long", "input is too long",
		"context_length_exceeded", "exceeds the context window", "exceed_context_size_error", "maximum context length", "exceed context limit",
		"the input token count is"):
		f.overflow = &model.OverflowError{Window: r.window(), Detail: f.cause}
	case status < 429 && has(workspaceHeader):
		f.advice = "put the workspace's id, from the Claude Console, in the setting headers: `emend config set anthropic.headers '" + workspaceHeader + ": ID'`"
		if len(c.Headers) > 0 {
			f.advice += ", and give your other headers after it, since that replaces them"
		}
	case status == 401 || has("api_key_invalid", "api key not valid") || status == 403 && has("security token", "request signature", "api key is valid", "token has expired"):
		f.badKey, f.advice = true, c.keyAdvice()
	case status == 402 && !r.passes(status) || has(spentSigns...):
		f.advice = "add credit to the account, or raise its spending limit"
	case c.Route != model.Direct && (status == 403 || status == 404 && !has("not persisted") || has("model identifier", "on-demand throughput", "publisher model")):
		f.advice = cloudAdvice[c.Route]
	case status == 429 && has("limit: 0,", `limit: 0\n`, `limit: 0"`):
		f.kind, f.advice = model.ErrUnavailable, "the account has no quota for this model; turn on billing, or choose another model with --model"
	case status == 429 && has("request too large"):
		f.kind, f.advice = model.ErrUnavailable, "one request is over the account's limit for a minute; raise that limit, or set a smaller contextWindow"
	case status == 429 && (has("perday", "per-day") || has("per day") && r.wait() == 0):
		f.kind, f.advice = model.ErrUnavailable, "today's quota is used up; wait until it resets, or choose another model with --model"
	case status == 403 || has("user location is not supported"):
		f.advice = "check that the key may use " + c.Model.ID + " from where you are"
	case status == 407:
		f.advice = "put the proxy's user and password in HTTPS_PROXY or HTTP_PROXY"
	case has("--jinja"):
		f.advice = "start llama-server with --jinja"
	case has("--enable-auto-tool-choice"):
		f.advice = "start vLLM with --enable-auto-tool-choice and --tool-call-parser"
	case has("does not support tools", "support tool use"):
		f.advice = "choose a model that can call tools with --model"
	case has("too many states"):
		f.advice = "there are too many tools for this model; remove an MCP server with `emend mcp remove`"
	case has("image input", "support image", "support vision", "multimodal") || status == 400 && has("image"):
		f.images, f.invalid = true, status == 400
	case status < 429 && !has(NoEncryption) && has("thought_signature", "thought signature", "bound to a different conversation", "in `thinking` block",
		"`redacted_thinking`", "encrypted_content", "encrypted content", "items are not persisted", "required following item", "required 'reasoning' item",
		"different azure openai resource"):
		f.stale = true
	case status == 404:
		f.advice = "check that " + c.Model.ID + " is the model's name (--model), and " + checkURL
	case r.passes(status):
		f.kind, f.schedule, f.wait, f.advice = model.ErrUnavailable, overloaded, r.wait(), tryLater
		// A local server answers 500 to much that never passes, such as a model too large for its memory.
		if status == 500 && f.wait == 0 && (stated == 0 || c.Provider == "compatible") {
			f.schedule = erring
		}
		if r.header.Get("X-Should-Retry") == "false" && f.wait == 0 { // Anthropic's and OpenAI's word that waiting is in vain
			f.schedule = schedule{}
		}
	default:
		f.invalid = true
		if has("effort", "thinking", "reasoning") {
			f.advice = "choose another level with --reasoning, or leave it unset for the model's default"
		}
	}
	return f
}

func containsAny(s string, signs ...string) bool {
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(s, sign) })
}

// name is the provider and its host. The rest of a base URL may hold a secret.
func (c *client) name() string {
	if u, err := url.Parse(c.BaseURL); err == nil {
		return c.Provider + " (" + cmp.Or(u.Host, model.Cloud(c.Route)) + ")"
	}
	return c.Provider
}

// quote makes a service's words safe to show and to store: one short printable line, without the key or a header's value.
func (c *client) quote(s string) string {
	s = text.Printable(s)
	if len(c.Key) >= 4 { // a shorter one is a placeholder, and would match ordinary words
		s = strings.ReplaceAll(s, c.Key, "[REDACTED]")
	}
	return text.Line(model.WithoutHeaders(s, c.Headers), 500)
}
