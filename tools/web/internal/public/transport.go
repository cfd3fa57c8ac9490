// Package public is an HTTP transport that reaches public addresses only.
package public

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"code.dny.dev/ssrf"
	"golang.org/x/net/idna"
)

// Network is what a Transport reaches the world through. Only RootCAs may be nil.
type Network struct {
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	Proxy   func(*url.URL) (*url.URL, error)
	RootCAs *x509.CertPool
}

// A Transport resolves each request's host, checks every answer, and connects to those answers alone.
type Transport struct {
	network Network
	inner   *http.Transport
}

// A route is what RoundTrip settled for the dialer. The dialer never sees a name, so DNS cannot change its mind.
type route struct {
	addresses []netip.Addr
	proxy     *url.URL
}

type (
	routeKey  struct{}
	exemptKey struct{}
)

// NewTransport returns a Transport over n.
func NewTransport(n Network) *Transport {
	t := &Transport{network: n}
	t.inner = &http.Transport{
		DialContext:            t.dial,
		TLSClientConfig:        &tls.Config{RootCAs: n.RootCAs},
		TLSHandshakeTimeout:    15 * time.Second,
		ForceAttemptHTTP2:      true,
		IdleConnTimeout:        30 * time.Second,
		MaxResponseHeaderBytes: 256 << 10,
	}
	return t
}

// Exempt lets the requests made under the returned context reach u's host and port, whatever its address.
func Exempt(ctx context.Context, u *url.URL) context.Context {
	return context.WithValue(ctx, exemptKey{}, HostPort(u))
}

// HostPort returns u's host in lower case, with its port spelled out.
func HostPort(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

// CheckURL refuses what is wrong with a URL whatever its host resolves to.
func CheckURL(u *url.URL) error {
	switch {
	case u.Scheme != "http" && u.Scheme != "https":
		return errors.New("only http and https URLs can be read")
	case u.Hostname() == "":
		return errors.New("the URL has no host")
	case u.User != nil:
		return errors.New("a URL with a user name or password is not sent")
	}
	return nil
}

// CloseIdleConnections drops the connections that were kept for reuse.
func (t *Transport) CloseIdleConnections() { t.inner.CloseIdleConnections() }

// RoundTrip sends one request, and refuses a response that redirects from HTTPS to HTTP.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	r, err := t.route(req.Context(), req.URL)
	if err != nil {
		return nil, err
	}
	resp, err := t.inner.RoundTrip(req.WithContext(context.WithValue(req.Context(), routeKey{}, r)))
	if err != nil {
		return nil, err
	}
	if next, err := resp.Location(); err == nil && resp.StatusCode/100 == 3 && req.URL.Scheme == "https" && next.Scheme == "http" {
		resp.Body.Close()
		return nil, errors.New("refused a redirect from HTTPS to plain HTTP")
	}
	return resp, nil
}

func (t *Transport) route(ctx context.Context, u *url.URL) (r route, err error) {
	if err := CheckURL(u); err != nil {
		return r, err
	}
	if r.proxy, err = t.network.Proxy(u); err != nil {
		return r, fmt.Errorf("the proxy setting is not valid: %w", err)
	}
	host := strings.ToLower(u.Hostname())
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		host = ascii
	}
	if literal, err := netip.ParseAddr(host); err == nil {
		r.addresses = []netip.Addr{literal}
	} else if r.addresses, err = t.network.Resolve(ctx, host); err != nil || len(r.addresses) == 0 {
		err = fmt.Errorf("%.253s has no address: %w", host, cmp.Or(err, errors.New("empty DNS answer")))
		if r.proxy != nil {
			err = fmt.Errorf("%w (a name must resolve on this machine, even behind a proxy, so that its address can be checked)", err)
		}
		return r, err
	}
	if ctx.Value(exemptKey{}) == HostPort(u) {
		return r, nil
	}
	for _, address := range r.addresses {
		if !isPublic(address) {
			return r, fmt.Errorf("refused %.253s, because %s is a private, loopback or reserved address", host, address.Unmap())
		}
	}
	return r, nil
}

func isPublic(address netip.Addr) bool {
	// An IPv6-only network hands out each IPv4 host inside this prefix.
	if ssrf.IPv6NAT64Prefix.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return ssrf.New().SafeAddr(address.Unmap()) == nil
}

// dial tries the checked addresses with staggered starts, so that a network with broken IPv6 costs no time-out.
func (t *Transport) dial(ctx context.Context, _, target string) (net.Conn, error) {
	r, _ := ctx.Value(routeKey{}).(route)
	_, port, err := net.SplitHostPort(target)
	if err != nil || len(r.addresses) == 0 {
		return nil, fmt.Errorf("no checked address for %s", target)
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	type outcome struct {
		conn net.Conn
		err  error
	}
	outcomes := make(chan outcome)
	attempt := func(address netip.Addr) {
		conn, err := t.connect(ctx, r.proxy, net.JoinHostPort(address.Unmap().String(), port))
		select {
		case outcomes <- outcome{conn, err}:
		case <-ctx.Done():
			if err == nil {
				conn.Close()
			}
		}
	}
	for left, failed := r.addresses, 0; failed < len(r.addresses); {
		var next <-chan time.Time
		if len(left) > 0 {
			go attempt(left[0])
			left, next = left[1:], time.After(300*time.Millisecond)
		}
		select {
		case o := <-outcomes:
			if o.err == nil {
				return o.conn, nil
			}
			failed, err = failed+1, cmp.Or(err, o.err)
		case <-next:
		case <-ctx.Done():
			return nil, cmp.Or(err, ctx.Err())
		}
	}
	return nil, err
}
