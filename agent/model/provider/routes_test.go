package provider_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"emend/agent/model"
	"emend/agent/model/login"
	"emend/agent/model/provider"
	fake "emend/test/fakeprovider"
)

var claudeOnBedrock = fake.Route{Provider: "anthropic", Name: "bedrock"}

// keyHeaders counts the headers in which a refused key is tried.
func keyHeaders(provider string) int {
	if provider == "anthropic" {
		return 2
	}
	return 1
}

func (t *talk) logIn(a login.Account) {
	a.Route = t.config.Route
	t.config.Key, t.config.Login = "", login.New(a, func(...string) {})
	t.restart()
}

func (t *talk) visit() fake.Visit {
	visits := t.cloud.Visits()
	return visits[len(visits)-1]
}

// behind puts a gateway in front of the service. It passes on each request for which check gives no status.
func (t *talk) behind(check func(http.Header) (status int, message string)) {
	service := t.Server
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status, message := check(r.Header); status != 0 {
			http.Error(w, fmt.Sprintf(`{"error":{"message":%q}}`, message), status)
			return
		}
		service.ServeHTTP(w, r)
	}))
	t.Cleanup(gateway.Close)
	t.config.BaseURL = strings.Replace(t.config.BaseURL, t.URL, gateway.URL, 1)
	t.restart()
}

func TestEachLoginIsFoundAndRenewedWhenItIsRefused(t *testing.T) {
	for _, route := range fake.Routes() {
		for _, how := range fake.Logins(route.Name) {
			t.Run(route.Provider+" with "+how, func(tt *testing.T) {
				t := startOn(tt, route, how)
				equal(t, "tokens before a request", t.cloud.Issued(), 0)
				t.step(fake.Reply{Calls: read("a.go")})
				t.step(fake.Reply{Calls: read("b.go")})
				issued := t.cloud.Issued()
				equal(t, "one token at most", issued <= 1, true)
				t.cloud.Revoke()
				t.step(fake.Reply{Text: "done"})
				equal(t, "refusals, tokens and retries", fmt.Sprint(len(t.Rejections()), t.cloud.Issued(), len(t.retries)), fmt.Sprint(issued, 2*issued, 0))
				_, err := provider.List(t.Context(), t.config)
				equal(t, "list", err, provider.ErrNoList)
			})
		}
	}
}

func TestNoLoginNamesTheNextStep(t *testing.T) {
	for _, route := range fake.Routes() {
		t.Run(route.Provider+" on "+route.Name, func(tt *testing.T) {
			t := startOn(tt, route, "none")
			tt.Setenv("PATH", tt.TempDir())
			t.logIn(login.Account{Region: fake.AWSRegion})
			t.fails(map[string]string{"vertex": "gcloud auth application-default login", "bedrock": "aws sso login", "azure": "az login"}[route.Name])
			equal(t, "retries and requests", len(t.retries)+len(t.cloud.Visits()), 0)
		})
	}
}

// The cloud is the proxy too, and says which host it was asked for.
func TestTheRegionChoosesTheHost(t *testing.T) {
	for _, c := range []struct{ provider, route, model, region, host string }{
		{"gemini", "vertex", "", "global", "aiplatform.googleapis.com"},
		{"gemini", "vertex", "", "europe-west4", "europe-west4-aiplatform.googleapis.com"},
		{"anthropic", "vertex", "", "eu", "aiplatform.eu.rep.googleapis.com"},
		{"anthropic", "bedrock", "", "us-east-1", "bedrock-runtime.us-east-1.amazonaws.com"},
		{"anthropic", "bedrock", "anthropic.claude-opus-5-5", "us-east-1", "bedrock-mantle.us-east-1.api.aws"},
	} {
		t.Run(c.host, func(tt *testing.T) {
			t := startOn(tt, fake.Route{Provider: c.provider, Name: c.route}, fake.Logins(c.route)[0])
			t.config.BaseURL, t.config.Model = "", c.model
			t.logIn(login.Account{Region: c.region})
			t.fails(model.Cloud(c.route))
			t.holds(fmt.Sprint(t.Rejections()), "CONNECT "+c.host+":443")
		})
	}
}

func TestAWrongPlaceIsNamed(tt *testing.T) {
	t := startOn(tt, fake.Route{Provider: "anthropic", Name: "vertex"}, "gcloud")
	for account, advice := range map[login.Account]string{
		{Project: "other"}: "cloudProject", {Region: "us-east5"}: "cloudRegion", {Region: "example.invalid/"}: "not a region's name", {Command: "echo token"}: "no Google Cloud project",
	} {
		t.logIn(account)
		t.fails(advice)
	}
	equal(t, "refusals", len(t.Rejections()), 3) // the 403 is tried with a fresh token too
	t = startOn(tt, claudeOnBedrock, "none")
	t.fails("no AWS region")
}

