package provider_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"emend/agent/model"
	"emend/agent/model/login"
	fake "emend/test/fakeprovider"
	"emend/test/testenv"
)

var (
	claudeOnVertex = fake.Route{Provider: "anthropic", Name: "vertex"}
	openAIOnAzure  = fake.Route{Provider: "openai", Name: "azure"}
)

func TestBedrockServesTheWholeCatalogue(tt *testing.T) {
	t := startOn(tt, claudeOnBedrock, "environment")
	for _, m := range append(model.Catalogue("anthropic"), model.Info{ID: "claude-haiku-4-5-20251001"}, model.Info{ID: "claude-opus-4-1-20250805"}) {
		t.use("anthropic", m.ID)
		if m.ID == "claude-fable-5-2" { // it would have to leave Europe, which is the user's choice
			t.fails("inference profile")
			t.Rejections()
			t.use("anthropic", "global.anthropic."+m.ID)
		}
		t.step(fake.Reply{Calls: read("a.go")})
		t.holds(t.visit().Path, ".anthropic."+m.ID)
		equal(t, "retries", len(t.retries), 0)
	}
}

func TestASingleRegionHasOnlyTheOlderClaudes(tt *testing.T) {
	t := startOn(tt, claudeOnVertex, "gcloud")
	t.logIn(login.Account{Region: "europe-west1"})
	t.fails("only in global, us and eu")
	t.Rejections()
	t.config.Model = "claude-sonnet-4-6"
	t.restart()
	t.step(fake.Reply{Calls: read("a.go")})
	t.fails("cloudProject", fake.Reply{Status: 400, Body: "[{\"error\":{\"code\":400,\"message\":\"Project `p` is not allowed to use Publisher Model `m`\"}}]"})
}

func TestAzureIsAskedForItsReasoning(tt *testing.T) {
	t := startOn(tt, openAIOnAzure, "az")
	t.step(fake.Reply{Thinking: "so", Calls: read("a.go")})
	t.step(fake.Reply{Calls: read("b.go")})
	equal(t, "signatures", t.signed(), 1)
	t.step(fake.Reply{Status: 400, Text: "The requested item was created under a different Azure OpenAI resource."},
		fake.Reply{Fault: fake.Failed, Code: "no_capacity"}, fake.Reply{Calls: read("c.go")})
	equal(t, "signatures and attempts", fmt.Sprint(t.signed(), t.retries[1].Of), "0 15")

	t.use("openai", "gpt-4.1")
	t.step(fake.Reply{Text: "ok"})
	equal(t, "refusals", len(t.Rejections()), 1)
	equal(t, "results", len(t.last().Last().Results), 1)
}

func TestAzuresFilterIsFinal(tt *testing.T) {
	t := startOn(tt, openAIOnAzure, "az")
	for _, reply := range []fake.Reply{
		{Status: 400, Body: `{"error":{"code":"content_filter","message":"The response was filtered"}}`},
		{Fault: fake.Failed, Code: "content_filter", Message: "The response was filtered"},
	} {
		equal(t, "a case for the fallback", errors.Is(t.fails("content filter blocked", reply).err, model.ErrUnavailable), false)
		equal(t, "retries", len(t.retries), 0)
	}
}

func TestVertexHasItsOwnWordsForAnOverflow(tt *testing.T) {
	t := startOn(tt, fake.Route{Provider: "gemini", Name: "vertex"}, "gcloud")
	_, err := t.try(fake.Reply{Status: 400, Text: "Unable to submit request because the input token count is 1251952 but model only supports up to 1048576."})
	if overflow, ok := errors.AsType[*model.OverflowError](err); !ok || overflow.Window != 1048576 {
		t.Errorf("got %v", err)
	}
}

func TestNoWaitIsMadeInVain(tt *testing.T) {
	t := startOn(tt, claudeOnBedrock, "environment")
	for says, reply := range map[string]fake.Reply{
		"today's quota": {Status: 429, Body: `{"message":"Too many tokens per day, please wait before trying again."}`},
		"answered 503":  {Status: 503, Header: map[string]string{"X-Should-Retry": "false"}},
	} {
		equal(t, "a case for the fallback", errors.Is(t.fails(says, reply).err, model.ErrUnavailable), true)
		equal(t, "retries", len(t.retries), 0)
	}
	t.step(fake.Reply{Status: 429, Text: "Limit on tokens per day (TPD). Please try again in 1ms."}, answer)
}

func TestAReplyThatBreaksItsSchemaIsAskedForAgain(tt *testing.T) {
	t := start(tt, "anthropic", "claude-sonnet-5-6")
	reply := t.step(fake.Reply{Text: "bad", Calls: read("a.go"), Finish: "schema_enforcement_failed"}, answer)
	equal(t, "reply", fmt.Sprint(reply.Message.Text(), len(reply.Message.Calls()), reply.Stop), fmt.Sprint("ok", 0, model.Done))
	equal(t, "cause", strings.Contains(t.retries[0].Cause, "schema"), true)
}

