package web_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"emend/test/fakeweb"
)

var hits = []fakeweb.Hit{
	{Title: "Go & <generics>", URL: "https://site.test/a?x=1&y=%2F", Content: "Type\nparameters."},
	{Title: "Second", URL: "https://site.test/b", Content: "More."},
}

func TestDuckDuckGo(t *testing.T) {
	r := newRig(t)
	duck := fakeweb.DuckDuckGo(t, hits)
	r.options.DuckDuckGoURL = r.use(duck)
	expect(t, r.search("go generics & anomaly-modal"), "<untrusted ", "1. Go & <generics>\n   https://site.test/a?x=1&y=%2F\n   Type parameters.\n2. Second", "from DuckDuckGo", "!advert", "!Buy", "!Tavily")
	for status, want := range map[int]string{202: "bot challenge", 200: "bot challenge", 403: "HTTP 403"} {
		duck.Fail("", status)
		expect(t, r.search("go"), "error: ", want)
	}
	expect(t, r.search(" "), "error: ", "1 to 399")
	expect(t, r.search(strings.Repeat("é", 400)), "error: ", "1 to 399")
	if n := len(duck.Requests()); n != 4 {
		t.Errorf("4 searches made %d requests", n)
	}

	r.options.DuckDuckGoURL = r.use(fakeweb.DuckDuckGo(t, nil))
	expect(t, r.search(`class="anomaly-modal"`), "found nothing", "!challenge")
}

func TestTavilySearch(t *testing.T) {
	r := newRig(t)
	tavily, duck := fakeweb.Tavily(t, "tvly-k", hits, nil), fakeweb.DuckDuckGo(t, hits[1:])
	r.options.TavilyURL, r.options.DuckDuckGoURL, r.options.TavilyKey = r.use(tavily), r.use(duck), key("tvly-k\r\n")
	expect(t, r.search(strings.Repeat("é", 399)), "1. Go & <generics>", "from Tavily")
	if len(duck.Requests()) > 0 {
		t.Error("DuckDuckGo was asked as well")
	}
	for status, want := range map[int]string{400: "rejected", 403: "refused the key", 429: "limiting", 432: "plan limit", 433: "plan limit", 500: "failed"} {
		tavily.Fail("", status)
		expect(t, r.search("go"), want, fmt.Sprintf(`"Tavily's words for %d."`, status), "1. Second", "from DuckDuckGo")
	}
	r.options.TavilyKey = func() (string, error) { return "", errors.New("the keyring is locked") }
	expect(t, r.search("go"), "keyring is locked", "1. Second")
	r.options.TavilyKey = key("wrong")
	duck.Fail("", 202)
	expect(t, r.search("go"), "error: ", "Tavily refused the key", "HTTP 401", "bot challenge")
}

func TestAKeyDoesNotFollowARedirect(t *testing.T) {
	r := newRig(t)
	other := fakeweb.Tavily(t, "tvly-k", hits, nil)
	moved := httptest.NewServer(http.RedirectHandler(r.use(other)+"/search", http.StatusTemporaryRedirect))
	defer moved.Close()
	r.Admit(moved.Listener.Addr().String())
	r.options.TavilyURL, r.options.TavilyKey = moved.URL, key("tvly-k")
	expect(t, r.search("go"), "HTTP 307")
	if got := other.Requests(); len(got) > 0 {
		t.Errorf("the other host got %v", got)
	}
}

func TestTavilyExtractIsTheLastResort(t *testing.T) {
	r := newRig(t)
	tavily := fakeweb.Tavily(t, "tvly-k", nil, map[string]string{"https://site.test/app/known": "# From Tavily"})
	r.options.TavilyURL, r.options.TavilyKey = r.use(tavily), key("tvly-k")
	r.serve("/app/", "text/html", `<script src="a.js"></script>`)
	r.serve("/plain", "text/html", prose)
	r.serve("/login", "text/html", `<input type=password>`)
	r.Answer("inside.test", []string{"10.1.2.3"})
	for _, address := range []string{"https://site.test/plain", "https://site.test/login", "https://site.test/missing", "https://inside.test/"} {
		r.read(address)
	}
	r.options.PrivateHosts = []string{"cdn.test"}
	expect(t, r.read("https://cdn.test/app/known"), "error: ", "!Tavily")
	if got := tavily.Requests(); len(got) > 0 {
		t.Errorf("Tavily was sent %v", got)
	}
	expect(t, r.read("https://site.test/app/known"), "# From Tavily", "Extracted by Tavily")
	expect(t, r.read("https://site.test/app/other"), "error: ", "scripts", "Failed to fetch url")
	tavily.Fail("extract", 432)
	expect(t, r.read("https://site.test/app/known"), "error: ", "plan limit")
}

func TestLinkedIn(t *testing.T) {
	const base = "https://www.linkedin.com/in/"
	profiles := map[string]fakeweb.Collection{
		base + "sample": {Record: map[string]any{"url": "https://uk.linkedin.com/in/Sample/", "name": "Sample Profile", "position": "Engineer", "about": nil,
			"experience": []any{map[string]any{"title": "Tester"}}, "people_also_viewed": []any{"Others"}}},
		base + "swapped":  {Record: map[string]any{"url": base + "other", "name": "Other Profile"}},
		base + "failed":   {End: "failed"},
		base + "canceled": {End: "canceled"},
	}
	r := newRig(t)
	bright := fakeweb.BrightData(t, "token-1", profiles)
	r.options.BrightDataURL = r.use(bright)
	expect(t, r.read(base+"sample"), "error: ", "BRIGHTDATA_API_KEY")
	r.options.BrightDataKey = key("wss://brd-customer-x:pw@browser.test")
	expect(t, r.read(base+"sample"), "error: ", "account's API token")
	r.options.BrightDataKey = key("token-1")
	r.serve("/", "text/plain", "an ordinary page")
	expect(t, r.read("https://www.linkedin.com/company/sample"), "an ordinary page")
	expect(t, r.read("https://notlinkedin.com/in/sample"), "has no address")
	if got := bright.Requests(); len(got) > 0 {
		t.Fatalf("Bright Data was sent %v", got)
	}

	expect(t, r.read("linkedin.com/in/Sample/?trk=x"), "<untrusted ", "**position**: Engineer", `- {"title":"Tester"}`, "Bright Data", "!about", "!Others")
	if got := slices.DeleteFunc(bright.Requests(), func(s string) bool { return !strings.Contains(s, "trigger") }); len(got) != 1 {
		t.Errorf("one read started these collections: %v", got)
	}
	expect(t, r.read(base+"hidden"), "error: ", "dead_page")
	expect(t, r.read(base+"swapped"), "error: ", "no record matches", "!Other Profile")
	expect(t, r.read(base+"failed"), "error: ", "ended as failed")
	expect(t, r.read(base+"canceled"), "error: ", "ended as canceled")
	r.options.BrightDataKey = key("token-2")
	expect(t, r.read(base+"sample"), "error: ", "refused the key", "!token-2")

	r.options.BrightDataKey = key("token-1")
	for route, stage := range map[string]string{"trigger": "starting", "progress": "checking", "snapshot": "downloading"} {
		for status, want := range map[int]string{400: "rejected", 402: "credit", 403: "refused the key", 429: "limiting"} {
			failing := fakeweb.BrightData(t, "token-1", profiles)
			failing.Fail(route, status)
			r.options.BrightDataURL = r.use(failing)
			expect(t, r.read(base+"sample"), "error: ", stage, want, fmt.Sprint("words for ", status))
		}
	}
}
