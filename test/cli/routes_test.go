package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"emend/test/fakeprovider"
	"emend/test/harness"
	"emend/test/testenv"
)

var hi = fakeprovider.Reply{Text: "Hello."}

// inCloud returns a project whose user is logged in that way, and also has each vendor's own key.
func inCloud(t *testing.T, how string) (*harness.Project, *fakeprovider.Cloud) {
	p, cloud := harness.New(t, nil), fakeprovider.NewCloud(t, fakeprovider.New(t))
	p.Setenv(cloud.LogIn(t, p.Home, how)...)
	p.Setenv("GEMINI_API_KEY=personal-key", "ANTHROPIC_API_KEY=personal-key", "OPENAI_API_KEY=personal-key", "ANTHROPIC_GUARD_API_KEY=personal-key")
	return p, cloud
}

// keptState is all that Emend has stored or logged.
func keptState(p *harness.Project) (all string) {
	err := filepath.WalkDir(filepath.Join(p.Home, "emend", "state"), func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		all += string(data)
		return err
	})
	if err != nil {
		p.T.Fatal(err)
	}
	return all
}

func TestEachRouteFromSetUpToAnAnswer(t *testing.T) {
	for _, route := range fakeprovider.Routes() {
		t.Run(route.Provider+" on "+route.Name, func(t *testing.T) {
			t.Parallel()
			p, cloud := inCloud(t, fakeprovider.Logins(route.Name)[0])
			name := map[string]string{"vertex": "Vertex AI", "bedrock": "Amazon Bedrock", "azure": "Azure OpenAI"}[route.Name]
			p.Run("config", "providers").Want(0)
			p.Run("doctor")
			same(t, "tokens before a route is chosen", cloud.Issued(), 0)

			p.Run("setup", route.Provider, "--route", route.Name, "--base-url", cloud.Address(route.Name)).Want(0, "on "+name)
			holds(t, p.Run("doctor").Stdout, "on "+name, "not tried on the service")
			p.Run("models").Want(0, "Emend's catalogue", "(in use)")
			cloud.Add(fakeprovider.Reply{Calls: []fakeprovider.Call{{Name: "read_file", Args: `{"path":"a.txt"}`}}}, hi)
			p.Write(map[string]string{"a.txt": "some text\n"})
			out := p.Run("run", "--log-level", "debug", "read a.txt").Want(0, "Hello.")
			holds(t, cloud.Requests()[1].Last().String(), "some text")
			same(t, "the guard's calls take the route", len(cloud.Visits()), 2+len(cloud.SideRequests()))
			lacks(t, fmt.Sprint(cloud.Visits())+out.Stderr, "personal-key", "Warning")
			lacks(t, keptState(p), fakeprovider.TokenPrefix)

			p.Run("setup", route.Provider, "--route", "direct", "--offline").Want(0)
			lacks(t, testenv.Read(t, p.Home, "emend/config/config.json"), "route", "baseUrl")
		})
	}
}

func TestTheFallbackModelMayBeAnARN(t *testing.T) {
	const arn = "arn:aws:bedrock:eu-central-1:111122223333:application-inference-profile/a1b2c3"
	p, cloud := inCloud(t, "environment")
	p.Run("setup", "anthropic", "--route", "bedrock", "--base-url", cloud.Address("bedrock")).Want(0)
	p.Run("config", "set", "fallbackModel", arn).Want(0)
	cloud.Add(fakeprovider.Reply{Status: 503, Header: map[string]string{"Retry-After": "3600"}}, hi)
	p.Run("run", "hello").Want(0, "takes over", "Hello.")
	same(t, "the model", cloud.Requests()[1].Model, arn)
}

func TestTheLiveTrialTakesEachRoute(t *testing.T) {
	for _, route := range fakeprovider.Routes() {
		t.Run(route.Provider+" on "+route.Name, func(t *testing.T) {
			t.Parallel()
			p, cloud := harness.Untrusted(t, nil), fakeprovider.NewCloud(t, obliging(t, nil))
			p.Setenv(cloud.LogIn(t, p.Home, fakeprovider.Logins(route.Name)[0])...)
			p.Setenv("EMEND_PROVIDER="+route.Provider, "EMEND_ROUTE="+route.Name, "EMEND_BASE_URL="+cloud.Address(route.Name), "EMEND_HEADERS=X-Team: team-blue-4711")
			_, statuses := tryLive(p, 0, "--record", "live.json")
			lacks(t, statuses, "fail", "skip", "warn")
			lacks(t, p.Read("live.json"), fakeprovider.TokenPrefix, "fake-entra-token", "team-blue-4711")
		})
	}
}

