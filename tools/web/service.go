package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"emend/workspace/text"
)

var errNoKey = errors.New("no key is set")

// A service is a hosted JSON API with a bearer key.
type service struct {
	name, base, key string
	client          *http.Client
}

func (c *Client) service(name, base string, key func() (string, error)) (service, error) {
	s := service{name: name, base: base, client: c.services}
	if key != nil {
		value, err := key()
		if err != nil {
			return s, fmt.Errorf("the %s key could not be read: %w", name, err)
		}
		s.key = strings.TrimSpace(value)
	}
	if s.key == "" {
		return s, errNoKey
	}
	return s, nil
}

// call posts body to path, or gets path if body is nil, and decodes the reply. It never retries: a call costs credit.
func (s service) call(ctx context.Context, path string, body, reply any) error {
	method, payload := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		payload, _ = json.Marshal(body) // maps of strings and numbers
	}
	req, err := http.NewRequestWithContext(ctx, method, s.base+path, bytes.NewReader(payload))
	if err != nil {
		return fmt.Errorf("the address of %s is not valid: %w", s.name, err)
	}
	req.Header.Set("Authorization", "Bearer "+s.key)
	req.Header.Set("Content-Type", "application/json")
	resp, err := s.client.Do(req)
	if err != nil {
		return fmt.Errorf("%s could not be reached: %w", s.name, cause(err))
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, 2*maxDownload))
	if err == nil && resp.StatusCode/100 != 2 {
		return fmt.Errorf("%s %s (HTTP %d: %s)", s.name, explain(resp.StatusCode), resp.StatusCode, s.quote(message(data)))
	}
	if err == nil {
		err = json.Unmarshal(data, reply)
	}
	if err != nil {
		return fmt.Errorf("%s sent a reply that cannot be read: %w", s.name, err)
	}
	return nil
}

// quote makes a service's own words fit for an error. Some echo the key.
func (s service) quote(words string) string {
	return fmt.Sprintf("%q", text.Line(strings.ReplaceAll(words, s.key, "[REDACTED]"), 300))
}

func explain(status int) string {
	switch status {
	case http.StatusBadRequest:
		return "rejected the request"
	case http.StatusUnauthorized, http.StatusForbidden:
		return "refused the key; check it and what it may access"
	case http.StatusPaymentRequired, 432, 433:
		return "says that the account's credit or plan limit is used up"
	case http.StatusTooManyRequests:
		return "is limiting requests; try later"
	}
	return "failed"
}

func message(body []byte) string {
	var known struct {
		Detail struct{ Error string }
		Error  string
	}
	if json.Unmarshal(body, &known) == nil && known.Detail.Error+known.Error != "" {
		return known.Detail.Error + known.Error
	}
	return string(body)
}