func TestACloudTakesAKeyOrACommand(t *testing.T) {
	for route, header := range map[fake.Route]string{claudeOnBedrock: "Authorization", {Provider: "openai", Name: "azure"}: "Api-Key"} {
		t.Run(route.Name, func(tt *testing.T) {
			t := startOn(tt, route, "none")
			tt.Setenv("AWS_BEARER_TOKEN_BEDROCK", "from-the-environment")
			for _, account := range []login.Account{{Key: fake.Key}, {Command: "echo " + fake.Key}} {
				account.Region = fake.AWSRegion
				t.logIn(account)
				t.step(fake.Reply{Calls: read("a.go")})
				t.holds(t.visit().Header.Get(header), fake.Key)
			}
			t.config.Headers = header + ": " + strings.TrimSpace(t.visit().Header.Get(header))
			t.logIn(login.Account{Region: fake.AWSRegion})
			t.step(fake.Reply{Calls: read("a.go")})
			t.config.Headers = ""
			t.logIn(login.Account{Key: "a-wrong-key", Region: fake.AWSRegion})
			t.fails("emend config set-key " + route.Name)
			equal(t, "refusals", len(t.Rejections()), 1)
		})
	}
}

func TestBedrocksIDsChooseTheEndpoint(tt *testing.T) {
	const arn = "arn:aws:bedrock:eu-central-1:1:inference-profile/eu.anthropic.claude-opus-5-5"
	t := startOn(tt, claudeOnBedrock, "sso")
	for id, path := range map[string]string{
		"claude-opus-5-5": "model/eu.anthropic.claude-opus-5-5/", "anthropic.claude-opus-5-5": "v1/messages", arn: "model/" + arn + "/",
		"global.anthropic.claude-haiku-4-5-20251001-v1:0": "model/global.anthropic.claude-haiku-4-5-20251001-v1:0/",
	} {
		t.use("anthropic", id)
		t.config.Headers = "Anthropic-Beta: one\nX-Team: two"
		t.restart()
		t.step(fake.Reply{Calls: read("a.go")})
		t.holds(t.visit().Path, "/bedrock/"+path)
		equal(t, "header", t.visit().Header.Get("X-Team"), "two")
	}
	t.use("anthropic", "anthropic.claude-haiku-4-5-20251001-v1:0")
	t.fails("inference profile")
	t.Rejections()
	t.use("anthropic", "")
	equal(t, "overflow", errors.Is(t.fails("", fake.Reply{Status: 400, Body: `{"message":"Input is too long for requested model."}`}).err, model.ErrOverflow), true)
	t.step(stream(`{"type":"error","error":{"type":"throttlingException","message":"Too many tokens"}}`), fake.Reply{Text: "ok"})
	t.holds(t.retries[0].Cause, "answered 429")
}

func TestACloudsIDFindsItsCatalogueEntry(t *testing.T) {
	for id, plain := range map[string]string{
		"anthropic.claude-sonnet-5-5": "claude-sonnet-5-5", "us.anthropic.claude-opus-5-5": "claude-opus-5-5", "us-gov.anthropic.claude-opus-5-5-v1": "claude-opus-5-5",
		"global.anthropic.claude-haiku-4-5-20251001-v1:0": "claude-haiku-4-5", "claude-haiku-4-5@20251001": "claude-haiku-4-5",
		"arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-5-5": "claude-opus-5-5",
	} {
		got, want := model.Lookup("anthropic", id), model.Lookup("anthropic", plain)
		if !got.Known || got.ID != id || got.Price != want.Price || got.Window != want.Window {
			t.Errorf("%s gives %+v", id, got)
		}
	}
}