func TestAGatewayNeedsNoKeyBesidesItsHeader(t *testing.T) {
	p, fake := harness.New(t, nil), fakeprovider.New(t, hi)
	p.Setenv("ANTHROPIC_BASE_URL=")
	p.Run("config", "set", "provider", "anthropic").Want(0)
	p.Run("config", "set", "baseUrl", fake.URL).Want(0)
	p.Run("config", "set", "--project", "headers", "x-api-key: "+fakeprovider.Key).Want(0)
	p.Run("run", "hello").Want(0, "Hello.")
	same(t, "the other header", fake.Requests()[0].Header.Get("Authorization"), "")
}

func TestARouteWithNoLoginSavesNothing(t *testing.T) {
	p, cloud := inCloud(t, "none")
	vertex := []string{"setup", "anthropic", "--route", "vertex", "--base-url", cloud.Address("vertex")}
	p.Run(vertex...).Want(1, "gcloud auth application-default login", "Nothing was saved")
	p.Run("setup", "openai", "--route", "bedrock").Want(1, "openai has no route bedrock")
	p.Run("setup", "openai", "--route", "azure").Want(1, "--base-url")
	p.Run("setup", "openai", "--route", "azure", "--base-url", "http://127.0.0.1:1").Want(1, "https://")
	same(t, "the provider", setting(p, "provider"), "gemini")
	p.Run(with(vertex, "--offline")...).Want(0)
	p.Run("doctor").Want(1, "cannot log in to Vertex AI", "gcloud auth")
	p.Run("run", "hello").Want(1, "gcloud auth")
	same(t, "requests", len(cloud.Visits()), 0)
}

func TestAGuidedRouteWithAKey(t *testing.T) {
	p, cloud := inCloud(t, "none")
	p.Setenv("ANTHROPIC_BEDROCK_BASE_URL=" + cloud.Address("bedrock"))
	term := open(t, p, "", "setup")
	term.at("Which provider?", "7")
	term.at("AWS profile", "Enter")
	term.at("The region", fakeprovider.AWSRegion, "Enter")
	term.at("Enter for your AWS login", fakeprovider.Key, "Enter")
	term.at("The model's name", "Enter")
	term.ends(0)
	cloud.Add(hi)
	p.Run("run", "hello").Want(0, "Hello.")
	p.Run("config").Want(0, "bedrock key")
	withEnv(p, "ANTHROPIC_BEDROCK_BASE_URL=http://127.0.0.1:1").Run("run", "hello").Want(1, "the saved bedrock key is for another server")
}

func TestHeadersAndACommandsKeyAreSecrets(t *testing.T) {
	const value = "team-blue-4711"
	p, fake := harness.New(t, map[string]string{"notes.txt": "ask for " + value + " and " + fakeprovider.Key + "\n"}), fakeprovider.New(t)
	p.Setenv("ANTHROPIC_BASE_URL=", "ANTHROPIC_API_KEY=personal-key")
	testenv.Write(t, p.Home, map[string]string{"key.txt": fakeprovider.Key})
	p.Run("setup", "anthropic", "--base-url", fake.URL, "--key-command", "cat key.txt", "--header", "X-Old: 1").Want(0)
	p.Pipe("X-Team: "+value+"\r\nX-Other: 2\r\n", "config", "set", "headers", "-").Want(0)
	same(t, "the setting", setting(p, "headers"), `{"X-Other":"[REDACTED]","X-Team":"[REDACTED]"}`)

	fake.Add(fakeprovider.Reply{Calls: []fakeprovider.Call{{Name: "read_file", Args: `{"path":"notes.txt"}`}}}, hi)
	said := ""
	for _, args := range [][]string{{"run", "--log-level", "debug", "read the notes"}, {"config"}, {"config", "--json"}, {"doctor"}, {"log", "--json"}} {
		out := p.Run(args...)
		said += out.Stdout + out.Stderr
	}
	holds(t, said, "Hello.", "the key that keyCommand prints and the header X-Other")
	last := fake.Requests()[1]
	same(t, "the header", last.Header.Get("X-Team"), value)
	lacks(t, said+string(last.Body)+p.Run("log", "--json").Stdout, value, fakeprovider.Key)

	fake.Add(fakeprovider.Reply{Calls: []fakeprovider.Call{{Name: "run_command", Args: `{"command":"echo \"<${EMEND_HEADERS:+set}>\""}`}}}, hi)
	withEnv(p, "EMEND_PROVIDER=anthropic", "EMEND_HEADERS=X-Team: red", "EMEND_PASS_ENV=EMEND_*").Run("run", "--guard", "local", "--sandbox", "none", "--dangerously-allow-all", "--no-verify", "echo").Want(0)
	last = fake.Requests()[3]
	holds(t, last.Header.Get("X-Team")+last.Last().String(), "red", "<>")
}

