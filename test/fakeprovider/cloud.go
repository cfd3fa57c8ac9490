package fakeprovider

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A Route is a cloud's way to one provider's models.
type Route struct{ Provider, Name string }

// Routes returns those that a Cloud serves.
func Routes() []Route {
	return []Route{{"gemini", "vertex"}, {"anthropic", "vertex"}, {"anthropic", "bedrock"}, {"openai", "azure"}}
}

// The only project and regions that a Cloud has.
const (
	Project      = "fake-project"
	GoogleRegion = "eu"
	AWSRegion    = "eu-central-1"
)

// A Cloud stands for Vertex AI, Bedrock and Azure, and for those who give out their tokens. It checks a request's path,
// credential and body as the cloud does, and passes it to a Server in the form of the provider's own API.
type Cloud struct {
	*Server
	plain, secure string

	// The Server's lock guards these.
	issued, revoked int
	visits          []Visit
	loginFaults     []int
}

// A Visit is a request for a model, as it reached the cloud.
type Visit struct {
	Path   string
	Header http.Header
}

// NewCloud starts a cloud on loopback, until the test ends.
func NewCloud(t testing.TB, s *Server) *Cloud {
	c := &Cloud{Server: s}
	plain, secure := httptest.NewServer(c), httptest.NewUnstartedServer(c)
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{certificate()}}
	secure.StartTLS()
	c.plain, c.secure = plain.URL, secure.URL
	t.Cleanup(func() {
		for _, server := range []*httptest.Server{plain, secure} {
			server.CloseClientConnections()
			server.Close()
		}
	})
	return c
}

// Address returns a route's base URL. It has a path, as a company's gateway may. Azure's SDK insists on TLS, for which
// see Roots.
func (c *Cloud) Address(route string) string {
	if route == "azure" {
		return c.secure + "/azure"
	}
	return c.plain + "/" + route
}

// Visits returns the requests for a model, refused ones included.
func (c *Cloud) Visits() (visits []Visit) {
	c.locked(func() { visits = slices.Clone(c.visits) })
	return visits
}

// A passage is a request on its way through a cloud.
type passage struct {
	exchange
	out     http.ResponseWriter
	request *http.Request
	path    string // at the provider's own API
}

var paths = []struct {
	pattern string
	adapt   func(c *Cloud, p *passage, match []string)
}{
	{`^/vertex/v1beta1/projects/([^/]+)/locations/([^/]+)/publishers/google/models/([^/]+):streamGenerateContent$`, (*Cloud).geminiOnVertex},
	{`^/vertex/v1/projects/([^/]+)/locations/([^/]+)/publishers/anthropic/models/([^/]+):streamRawPredict$`, (*Cloud).claudeOnVertex},
	{`^/bedrock/model/(.+)/invoke-with-response-stream$`, (*Cloud).invokeModel},
	{`^/bedrock/v1/messages$`, (*Cloud).mantle},
	{`^/azure(/api/projects/[^/]+)?/openai/v1/responses$`, (*Cloud).azure},
}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	raw, err := io.ReadAll(r.Body)
	if err != nil || c.issue(w, r, raw) {
		return
	}
	c.locked(func() { c.visits = append(c.visits, Visit{r.URL.Path, r.Header.Clone()}) })
	p := &passage{out: w, request: r, exchange: exchange{Request: Request{Header: r.Header, Body: raw}, url: r.URL, body: decode(string(raw))}}
	for _, known := range paths {
		if match := regexp.MustCompile(known.pattern).FindStringSubmatch(r.URL.Path); match != nil && r.Method == http.MethodPost && p.body != nil {
			known.adapt(c, p, match)
		}
	}
	if p.path == "" {
		p.refuse(http.StatusNotFound, "no such route: %s %s", r.Method, r.Host+r.URL.Path)
	}
	if p.status != 0 {
		c.locked(func() { c.rejections = append(c.rejections, p.reason) })
		body := encode(object{"error": object{"code": p.status, "message": p.reason}})
		if strings.HasPrefix(r.URL.Path, "/bedrock/model/") {
			body = encode(object{"message": p.reason})
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(p.status)
		_, _ = io.WriteString(w, body)
		return
	}
	r.Header.Set("Authorization", "Bearer "+Key)
	r.Header.Set("X-Goog-Api-Key", Key)
	r.URL.Path, r.Body = p.path, io.NopCloser(bytes.NewReader(p.Body))
	c.Server.ServeHTTP(p.out, r)
}

