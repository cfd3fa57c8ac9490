package web_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"emend/test/fakeweb"
)

// These addresses reach only the injected dialer, which opens no socket for them.
var notPublic = []string{
	"127.0.0.1", "127.8.9.1", "0.0.0.0", "10.1.2.3", "172.16.0.9", "192.168.7.7", "169.254.7.7", "100.64.0.7", "192.0.2.1", "198.18.0.1", "224.0.0.7", "255.255.255.255",
	"::1", "::", "fe80::7", "fd00::7", "ff02::7", "2001:db8::1", "::ffff:127.0.0.1", "::ffff:10.1.2.3", "64:ff9b::a01:203", "2002:a01:203::1",
}

func TestAddressesThatAreNotPublicAreNeverDialled(t *testing.T) {
	r := newRig(t)
	r.sites.HandleFunc("/go", func(w http.ResponseWriter, req *http.Request) {
		http.Redirect(w, req, req.FormValue("to"), http.StatusFound)
	})
	for _, address := range notPublic {
		literal := address
		if strings.Contains(address, ":") {
			literal = "[" + address + "]"
		}
		r.Answer("only.test", []string{address})
		r.Answer("mixed.test", []string{fakeweb.Public, address})
		for _, target := range []string{"http://" + literal + "/", "https://only.test/", "http://MIXED.test:8080/"} {
			expect(t, r.read(target), "error: ", "private, loopback or reserved")
			expect(t, r.read("http://site.test/go?to="+url.QueryEscape(target)), "error: ", "private, loopback or reserved")
		}
	}
	expect(t, r.read("http://[2606:4700::1%25eth0]/"), "private, loopback or reserved")
	if _, dialed := r.Seen(); !slices.Equal(dialed, []string{fakeweb.Public + ":80"}) {
		t.Errorf("dialled %v", dialed)
	}
}

func TestTheCheckedAddressIsTheOneDialled(t *testing.T) {
	r := newRig(t)
	r.serve("/", "text/plain", "hello")
	r.Answer("site.test", []string{fakeweb.Public}, []string{"10.1.2.3"})
	expect(t, r.read("https://site.test/"), "hello")
	expect(t, r.read("https://site.test/"), "private, loopback or reserved")
	if _, dialed := r.Seen(); !slices.Equal(dialed, []string{fakeweb.Public + ":443"}) {
		t.Errorf("dialled %v", dialed)
	}

	r.Answer("site.test", []string{"2606:4700::1", fakeweb.Public})
	expect(t, r.read("site.test/no-scheme?next=https://x.test"), "hello", "Source: https://site.test/no-scheme")
	expect(t, r.read("https://bücher.test/"), "hello")
	r.Answer("impostor.test", []string{fakeweb.Public})
	expect(t, r.read("https://impostor.test/"), "error: ", "certificate")
	expect(t, r.read("https://nowhere.test/"), "error: ", "has no address")
}

func TestRedirects(t *testing.T) {
	r := newRig(t)
	r.serve("/end", "text/plain", "arrived")
	for from, to := range map[string]string{"/up": "https://cdn.test/end", "/down": "HTTP://site.test/end", "/loop": "/loop", "/file": "file:///nothing", "/user": "https://a:b@site.test/end"} {
		r.sites.Handle(from, http.RedirectHandler(to, http.StatusMovedPermanently))
	}
	expect(t, r.read("http://site.test/up"), "arrived", "Source: https://cdn.test/end")
	expect(t, r.read("https://site.test/down"), "error: ", "from HTTPS to plain HTTP")
	expect(t, r.read("https://site.test/loop"), "error: ", "10 redirects")
	expect(t, r.read("https://site.test/file"), "error: ", "only http and https")
	expect(t, r.read("https://site.test/user"), "error: ", "user name or password")
	for _, address := range []string{"file:///nothing", "ftp://site.test/", "", "javascript:alert(1)", "https://"} {
		expect(t, r.read(address), "error: ")
	}
}

func TestAListedPrivateHostIsReadOnlyWhenAskedForByName(t *testing.T) {
	r := newRig(t)
	inside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "the wiki") }))
	defer inside.Close()
	address := inside.Listener.Addr().String()
	r.Admit(address)
	r.sites.Handle("/", http.RedirectHandler(inside.URL, http.StatusFound))
	expect(t, r.read(inside.URL), "private, loopback or reserved")
	r.options.PrivateHosts = []string{address}
	expect(t, r.read(inside.URL), "the wiki")
	expect(t, r.read("http://site.test/"), "private, loopback or reserved")
	expect(t, r.read("http://127.0.0.1:1/"), "private, loopback or reserved")
}

func TestAProxyIsGivenTheCheckedAddress(t *testing.T) {
	r := newRig(t)
	r.serve("site.test/", "text/plain", "through the tunnel")
	asked := make(chan string, 10)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Proxy-Authorization") != "Basic bWU6cHc=" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		asked <- req.Method + " " + req.RequestURI
		far, err := r.Dial(req.Context(), "tcp", req.RequestURI)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}))
	defer proxy.Close()
	via := &url.URL{Scheme: "http", Host: proxy.Listener.Addr().String(), User: url.UserPassword("me", "pw")}
	r.Admit(via.Host)
	r.options.Proxy = func(*url.URL) (*url.URL, error) { return via, nil }

	for scheme, port := range map[string]string{"https": ":443", "http": ":80"} {
		expect(t, r.read(scheme+"://site.test/"), "through the tunnel")
		expect(t, <-asked, "CONNECT "+fakeweb.Public+port)
	}
	r.Answer("inside.test", []string{"10.1.2.3"})
	expect(t, r.read("https://inside.test/"), "private, loopback or reserved")
	expect(t, r.read("https://only-the-proxy-knows.test/"), "even behind a proxy")
	if len(asked) > 0 {
		t.Errorf("the proxy was asked for %s", <-asked)
	}
	via.User = url.UserPassword("me", "mistyped")
	expect(t, r.read("https://site.test/"), "gave no tunnel", "HTTP 407", "!mistyped")
}
