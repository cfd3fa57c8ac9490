// Package fakeweb stands in for the hosted web services, and for the internet, on loopback. Each fake rejects what
// the real service is documented to reject.
package fakeweb

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

// A Hit is one search result.
type Hit struct {
	Title   string `json:"title"`
	URL     string `json:"url"`
	Content string `json:"content"`
}

// A Service is a running fake. URL is its base URL.
type Service struct {
	URL string

	mu       sync.Mutex
	requests []string
	failures map[string]int
}

// Requests returns each request so far, as "METHOD /path body".
func (s *Service) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Fail makes every request whose path contains part get the service's own error for status.
func (s *Service) Fail(part string, status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures[part] = status
}

// start serves one request at a time. failure is the status that Fail asked for, or 0.
func start(t testing.TB, handle func(w http.ResponseWriter, r *http.Request, body []byte, failure int)) *Service {
	s := &Service{failures: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests = append(s.requests, strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Method, r.URL.Path, body)))
		failure := 0
		for part, status := range s.failures {
			if strings.Contains(r.URL.Path, part) {
				failure = status
			}
		}
		handle(w, r, body, failure)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func reply(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}

func decode(r *http.Request, body []byte, into any) bool {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	return r.Method == http.MethodPost && r.Header.Get("Content-Type") == "application/json" && decoder.Decode(into) == nil
}

// Tavily answers every search with hits, and extracts the pages that it is given, by URL.
func Tavily(t testing.TB, key string, hits []Hit, pages map[string]string) *Service {
	return start(t, func(w http.ResponseWriter, r *http.Request, body []byte, failure int) {
		fail := func(status int, message string) {
			reply(w, status, map[string]any{"detail": map[string]string{"error": message}})
		}
		switch {
		case r.Header.Get("Authorization") != "Bearer "+key:
			fail(http.StatusUnauthorized, "Unauthorized: missing or invalid API key.")
		case failure != 0:
			fail(failure, fmt.Sprintf("Tavily's words for %d.", failure))
		case r.URL.Path == "/search":
			in := struct {
				Query string
				Max   int    `json:"max_results"`
				Depth string `json:"search_depth"`
			}{Max: 5, Depth: "basic"}
			if !decode(r, body, &in) || in.Query == "" || utf8.RuneCountInString(in.Query) >= 400 || in.Max < 0 || in.Max > 20 ||
				!slices.Contains([]string{"basic", "advanced", "fast", "ultra-fast"}, in.Depth) {
				fail(http.StatusBadRequest, "Invalid search request.")
				return
			}
			reply(w, http.StatusOK, map[string]any{"query": in.Query, "results": append([]Hit{}, hits[:min(len(hits), in.Max)]...)})
		case r.URL.Path == "/extract":
			in := struct {
				URLs   []string
				Depth  string `json:"extract_depth"`
				Format string
			}{Depth: "basic", Format: "markdown"}
			if !decode(r, body, &in) || len(in.URLs) == 0 || len(in.URLs) > 20 || in.Depth != "basic" && in.Depth != "advanced" || in.Format != "markdown" && in.Format != "text" {
				fail(http.StatusBadRequest, "Invalid extract request.")
				return
			}
			results, failed := []any{}, []any{}
			for _, address := range in.URLs {
				if content, ok := pages[address]; ok {
					results = append(results, map[string]string{"url": address, "raw_content": content})
				} else {
					failed = append(failed, map[string]string{"url": address, "error": "Failed to fetch url"})
				}
			}
			reply(w, http.StatusOK, map[string]any{"results": results, "failed_results": failed})
		default:
			fail(http.StatusNotFound, "Not Found")
		}
	})
}

