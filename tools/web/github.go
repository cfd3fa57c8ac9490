package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
)

const gitHubAPI = "https://api.github.com/repos/"

// readGitHub gets the source behind a GitHub page, whose HTML is mostly interface. On any failure, such as the
// API's limit for anonymous callers, it reports false and the page is read like any other.
func (c *Client) readGitHub(ctx context.Context, u *url.URL) (page, bool) {
	parts := strings.Split(strings.Trim(u.EscapedPath(), "/"), "/")
	if strings.TrimPrefix(strings.ToLower(u.Host), "www.") != "github.com" || len(parts) < 2 {
		return page{}, false
	}
	repo := parts[0] + "/" + strings.TrimSuffix(parts[1], ".git")
	var p page
	var err error
	switch {
	case len(parts) == 2:
		p, err = c.gitHubFile(ctx, gitHubAPI+repo+"/readme")
		p.title = "README of " + repo
	case len(parts) >= 5 && (parts[2] == "blob" || parts[2] == "raw"):
		p, err = c.gitHubFile(ctx, "https://raw.githubusercontent.com/"+repo+"/"+strings.Join(parts[3:], "/"))
	case len(parts) >= 4 && parts[2] == "tree":
		p, err = c.gitHubFolder(ctx, gitHubAPI+repo+"/contents/"+strings.Join(parts[4:], "/")+"?ref="+parts[3])
	case len(parts) == 4 && (parts[2] == "issues" || parts[2] == "pull"):
		p, err = c.gitHubThread(ctx, gitHubAPI+repo+"/issues/"+parts[3])
		if parts[2] == "pull" {
			p.notes = append(p.notes, "Reviews are not included. Add .diff to the URL for the change itself.")
		}
	default:
		return page{}, false
	}
	p.url = u.String()
	return p, err == nil
}

func (c *Client) gitHubFile(ctx context.Context, address string) (page, error) {
	d, err := c.download(ctx, address, "application/vnd.github.raw+json")
	if err != nil {
		return page{}, err
	}
	d.contentType = "text/plain" // an HTML file is wanted as source
	return d.page()
}

func (c *Client) gitHubJSON(ctx context.Context, address string, into any) error {
	d, err := c.download(ctx, address, "application/vnd.github+json")
	if err != nil {
		return err
	}
	return json.Unmarshal(d.body, into)
}

func (c *Client) gitHubFolder(ctx context.Context, address string) (page, error) {
	var entries []struct{ Path, Type string }
	err := c.gitHubJSON(ctx, address, &entries)
	var b strings.Builder
	for _, e := range entries {
		fmt.Fprintf(&b, "- %s (%s)\n", e.Path, e.Type)
	}
	return page{text: b.String()}, err
}

func (c *Client) gitHubThread(ctx context.Context, address string) (page, error) {
	type post struct {
		Title, State, Body string
		Comments           int
		Created            string `json:"created_at"`
		User               struct{ Login string }
	}
	var opening post
	if err := c.gitHubJSON(ctx, address, &opening); err != nil {
		return page{}, err
	}
	p := page{title: opening.Title + " (" + opening.State + ")"}
	var comments []post
	if opening.Comments > 0 && c.gitHubJSON(ctx, address+"/comments?per_page=100", &comments) != nil {
		comments = nil
	}
	if len(comments) < opening.Comments {
		p.notes = append(p.notes, fmt.Sprintf("Only %d of %d comments were read.", len(comments), opening.Comments))
	}
	var b strings.Builder
	for _, each := range append([]post{opening}, comments...) {
		fmt.Fprintf(&b, "## %s, %.10s\n\n%s\n\n", each.User.Login, each.Created, strings.ReplaceAll(each.Body, "\r\n", "\n"))
	}
	p.text = b.String()
	return p, nil
}
