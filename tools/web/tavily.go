package web

import (
	"context"
	"fmt"
	"net/url"
	"strings"
)

func (c *Client) tavily() (service, error) { return c.service("Tavily", c.o.TavilyURL, c.o.TavilyKey) }

func (c *Client) searchTavily(ctx context.Context, query string) ([]hit, error) {
	s, err := c.tavily()
	if err != nil {
		return nil, err
	}
	var reply struct{ Results []hit }
	err = s.call(ctx, "/search", map[string]any{"query": query, "max_results": maxHits, "search_depth": "basic"}, &reply)
	return reply.Results, err
}

func (c *Client) extract(ctx context.Context, u *url.URL) (page, error) {
	s, err := c.tavily()
	if err != nil {
		return page{}, err
	}
	var reply struct {
		Results []struct {
			Content string `json:"raw_content"`
		}
		Failed []struct{ Error string } `json:"failed_results"`
	}
	if err := s.call(ctx, "/extract", map[string]any{"urls": []string{u.String()}, "extract_depth": "advanced", "format": "markdown"}, &reply); err != nil {
		return page{}, err
	}
	if len(reply.Results) > 0 && strings.TrimSpace(reply.Results[0].Content) != "" {
		return page{url: u.String(), text: reply.Results[0].Content, notes: []string{"Extracted by Tavily, because the page could not be read directly."}}, nil
	}
	why := "no content"
	if len(reply.Failed) > 0 {
		why = s.quote(reply.Failed[0].Error)
	}
	return page{}, fmt.Errorf("%s could not extract it either: %s", s.name, why)
}
