package browser

import (
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"golang.org/x/sync/errgroup"
)

// Script bundles are larger than documents, so a page has a budget of its own for them.
const (
	maxRequests = 300
	maxResource = 8 << 20
	maxTotal    = 32 << 20
)

// A relay answers the browser's requests from a transport.
type relay struct {
	transport             http.RoundTripper
	top                   cdp.FrameID
	requests, open, bytes atomic.Int64
	secure                atomic.Bool
}

func (r *relay) serve(ctx context.Context, paused iter.Seq2[fetch.EventRequestPaused, error]) {
	var workers errgroup.Group
	workers.SetLimit(8)
	for event, err := range paused {
		if err != nil {
			return
		}
		r.open.Add(1)
		workers.Go(func() error {
			defer r.open.Add(-1)
			answer, err := r.answer(ctx, event)
			if err == nil {
				_, err = chromedp.CallBrowser(ctx, fetch.FulfillRequest, answer)
			}
			if err != nil {
				_, err = chromedp.CallBrowser(ctx, fetch.FailRequest, fetch.FailRequestParams{RequestID: event.RequestID, ErrorReason: "BlockedByClient"})
			}
			return err
		})
	}
}

func (r *relay) answer(ctx context.Context, event fetch.EventRequestPaused) (fetch.FulfillRequestParams, error) {
	answer := fetch.FulfillRequestParams{RequestID: event.RequestID, ResponseCode: http.StatusOK}
	refused := errors.New("refused")
	switch event.ResourceType {
	case "Image", "Media", "Font", "Ping", "Manifest", "EventSource", "Prefetch":
		return answer, refused
	case "Document":
		if event.FrameID != r.top { // the text of frames is not read
			return answer, refused
		}
	case "Stylesheet":
		// Styles add no text, but some applications stop when one fails to load.
		answer.ResponseHeaders = []*fetch.HeaderEntry{{Name: "Content-Type", Value: "text/css"}, {Name: "Access-Control-Allow-Origin", Value: "*"}}
		answer.Body = []byte("\n")
		return answer, nil
	}
	req, err := http.NewRequestWithContext(ctx, event.Request.Method, event.Request.URL, nil)
	if err != nil {
		return answer, err
	}
	if event.ResourceType == "Document" && req.URL.Scheme == "https" {
		r.secure.Store(true)
	}
	reads := req.Method == http.MethodGet || req.Method == http.MethodHead || req.Method == http.MethodOptions
	if !reads || r.secure.Load() && req.URL.Scheme != "https" || r.requests.Add(1) > maxRequests || r.bytes.Load() > maxTotal {
		return answer, refused
	}
	for name, value := range event.Request.Headers {
		// The transport only decompresses what it asked for itself.
		if s, ok := value.(string); ok && !strings.EqualFold(name, "Accept-Encoding") {
			req.Header.Set(name, s)
		}
	}
	resp, err := r.transport.RoundTrip(req)
	if err != nil {
		return answer, err
	}
	defer resp.Body.Close()
	answer.Body, err = io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxResource))
	if r.bytes.Add(int64(len(answer.Body))) > maxTotal { // others were under way beside it
		return answer, refused
	}
	answer.ResponseCode = int64(resp.StatusCode)
	for name, values := range resp.Header {
		for _, value := range values {
			answer.ResponseHeaders = append(answer.ResponseHeaders, &fetch.HeaderEntry{Name: name, Value: value})
		}
	}
	return answer, err
}

// dismissDialogs answers alert, confirm and prompt, which would otherwise stop the page for good.
func dismissDialogs(ctx context.Context, dialogs iter.Seq2[page.EventJavascriptDialogOpening, error]) {
	for _, err := range dialogs {
		if err != nil {
			return
		}
		_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{})
	}
}