func TestAShortHeaderIsNeverShownNorKept(t *testing.T) {
	p, fake := harness.New(t, nil), fakeprovider.New(t)
	p.Setenv(append(fake.Env("anthropic"), "EMEND_PROVIDER=anthropic", "EMEND_LOG_LEVEL=debug", "EMEND_GUARD=local")...)
	p.Run("config", "set", "headers", "X-Pin: k7Qz", "X-Team: teal", "X-Auth: Key 9x&y", "X-Tier: 1", "X-Trace: true", "X-Kind: credit").Want(0)
	refusal := fakeprovider.Reply{Status: 400, Text: "k7Qz is no pin of team teal, nor is 9x&y. Got x-tier: 1 and 'true'. It is true that 1 of 12 would steal your credit balance"}
	fake.Add(refusal, refusal)
	const want = "[REDACTED] is no pin of team [REDACTED], nor is [REDACTED]. Got x-tier: [REDACTED] and '[REDACTED]'. It is true that 1 of 12 would steal your"
	said := ""
	for _, out := range []harness.Result{
		p.Run("run", "is 1 true?").Want(1, want, "add credit"), p.Run("doctor", "--live", "--yes", "--record", "live.json").Want(1, want),
		p.Run("config"), p.Run("config", "--json"), p.Run("config", "get", "headers"), p.Run("doctor"), p.Run("log", "--json"), p.Run("report"),
	} {
		said += out.Stdout + out.Stderr
	}
	record := p.Read("live.json")
	lacks(t, said+record+keptState(p), "k7Qz", "team teal", "9x&y", `9x\u0026y`, `9x\\u0026y`, "x-tier: 1", "'true'")
	holds(t, record, `\"stream\":true`, "It is true that 1 of 12 would steal")
	holds(t, fake.Requests()[0].Last().String(), "is 1 true?")
}

func TestHeadersAndACommandStayWithTheirServer(t *testing.T) {
	p, first, second := harness.New(t, nil), fakeprovider.New(t, hi), fakeprovider.New(t, hi, hi, hi, hi)
	p.Setenv("ANTHROPIC_BASE_URL=", "ANTHROPIC_API_KEY="+fakeprovider.Key)
	testenv.Write(t, p.Home, map[string]string{"emend/config/config.json": fmt.Sprintf(
		`{"provider": "anthropic", "baseUrl": %q, "headers": {"X-Team": "blue"}, "keyCommand": "printf x >>runs; echo %s"}`, first.URL, fakeprovider.Key)})
	run := []string{"run", "--guard", "local", "hello"}
	const warning = "the setting headers is for "
	p.Run(with(run, "--base-url", second.URL)...).Want(0, warning+first.URL)
	withEnv(p, "ANTHROPIC_BASE_URL="+second.URL).Run(run...).Want(0, warning, "the setting keyCommand is for")
	p.Run("config", "set", "baseUrl", second.URL).Want(0, warning)
	p.Run(run...).Want(0, warning)
	p.Run(with(run, "--base-url", first.URL+"/")...).Want(0)
	p.Run("config", "set", "headers", "X-Team: red").Want(0)
	p.Run(run...).Want(0)
	teams := ""
	for _, r := range append(first.Requests(), second.Requests()...) {
		teams += r.Header.Get("X-Team") + ","
	}
	same(t, "the headers sent, and the command's runs", teams+testenv.Read(t, p.Home, "runs"), "blue,,,,red,x")

	p.Run("config", "set", "route", "vertex").Want(1, "the saved baseUrl is the direct route's")
	same(t, "another route's address", setting(withEnv(p, "EMEND_ROUTE=vertex", "ANTHROPIC_BASE_URL="+first.URL), "baseUrl"), "")
}

func TestBadHeadersAndAWorkspacesAreRefused(t *testing.T) {
	p := harness.New(t, nil)
	p.Run("config", "set", "headers", "A: b").Want(1, "belongs to one provider")
	for given, reason := range map[string]string{
		"X-A: secret\r\nX-B: c": "line break", `{"X-A": "secret\n."}`: "line break", "X A: secret": "one word", "secret": "Name: value",
		"Host: secret": "set by Emend", `{"a": "secret", "A": "secret"}`: "twice", `{"X-A": secret}`: "Name: value", "X-A: [REDACTED]": "needs its value",
	} {
		lacks(t, p.Run("config", "set", "openai.headers", given).Want(1, reason).Stderr, "secret")
	}
	for name := range strings.FieldsSeq("route headers keyCommand cloudProject cloudRegion awsProfile providers") {
		p.Write(map[string]string{".emend/config.json": `{"` + name + `": "x"}`})
		p.Run(task(p, "Hello.")...).Want(1, "a workspace can only narrow")
	}
}
