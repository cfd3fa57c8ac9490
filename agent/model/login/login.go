// Package login gets the credentials that do not last: a cloud's, and those that a command of the user's prints.
package login

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"emend/agent/model"
	"emend/workspace/text"
)

// An Account says where credentials come from: Key, or else Command, or else wherever the cloud's SDK finds them.
type Account struct {
	Route, Key, Command      string
	Project, Region, Profile string
	Provider, Scope          string // Scope is EntraScope's, and "" for an ordinary resource
}

// A Credential authorizes requests for a while.
type Credential struct {
	// Token is a key or an access token. Without one, AWS's keys sign the request.
	Token                              string
	AccessKey, SecretKey, SessionToken string
	// Timed means that the credential states its own end, as a token does and an API key does not.
	Timed bool

	Project, QuotaProject, Region string
	// Source says, for the user, where it came from. It is "" for the account's Key.
	Source string
}

// An Error means that there is no credential to be had.
type Error struct {
	Cause, Advice string
	// Either means that the cloud's login service failed, and not the user's login.
	Busy, Unreachable bool
}

func (e *Error) Error() string { return e.Cause + "; " + e.Advice }

// maxSaid leaves room for Azure's SDK, which tells of three logins that it lacks before the one that `az` has.
const maxSaid = 1000

func failed(what string, err error, advice string) *Error {
	return &Error{Cause: what + ": " + text.Line(err.Error(), maxSaid), Advice: advice}
}

// A Login keeps an account's credential fresh. It is safe for concurrent use.
type Login struct {
	Account
	// Limit is how long a command or a cloud may take to give a credential.
	Limit time.Duration

	conceal        func(secrets ...string)
	busy           chan struct{}
	held           Credential
	renew, expires time.Time
}

// New looks for nothing until Get. Each secret goes to conceal before it is used.
func New(a Account, conceal func(secrets ...string)) *Login {
	return &Login{Account: a, Limit: usualLimit, conceal: conceal, busy: make(chan struct{}, 1)}
}

const usualLimit = time.Minute

// usualLife is how long a credential that states no end is used before it is fetched again.
const usualLife = 5 * time.Minute

// Get returns a credential that has not expired. Given the one that a service refused, it fetches another, which may
// turn out the same.
func (l *Login) Get(ctx context.Context, refused Credential) (Credential, error) {
	select {
	case l.busy <- struct{}{}:
		defer func() { <-l.busy }()
	case <-ctx.Done():
		return Credential{}, ctx.Err()
	}
	now := time.Now().Round(0) // the monotonic clock stands still while the machine sleeps
	usable := l.held != (Credential{}) && l.held != refused && (!l.held.Timed || now.Before(l.expires))
	if usable && now.Before(l.renew) {
		return l.held, nil
	}
	c, expires, err := l.fetch(ctx)
	switch {
	case err != nil && usable: // renewing early is what lets a bad minute pass
		return l.held, nil
	case err != nil:
		return Credential{}, cmp.Or(ctx.Err(), err)
	}
	l.conceal(c.Token, c.SecretKey, c.SessionToken)
	if c.Timed = !expires.IsZero(); c.Timed {
		l.renew = expires.Add(-min(expires.Sub(now)/4, usualLife))
	} else {
		l.renew = now.Add(usualLife)
	}
	l.held, l.expires = c, expires
	return c, nil
}

func (l *Login) fetch(ctx context.Context) (c Credential, expires time.Time, err error) {
	ctx, stop := context.WithTimeoutCause(ctx, l.Limit, fmt.Errorf("there was no answer within %s", l.Limit))
	defer stop()
	if c.Token = l.Key; l.Key == "" && l.Command != "" {
		if c.Token, err = run(ctx, l.Command); err != nil {
			return c, expires, err
		}
		c.Source, expires = "the key that keyCommand prints", expiry(c.Token)
	}
	switch {
	case model.Cloud(l.Route) == "":
	case c.Token == "":
		return l.search(ctx)
	default:
		err = l.complete(ctx, &c, &expires)
	}
	return c, expires, err
}

// Advice says how to mend a credential that is missing or refused.
func (a Account) Advice() string {
	switch {
	case a.Key != "":
		return "set a valid key with `emend config set-key " + a.Route + "`; a key in the environment comes first"
	case a.Command != "":
		return "run the command in the setting keyCommand yourself, and check what it prints"
	case a.Route == model.Vertex:
		return "run `gcloud auth application-default login`, or name a service account's file in GOOGLE_APPLICATION_CREDENTIALS"
	case a.Route == model.Bedrock:
		return "run `aws sso login` or `aws configure`, name the profile in the setting awsProfile, or save an API key with `emend config set-key bedrock`"
	}
	return "run `az login`, or save a key with `emend config set-key azure`"
}