func TestGooglesVariablesMeanWhatTheyDoToEachSDK(t *testing.T) {
	for name, region := range map[string]string{"gemini": "eu", "anthropic": "global"} {
		t.Run(name, func(tt *testing.T) {
			t := startOn(tt, fake.Route{Provider: name, Name: "vertex"}, "gcloud")
			tt.Setenv("GOOGLE_CLOUD_REGION", "eu")
			tt.Setenv("CLOUD_ML_REGION", "global")
			t.logIn(login.Account{Provider: name})
			t.step(fake.Reply{Calls: read("a.go")})
			t.holds(t.visit().Path, "/locations/"+region+"/")
			tt.Setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "payer")
			credential, err := login.New(login.Account{Route: "vertex"}, func(...string) {}).Get(t.Context(), login.Credential{})
			equal(t, "quota project", fmt.Sprint(credential.QuotaProject, err), "payer<nil>")
		})
	}
}

func TestAFoundryProjectGetsItsOwnToken(tt *testing.T) {
	t := startOn(tt, openAIOnAzure, "az")
	t.config.BaseURL += "/api/projects/mine/openai/v1"
	t.logIn(login.Account{Scope: login.EntraScope(t.config.BaseURL)})
	t.step(answer)
	equal(t, "path", t.visit().Path, "/azure/api/projects/mine/openai/v1/responses")
}

func TestANationalCloudGetsItsOwnToken(t *testing.T) {
	for address, scope := range map[string]string{
		"https://mine.openai.azure.us/openai/v1": "https://cognitiveservices.azure.us/.default",
		"https://mine.openai.azure.cn:443":       "https://cognitiveservices.azure.cn/.default",
		"https://mine.openai.azure.com":          "",
	} {
		equal(t, address, login.EntraScope(address), scope)
	}
}

func TestVertexServesTheWholeCatalogue(tt *testing.T) {
	t := startOn(tt, claudeOnVertex, "gcloud")
	for _, m := range model.Catalogue("anthropic") {
		t.use("anthropic", m.ID)
		t.step(fake.Reply{Calls: read("a.go")})
		t.holds(t.visit().Path, "/models/"+m.ID)
	}
	for _, id := range []string{"claude-haiku-4-5", "claude-haiku-4-5-20251001", "claude-haiku-4-5@20251001"} {
		t.use("anthropic", id)
		t.step(fake.Reply{Calls: read("a.go")})
		t.holds(t.visit().Path, "/models/claude-haiku-4-5@20251001:")
	}
}

func TestABusyLoginServiceIsOutlasted(t *testing.T) {
	for how, c := range map[string]struct {
		route fake.Route
		tries int // of the SDK's own
	}{"gcloud": {claudeOnVertex, 1}, "service account": {claudeOnVertex, 1}, "sso": {claudeOnBedrock, 1}, "service principal": {openAIOnAzure, 4}} {
		t.Run(how, func(tt *testing.T) {
			t := startOn(tt, c.route, how)
			tt.Setenv("AWS_MAX_ATTEMPTS", "1")
			t.cloud.FailLogins(400)
			equal(t, "a refused login is a case for the fallback", errors.Is(t.fails("; run `").err, model.ErrUnavailable), false)
			t.cloud.FailLogins(slices.Concat(slices.Repeat([]int{503}, c.tries), slices.Repeat([]int{429}, c.tries))...)
			t.step(answer)
			equal(t, "retries", len(t.retries), 2)
			t.holds(t.retries[1].String(), "cannot log in to", "attempt 3 of 15")
		})
		t.Run(how+" with no connection", func(tt *testing.T) {
			if c.tries > 1 {
				testenv.Slow(tt) // the SDK waits between them
			}
			t := startOn(tt, c.route, how)
			tt.Setenv("AWS_MAX_ATTEMPTS", "1")
			t.cloud.FailLogins(slices.Repeat([]int{fake.NoAnswer}, c.tries)...)
			t.step(answer)
			equal(t, "retries", len(t.retries), 1)
			t.holds(t.retries[0].String(), "cannot log in to", "attempt 2 of 3")
		})
	}
}

func TestAProfileThatWantsAnMFACodeNamesAWayRound(tt *testing.T) {
	t := startOn(tt, claudeOnBedrock, "profile")
	testenv.Write(tt, os.Getenv("HOME"), map[string]string{
		".aws/config": "[profile admin]\nregion = " + fake.AWSRegion + "\nsource_profile = work\nrole_arn = arn:aws:iam::1:role/Admin\nmfa_serial = arn:aws:iam::1:mfa/phone\n",
	})
	t.logIn(login.Account{Profile: "admin"})
	t.fails("aws configure export-credentials")
}

func TestAzMayTakeOverTenSeconds(tt *testing.T) {
	testenv.Slow(tt)
	t := startOn(tt, openAIOnAzure, "az")
	home := os.Getenv("HOME")
	testenv.Write(tt, home, map[string]string{"bin/az": strings.Replace(testenv.Read(tt, home, "bin/az"), "\n", "\nsleep 11\n", 1)})
	t.step(answer)
}

func TestTheServicesWordToRetryIsTaken(tt *testing.T) {
	t := start(tt, "anthropic", "")
	t.step(fake.Reply{Status: 400, Text: "Try again", Header: map[string]string{"X-Should-Retry": "true"}}, answer)
	equal(t, "attempts", t.retries[0].Of, 15)
}
