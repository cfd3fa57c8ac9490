package fakeweb

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"
)

// Public is the address that an Internet's sites resolve to. It is only ever a label: Dial maps it to loopback.
const Public = "93.184.215.14"

// An Internet is a resolver and a dialer with a few sites behind them, on ports 80 and 443.
type Internet struct {
	// RootCAs vouches for the sites.
	RootCAs *x509.CertPool

	mu               sync.Mutex
	routes           map[string]string
	answers          map[string][][]string
	resolved, dialed []string
}

// NewInternet serves handler under the given host names.
func NewInternet(t testing.TB, handler http.Handler, hosts ...string) *Internet {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: hosts, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	plain, secure := httptest.NewServer(handler), httptest.NewUnstartedServer(handler)
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.EnableHTTP2 = true
	secure.StartTLS()
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)

	n := &Internet{RootCAs: x509.NewCertPool(), answers: map[string][][]string{}, routes: map[string]string{
		Public + ":80": plain.Listener.Addr().String(), Public + ":443": secure.Listener.Addr().String(),
	}}
	n.RootCAs.AddCert(certificate)
	for _, host := range hosts {
		n.Answer(host, []string{Public})
	}
	return n
}

// Answer sets host's DNS answers, one for each look-up. The last is repeated.
func (n *Internet) Answer(host string, answers ...[]string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.answers[host] = answers
}

// Admit lets Dial reach a loopback server of the test's own.
func (n *Internet) Admit(address string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.routes[address] = address
}

// Resolve looks a name up.
func (n *Internet) Resolve(_ context.Context, host string) ([]netip.Addr, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.resolved = append(n.resolved, host)
	answers := n.answers[host]
	if len(answers) == 0 {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	if len(answers) > 1 {
		n.answers[host] = answers[1:]
	}
	var addresses []netip.Addr
	for _, address := range answers[0] {
		addresses = append(addresses, netip.MustParseAddr(address))
	}
	return addresses, nil
}

// Dial connects to the sites and to admitted servers. For any other address it opens no socket.
func (n *Internet) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	n.mu.Lock()
	n.dialed = append(n.dialed, address)
	target, ok := n.routes[address]
	n.mu.Unlock()
	if !ok {
		return nil, fmt.Errorf("no route to %s", address)
	}
	return new(net.Dialer).DialContext(ctx, network, target)
}

// Seen returns the distinct names that were looked up and addresses that were dialled, sorted.
func (n *Internet) Seen() (resolved, dialed []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(n.resolved))), slices.Compact(slices.Sorted(slices.Values(n.dialed)))
}
