package web_test

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"emend/test/fakeweb"
	"emend/test/testenv"
	"emend/tools/web"
)

func browserRig(t *testing.T) *rig {
	r := newRig(t)
	r.options.Browser = ""
	if _, err := web.New(r.options).Browser(); err != nil {
		testenv.Missing(t, err.Error())
	}
	return r
}

func TestChromiumRendersAScriptedPage(t *testing.T) {
	r := browserRig(t)
	r.serve("site.test/app", "text/html", `<div id=app>Loading</div><link rel=stylesheet href=a.css><script src="https://cdn.test/moved.js"></script>`)
	r.sites.Handle("cdn.test/moved.js", http.RedirectHandler("/app.js", http.StatusFound))
	r.serve("cdn.test/app.js", "text/javascript", `alert('hello');
		fetch('/data').then(r => r.json()).then(d => setTimeout(() => {
			document.title = 'Route ' + location.hash;
			app.innerHTML = '<h1>' + d.title + '</h1>`+prose+`<a href="next">Next</a><x-box></x-box>';
			app.querySelector('x-box').attachShadow({mode: 'open'}).innerHTML = '<p>Inside a component.</p>';
		}, 100))`)
	r.serve("site.test/data", "application/json", `{"title":"Café 6×7"}`)
	expect(t, r.read("https://site.test/app#/guide"), "Café 6×7", "Title: Route #/guide", "(https://site.test/next)", "Inside a component.", "Rendered in a browser", "!Loading")
	if resolved, dialed := r.Seen(); !slices.Equal(resolved, []string{"cdn.test", "site.test"}) || !slices.Equal(dialed, []string{fakeweb.Public + ":443"}) {
		t.Errorf("resolved %v and dialled %v", resolved, dialed)
	}
}

func TestChromiumHasNoNetworkOfItsOwn(t *testing.T) {
	r := browserRig(t)
	var reached atomic.Int64
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer udp.Close()
	go func() {
		if conn, err := tcp.Accept(); err == nil {
			reached.Add(1)
			conn.Close()
		}
	}()
	go func() {
		if _, _, err := udp.ReadFrom(make([]byte, 2000)); err == nil {
			reached.Add(100)
		}
	}()
	r.Admit(tcp.Addr().String())
	r.Answer("inside.test", []string{"127.0.0.1"})
	r.sites.Handle("/bounce", http.RedirectHandler("http://"+tcp.Addr().String(), http.StatusFound))
	r.sites.HandleFunc("/write", func(http.ResponseWriter, *http.Request) { reached.Add(10_000) })
	// An open request keeps the page from counting as settled, however long its attempts take to fail.
	tried := make(chan struct{})
	r.sites.HandleFunc("/tried", func(http.ResponseWriter, *http.Request) { close(tried) })
	r.sites.HandleFunc("/hold", func(_ http.ResponseWriter, req *http.Request) {
		select {
		case <-tried:
		case <-req.Context().Done():
		}
	})
	r.serve("/worker.js", "text/javascript", fmt.Sprintf(`fetch('http://%s', {mode: 'no-cors'}).then(() => postMessage('reached'), () => postMessage('failed'))`, tcp.Addr()))
	r.serve("/page", "text/html", strings.NewReplacer("$TCP", tcp.Addr().String(), "$UDP", udp.LocalAddr().String(), "$PORT", fmt.Sprint(tcp.Addr().(*net.TCPAddr).Port)).Replace(`
		<link rel=preconnect href="http://$TCP"><iframe src="http://$TCP/"></iframe><img src="http://$TCP/"><script src="http://$TCP/"></script>
		<script>
		const get = (url, method) => fetch(url, {mode: 'no-cors', method}).then(() => 'reached', () => 'failed');
		fetch('/hold');
		navigator.sendBeacon('http://$TCP/');
		Promise.all([
			get('http://$TCP/'), get('http://inside.test:$PORT/'), get('/bounce'), get('/write', 'POST'),
			new Promise(done => { new Worker('/worker.js').onmessage = e => done(e.data) }),
			new Promise(done => { const s = new WebSocket('ws://$TCP/'); s.onopen = () => done('reached'); s.onerror = () => done('failed') }),
			new Promise(done => {
				const peer = new RTCPeerConnection({iceServers: [{urls: 'stun:$UDP'}, {urls: 'turn:$TCP?transport=tcp', username: 'u', credential: 'c'}]});
				peer.onicecandidate = e => done(e.candidate ? 'reached' : 'failed');
				peer.createDataChannel('x');
				peer.setLocalDescription();
			}).catch(() => 'failed'),
		]).then(all => { document.body.innerHTML = '<main><p>' + all.join(' ') + '</p>`+prose+`</main>'; fetch('/tried') });
		</script>`))
	expect(t, r.read("http://site.test/page"), "failed failed failed failed failed failed failed")
	if n := reached.Load(); n != 0 {
		t.Errorf("the page got through (1 is TCP, 100 UDP, 10000 a POST): %d", n)
	}
}

func TestAScriptCannotLeaveHTTPS(t *testing.T) {
	r := browserRig(t)
	r.serve("/leave", "text/html", `<script>location = 'http://site.test/plain'</script>`)
	r.serve("/plain", "text/html", prose)
	expect(t, r.read("https://site.test/leave"), "error: ", "refused", "!one token")
	if _, dialed := r.Seen(); slices.Contains(dialed, fakeweb.Public+":80") {
		t.Errorf("dialled %v", dialed)
	}
}

func TestARenderHasABudget(t *testing.T) {
	if !testenv.Long() {
		t.Skip("it keeps Chromium busy for seconds")
	}
	for name, c := range map[string]struct{ requests, size, answered int }{
		"requests":   {400, 1, 299}, // the page itself is one
		"bytes":      {40, 4 << 20, 7},
		"a resource": {1, 8<<20 + 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := browserRig(t)
			r.serve("/part", "text/plain", strings.Repeat("x", c.size))
			r.serve("/page", "text/html", fmt.Sprintf(`<link rel=icon href="data:,"><script>
				Promise.all(Array.from({length: %d}, (_, i) => fetch('/part?' + i).then(r => r.text()).then(() => 1, () => 0)))
					.then(all => { document.body.innerHTML = '<main><p>Answered: ' + all.reduce((a, b) => a + b) + ' in all.</p>%s</main>' })
				</script>`, c.requests, prose))
			expect(t, r.read("http://site.test/page"), fmt.Sprintf("Answered: %d in all.", c.answered))
		})
	}
}