// olderClaude matches the models up to 4.6, which the clouds serve in ways of their own.
var olderClaude = regexp.MustCompile(`claude-\w+-4-[0-6]`)

func (c *Cloud) vertex(p *passage, project, region, model string) {
	if !c.valid(p.bearer()) || p.Header.Get("X-Goog-Api-Key") != "" {
		p.refuse(http.StatusUnauthorized, "Request had invalid authentication credentials: %s", p.bearer())
	}
	if quota := cmp.Or(p.Header.Get("X-Goog-User-Project"), Project); project != Project || quota != Project {
		p.refuse(http.StatusForbidden, "Permission denied on resource project %s.", project)
	}
	if region != GoogleRegion && region != "global" && (region != "europe-west1" || !olderClaude.MatchString(model)) {
		p.refuse(http.StatusNotFound, "The model was not found in %s.", region)
	}
}

func (c *Cloud) geminiOnVertex(p *passage, match []string) {
	c.vertex(p, match[1], match[2], match[3])
	p.path = "/v1beta/models/" + match[3] + ":streamGenerateContent"
}

func (c *Cloud) claudeOnVertex(p *passage, match []string) {
	c.vertex(p, match[1], match[2], match[3])
	p.refuseIf(p.body["stream"] != true, "stream: Field required")
	version := p.body.text("anthropic_version")
	p.refuseIf(version != "vertex-2023-10-16" && version != "2026-10-21", "Invalid API version: %s", version)
	if regexp.MustCompile(`(-4-5|-\d{8})$`).MatchString(match[3]) { // the older models have their date after an @
		p.refuse(http.StatusNotFound, "Publisher Model `%s` was not found or your project does not have access to it.", match[3])
	}
	p.toMessages(fmt.Sprintf(`"model":%q`, match[3]))
}

// toMessages undoes what both clouds ask for: the model in the path, and the version in the body. It edits the text,
// since the order of a schema's properties matters.
func (p *passage) toMessages(fields string) {
	version := p.body.text("anthropic_version")
	p.refuseIf(version == "", "anthropic_version: Field required")
	p.refuseIf(p.body.has("model"), "model: Extra inputs are not permitted")
	p.Header.Set("Anthropic-Version", strings.NewReplacer("bedrock-2023-05-31", "2023-06-01", "vertex-2023-10-16", "2023-06-01").Replace(version))
	p.Body = regexp.MustCompile(`,"anthropic_(version":"[^"]*"|beta":\[[^]]*\])`).ReplaceAll(p.Body, nil)
	p.path, p.Body = "/v1/messages", append([]byte("{"+fields+","), p.Body[1:]...)
}

// onAzure is the header that tells a Server to encrypt reasoning only if asked.
const onAzure = "X-Fake-Azure"

func (c *Cloud) azure(p *passage, match []string) {
	key, token := p.Header.Get("Api-Key"), p.bearer()
	entitled := token == foundryToken || token == entraToken && match[1] == "" // a project takes only its own audience
	if (key != Key || token != "") && (!entitled || key != "") {
		p.refuse(http.StatusUnauthorized, "Access denied due to invalid subscription key or wrong API endpoint.")
	}
	p.refuseIf(p.url.Query().Has("api-version"), "api-version query parameter is not allowed when using /v1 path")
	p.Header.Set(onAzure, "true")
	p.path = "/v1/responses"
}