// DuckDuckGo answers every search with an advert and then hits, or with status 202 if there are none. Fail with 200
// or 202 makes it answer with its bot challenge.
func DuckDuckGo(t testing.TB, hits []Hit) *Service {
	return start(t, func(w http.ResponseWriter, r *http.Request, body []byte, failure int) {
		r.Body = io.NopCloser(bytes.NewReader(body))
		query := r.FormValue("q")
		if r.URL.Path != "/html/" || query == "" {
			http.NotFound(w, r)
			return
		}
		if failure > http.StatusAccepted {
			http.Error(w, "If this persists, please email us.", failure)
			return
		}
		page := fmt.Sprintf(`<!DOCTYPE html><title>%[1]s at DuckDuckGo</title><form action="/html/"><input name="q" value="%[1]s"></form>`, html.EscapeString(query))
		result := func(target, title, snippet string) {
			page += fmt.Sprintf(`<div class="result"><h2><a class="result__a" href="//duckduckgo.com/l/?uddg=%s&amp;rut=0f">%s</a></h2><a class="result__snippet">%s</a></div>`,
				url.QueryEscape(target), html.EscapeString(title), html.EscapeString(snippet))
		}
		status := http.StatusOK
		switch {
		case failure != 0:
			status = failure
			page += `<div class="anomaly-modal__mask"><div class="anomaly-modal__title">Unfortunately, bots use DuckDuckGo too.</div></div>`
		case len(hits) == 0:
			status = http.StatusAccepted
			page += `<div class="no-results">No results for ` + html.EscapeString(query) + `</div>`
		default:
			result("https://duckduckgo.com/y.js?ad_domain=shop.test", "An advert", "Buy things")
			for _, hit := range hits {
				result(hit.URL, hit.Title, hit.Content)
			}
		}
		w.Header().Set("Content-Type", "text/html; charset=UTF-8")
		w.WriteHeader(status)
		fmt.Fprint(w, page)
	})
}

// A Collection is how Bright Data's job for one profile goes.
type Collection struct {
	// End is its last status: "ready" if empty, or "failed" or "canceled".
	End    string
	Record map[string]any
}

// BrightData collects the profiles that it is given, by URL; any other gives an error record. Each job passes
// through "starting" and "running", and its snapshot is "building" once.
func BrightData(t testing.TB, token string, profiles map[string]Collection) *Service {
	type job struct {
		Collection
		polls, downloads int
	}
	jobs := map[string]*job{}
	return start(t, func(w http.ResponseWriter, r *http.Request, body []byte, failure int) {
		route, id, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/datasets/v3/"), "/")
		j, query := jobs[id], r.URL.Query()
		switch {
		case r.Header.Get("Authorization") != "Bearer "+token:
			http.Error(w, "Invalid credentials: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
		case failure != 0:
			http.Error(w, fmt.Sprintf("Bright Data's words for %d.", failure), failure)
		case route == "trigger":
			var in []struct{ URL string }
			if !decode(r, body, &in) || len(in) != 1 || query.Get("dataset_id") != "gd_l1viktl72bvl7bjuj0" || !strings.Contains(in[0].URL, "linkedin.com/in/") {
				reply(w, http.StatusBadRequest, map[string]string{"error": "Invalid input provided"})
				return
			}
			collection, ok := profiles[in[0].URL]
			if !ok && query.Get("include_errors") == "true" {
				collection.Record = map[string]any{"error": "The profile is hidden or private.", "error_code": "dead_page"}
			}
			id = fmt.Sprint("sd_", len(jobs))
			jobs[id] = &job{Collection: collection}
			reply(w, http.StatusOK, map[string]string{"snapshot_id": id})
		case j == nil || r.Method != http.MethodGet:
			http.Error(w, "Snapshot does not exist", http.StatusNotFound)
		case route == "progress":
			statuses := []string{"starting", "running", "ready"}
			if j.End != "" {
				statuses[2] = j.End
			}
			reply(w, http.StatusOK, map[string]string{"snapshot_id": id, "status": statuses[min(j.polls, 2)]})
			j.polls++
		case route == "snapshot" && query.Get("format") == "json":
			if j.downloads++; j.downloads == 1 || j.polls < 3 {
				reply(w, http.StatusAccepted, map[string]string{"status": "building", "message": "Snapshot is building, try again in 10s"})
				return
			}
			reply(w, http.StatusOK, []any{j.Record})
		default:
			http.NotFound(w, r)
		}
	})
}
