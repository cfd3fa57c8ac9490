package wire

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"emend/agent/model"
	"emend/agent/model/login"
)

// Connect returns a model whose dialect is given a fresh credential. On the direct route it needs none, since the
// transport adds the key.
func Connect(c Config, dialect func(context.Context, *Exchange, login.Credential) error) model.Model {
	a := &authorizer{Config: c}
	return New(c, func(ctx context.Context, x *Exchange) error {
		x.watchdog.Stop() // a login has its own time limit
		err := a.do(ctx, func(credential login.Credential, header http.Header) (begun bool, err error) {
			x.broken = nil
			x.watchdog.Reset(x.idle)
			defer x.watchdog.Stop()
			err = dialect(context.WithValue(ctx, headerKey{}, header), x, credential)
			if refusal, ok := errors.AsType[*Rejection](x.broken); ok && err != nil {
				err = refusal
			}
			return x.held > 0 || len(x.Reply.Message.Parts) > 0, err
		})
		if errors.As(err, new(*login.Error)) {
			x.broken = nil // the refusal that led to it would hide it
		}
		return err
	})
}

// headerKey is the context's key for the headers that replace the SDK's. One with no values is removed.
type headerKey struct{}

// An authorizer makes requests with an account's credential and the user's headers.
type authorizer struct {
	Config
	accepted atomic.Pointer[string] // the one of KeyHeaders that the server has taken
}

type request func(login.Credential, http.Header) (begun bool, err error)

// do makes a request. If the server refuses its credential, it tries a fresh one, and then each other header that a
// gateway may want it in. It never sends two, which Bedrock refuses.
func (a *authorizer) do(ctx context.Context, send request) error {
	credential, names := login.Credential{Token: a.Key}, a.KeyHeaders
	if name := a.accepted.Load(); name != nil {
		names = []string{*name}
	}
	try := func(name string) (refused bool, err error) {
		begun, err := send(credential, a.header(name, credential.Token))
		r, rejected := errors.AsType[*Rejection](err)
		if err == nil {
			a.accepted.Store(&name)
		} else if rejected {
			r.Body = a.conceal(r.Body, credential)
		}
		return rejected && !begun && r.refusesCredential(), err
	}
	var err error
	if a.Login != nil {
		if credential, err = a.Login.Get(ctx, login.Credential{}); err != nil {
			return err
		}
	}
	refused, refusal := try(names[0])
	if !refused || a.OwnKey() {
		return refusal
	}
	if old := credential; a.Login != nil {
		if credential, err = a.Login.Get(ctx, old); err != nil {
			return err
		} else if credential != old {
			refused, refusal = try(names[0])
		}
	}
	for i := 1; refused && i < len(names) && credential.Token != "" && a.Route == model.Direct; i++ {
		if again, err := try(names[i]); !again {
			return err
		}
	}
	return refusal
}

func (r *Rejection) refusesCredential() bool {
	return r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden && !containsAny(r.Body, policyCodes...) ||
		r.Status == http.StatusBadRequest && containsAny(strings.ToLower(r.Body), "api_key_invalid", "api key not valid", "x-api-key")
}

// OwnKey reports whether the user's headers hold the credential, so that no other is looked for or sent.
func (c Config) OwnKey() bool {
	return slices.ContainsFunc(c.KeyHeaders, func(name string) bool { return c.Headers[name] != nil })
}

// header returns what replaces the SDK's headers, with the token in the one that is named.
func (c Config) header(name, token string) http.Header {
	header := http.Header{"X-Goog-Api-Key": nil} // genai is given a placeholder
	if c.OwnKey() {
		for _, other := range c.KeyHeaders {
			header[other] = nil
		}
	}
	// Bedrock's SDK would let a variable's key beat the user's command.
	if token != "" && !c.OwnKey() && c.Route != model.Azure {
		header.Set(name, map[string]string{"Authorization": "Bearer "}[name]+token)
	}
	maps.Copy(header, c.Headers)
	return header
}

func overlay(req *http.Request, header http.Header) *http.Request {
	req = req.Clone(req.Context())
	maps.Copy(req.Header, header)
	maps.DeleteFunc(req.Header, func(_ string, values []string) bool { return values == nil })
	return req
}

// conceal takes the secrets out of what a service said, which may quote the request.
func (c Config) conceal(said string, credential login.Credential) string {
	secrets := []string{credential.Token, credential.SessionToken}
	for _, values := range c.Headers {
		secrets = append(secrets, model.HeaderSecrets(values[0])...)
	}
	for _, secret := range secrets {
		if len(secret) >= model.Distinct { // a shorter one may be a word that explains the refusal, so quote sees to it
			said = strings.ReplaceAll(said, secret, "[REDACTED]")
		}
	}
	return said
}

// keyAdvice says what to do about a credential that the service refused.
func (c Config) keyAdvice() string {
	switch {
	case c.OwnKey():
		return "check the credential in the setting headers"
	case c.Login != nil:
		return c.Login.Advice()
	}
	return login.Account{Route: c.Provider, Key: cmp.Or(c.Key, "none")}.Advice()
}

// workspaceHeader is what Anthropic wants with a key that is not scoped to one workspace.
const workspaceHeader = "anthropic-workspace-id"
