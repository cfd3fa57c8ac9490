package gemini

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
)

// dataOnly hides a stream's comments and event names, which gateways add and the SDK takes for errors.
type dataOnly struct{ next http.RoundTripper }

func (t dataOnly) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err == nil {
		resp.Body = &dataLines{Closer: resp.Body, lines: bufio.NewReader(resp.Body)}
	}
	return resp, err
}

type dataLines struct {
	io.Closer
	lines   *bufio.Reader
	pending []byte
}

func (r *dataLines) Read(p []byte) (int, error) {
	for len(r.pending) == 0 {
		line, err := r.lines.ReadBytes('\n')
		if len(line) == 0 {
			return 0, err
		}
		line = bytes.TrimSpace(line)
		switch field, _, _ := bytes.Cut(line, []byte(":")); string(field) {
		case "", "event", "id", "retry":
		case "data":
			r.pending = append(line, "\n\n"...)
		default:
			r.pending = line // a piece of a bare JSON error, which the SDK reads once it is whole
		}
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}
