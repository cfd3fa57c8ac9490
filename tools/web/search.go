package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/html"

	"emend/tools/web/internal/public"
	"emend/workspace/text"
)

const maxHits = 8

type hit struct{ Title, URL, Content string }

func (c *Client) search(ctx context.Context, query string) (string, error) {
	engine, note := "Tavily", ""
	hits, err := c.searchTavily(ctx, query)
	if err != nil && ctx.Err() == nil {
		if !errors.Is(err, errNoKey) {
			note = err.Error() + ". "
		}
		engine = "DuckDuckGo"
		hits, err = c.searchDuckDuckGo(ctx, query)
	}
	if err != nil {
		return "", fmt.Errorf("%s%w", note, err)
	}
	if len(hits) == 0 {
		return note + engine + " found nothing.", nil
	}
	var b strings.Builder
	for i, h := range hits[:min(len(hits), maxHits)] {
		fmt.Fprintf(&b, "%d. %s\n   %s\n   %s\n", i+1, text.Line(h.Title, 200), text.Line(h.URL, 1000), text.Line(h.Content, 700))
	}
	return Untrusted(b.String()) + "\n" + note + "These are snippets from " + engine + ", not the pages themselves.", nil
}

func (c *Client) searchDuckDuckGo(ctx context.Context, query string) ([]hit, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.o.DuckDuckGoURL+"/html/", strings.NewReader(url.Values{"q": {query}}.Encode()))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("User-Agent", userAgent)
	resp, err := c.services.Do(req)
	if err != nil {
		return nil, fmt.Errorf("DuckDuckGo could not be reached: %w", cause(err))
	}
	defer resp.Body.Close()
	doc, err := html.Parse(io.LimitReader(resp.Body, maxDownload))
	if err != nil {
		return nil, fmt.Errorf("DuckDuckGo sent a page that cannot be read: %w", err)
	}
	// A challenge and an empty result share status 202, and the page echoes the query, so only markup tells them apart.
	switch hits := duckDuckGoHits(doc); {
	case len(hits) > 0:
		return hits, nil
	case first(doc, `[class*=anomaly-modal], [id*=anomaly-modal], form[action*="anomaly.js"]`) != nil:
		return nil, errors.New("DuckDuckGo answered with a bot challenge, which lasts tens of minutes. Do not retry: read a known URL, or ask the user to set a Tavily key")
	case resp.StatusCode/100 != 2:
		return nil, fmt.Errorf("DuckDuckGo refused the search (HTTP %d); a Tavily key avoids this", resp.StatusCode)
	}
	return nil, nil
}

func duckDuckGoHits(doc *html.Node) []hit {
	var hits []hit
	seen := map[string]bool{}
	wantsSnippet := false
	for _, n := range all(doc, "a.result__a, .result__snippet") {
		if strings.Contains(attribute(n, "class"), "result__snippet") {
			if wantsSnippet {
				hits[len(hits)-1].Content = textOf(n)
			}
			wantsSnippet = false
			continue
		}
		target := resultTarget(attribute(n, "href"))
		if wantsSnippet = target != "" && !seen[target]; wantsSnippet {
			seen[target] = true
			hits = append(hits, hit{Title: textOf(n), URL: target})
		}
	}
	return hits
}

// resultTarget unwraps a result's link. It returns "" for an advert.
func resultTarget(href string) string {
	u, err := url.Parse(href)
	own := func() bool { return u.Host == "" || strings.HasSuffix("."+u.Host, ".duckduckgo.com") }
	if err == nil && own() && u.Query().Has("uddg") {
		u, err = url.Parse(u.Query().Get("uddg"))
	}
	if err != nil || public.CheckURL(u) != nil || own() && u.Path == "/y.js" {
		return ""
	}
	return u.String()
}
