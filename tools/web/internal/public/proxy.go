package public

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/proxy"
)

// connect reaches a checked address. A proxy is asked for a tunnel to that address, and is not given the name to
// resolve: its answer could be a private host.
func (t *Transport) connect(ctx context.Context, via *url.URL, address string) (conn net.Conn, err error) {
	if via == nil {
		return t.network.Dial(ctx, "tcp", address)
	}
	if via.Scheme == "http" || via.Scheme == "https" {
		conn, err = t.tunnel(ctx, via, address)
	} else {
		conn, err = t.socks(ctx, via, address)
	}
	if err != nil {
		return nil, fmt.Errorf("the proxy %s gave no tunnel to %s: %w", via.Host, address, err)
	}
	return conn, nil
}

func (t *Transport) tunnel(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	raw, err := t.network.Dial(ctx, "tcp", HostPort(via))
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { raw.Close() })
	conn := raw
	if via.Scheme == "https" {
		conn = tls.Client(raw, &tls.Config{ServerName: via.Hostname(), RootCAs: t.network.RootCAs})
	}
	err = requestTunnel(conn, via.User, address)
	if !stop() || err != nil {
		raw.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return conn, nil
}

func requestTunnel(conn net.Conn, user *url.Userinfo, address string) error {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := req.Write(conn); err != nil {
		return err
	}
	// Nothing is lost in the buffer: in both HTTP and TLS the client speaks first.
	resp, err := http.ReadResponse(bufio.NewReader(conn), req)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("HTTP %d", resp.StatusCode)
	}
	return err
}

func (t *Transport) socks(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	dialer, err := proxy.FromURL(via, dialFunc(func(network, address string) (net.Conn, error) {
		return t.network.Dial(ctx, network, address)
	}))
	if err != nil {
		return nil, err
	}
	if d, ok := dialer.(proxy.ContextDialer); ok {
		return d.DialContext(ctx, "tcp", address)
	}
	return dialer.Dial("tcp", address)
}

type dialFunc func(network, address string) (net.Conn, error)

func (f dialFunc) Dial(network, address string) (net.Conn, error) { return f(network, address) }