func TestWhatACloudLacksIsDoneWithout(tt *testing.T) {
	t := startOn(tt, claudeOnBedrock, "profile")
	t.req.Tools, t.req.Answer = nil, []byte(`{"type":"object","properties":{"block":{"type":"boolean"}}}`)
	t.AddSide(fake.Reply{Status: 400, Body: `{"message":"output_config.format: Extra inputs are not permitted"}`})
	t.step()
	side := t.SideRequests()[1]
	t.holds(side.System, "Be brief.", `"block"`)
	equal(t, "schema", len(side.Schema), 0)

	t = startOn(tt, fake.Route{Provider: "gemini", Name: "vertex"}, "gcloud")
	t.use("openai", "")
	t.step(fake.Reply{Calls: read("a.go")})
	t.use("gemini", "")
	t.step(fake.Reply{Status: 400, Text: `Invalid JSON payload received. Unknown name "id" at 'contents[1].parts[0].function_call'`}, fake.Reply{Text: "ok"})
	t.lacks(string(t.last().Body), `"id"`)
	equal(t, "quota project", t.visit().Header.Get("X-Goog-User-Project"), fake.Project)
}

func TestOneHeaderHoldsAnthropicsKey(t *testing.T) {
	for _, wanted := range []string{"Authorization", "X-Api-Key"} {
		t.Run(wanted, func(tt *testing.T) {
			t, refusals := start(tt, "anthropic", "anthropic.claude-sonnet-5-5"), make(chan bool, 9)
			t.behind(func(h http.Header) (int, string) {
				if h.Get("Authorization") != "" && h.Get("X-Api-Key") != "" {
					t.Error("both headers were sent")
				} else if h.Get(wanted) != "" {
					return 0, ""
				}
				refusals <- true
				return 403, "Forbidden"
			})
			t.step(fake.Reply{Calls: read("a.go")})
			t.step(fake.Reply{Text: "done"})
			equal(t, "refusals", len(refusals), map[string]int{"X-Api-Key": 1}[wanted])
			if _, err := provider.List(t.Context(), t.config); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAKeyThatNeedsAWorkspaceNamesTheSetting(tt *testing.T) {
	t := start(tt, "anthropic", "")
	t.behind(func(h http.Header) (int, string) {
		if h.Get("Anthropic-Workspace-Id") == "" {
			return 400, "anthropic-workspace-id is required when authenticating with an identity-linked API key"
		}
		return 0, ""
	})
	const advice = "emend config set anthropic.headers 'anthropic-workspace-id: ID'"
	t.fails(advice)
	_, err := provider.List(t.Context(), t.config)
	t.holds(fmt.Sprint(err), advice)
	t.config.Headers = "anthropic-workspace-id: wrkspc_01"
	t.restart()
	t.step(fake.Reply{Text: "ok"})
	_, err = provider.List(t.Context(), t.config)
	equal(t, "list", err, nil)
}

func TestHeadersAreSentAndNeverQuoted(t *testing.T) {
	each(t, func(t *talk) {
		t.config.Headers = "x-gateway: Bearer gateway-secret\nUser-Agent: mine"
		t.restart()
		t.step(fake.Reply{Calls: read("a.go")})
		equal(t, "headers", t.last().Header.Get("X-Gateway")+t.last().Header.Get("User-Agent"), "Bearer gateway-secretmine")
		t.fails("no [REDACTED] here", fake.Reply{Status: 400, Text: "no gateway-secret here"})
	})
}

func TestACommandRunsAgainWhenItsKeyIsRefused(t *testing.T) {
	eachDirect(t, func(t *talk) {
		t.logIn(login.Account{Command: "echo run >>runs; test $(wc -l <runs) = 1 && echo an-expired-key || echo " + fake.Key})
		t.step(fake.Reply{Calls: read("a.go")})
		t.step(fake.Reply{Text: "done"})
		runs, _ := os.ReadFile(filepath.Join(os.Getenv("HOME"), "runs"))
		equal(t, "runs", string(runs), "run\nrun\n")
		equal(t, "refusals", len(t.Rejections()), 1)

		t.say("again")
		t.logIn(login.Account{Command: "echo a-wrong-key"})
		t.lacks(t.fails("keyCommand").err.Error(), "a-wrong-key")
		t.logIn(login.Account{Command: "mkdir once && echo a-wrong-key"})
		t.fails("keyCommand failed: exit status 1: mkdir")
		t.logIn(login.Account{Command: "sleep 600 & wait"})
		t.config.Login.Limit = 20 * time.Millisecond
		t.fails("keyCommand failed: there was no answer within 20ms")
		equal(t, "retries", len(t.retries), 0)
		t.Rejections()
	})
}

func TestTheAdviceOnAWorkspaceLosesNoOtherHeader(tt *testing.T) {
	t := start(tt, "anthropic", "")
	t.config.Headers = "X-Team: blue\n"
	t.restart()
	t.fails("give your other headers after it", fake.Reply{Status: 400, Text: "anthropic-workspace-id is required"})
}
