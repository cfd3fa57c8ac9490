package login

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"golang.org/x/oauth2"
	googleauth "golang.org/x/oauth2/google"

	"emend/agent/model"
	"emend/workspace/text"
)

// complete fills in a credential, which may have a token already. It reads the user's files afresh, so that a new
// login takes effect in an editor that stays open.
func (a Account) complete(ctx context.Context, c *Credential, expires *time.Time) error {
	cloud := map[string]func(context.Context, Account, *Credential, *time.Time) error{model.Vertex: google, model.Bedrock: amazon, model.Azure: entra}[a.Route]
	err := cloud(ctx, a, c, expires)
	if _, explained := errors.AsType[*Error](err); err != nil && !explained {
		return a.cannotLogIn(err)
	}
	return err
}

func (a Account) cannotLogIn(err error) error {
	e := failed("cannot log in to "+model.Cloud(a.Route), err, a.Advice())
	if status := statusOf(err); status >= 500 || status == http.StatusTooManyRequests {
		e.Busy, e.Advice = true, "try again later"
	} else if errors.As(err, new(*net.OpError)) && !askedTheMachine(err) {
		e.Unreachable, e.Advice = true, "check the network, and try again"
	} else if errors.As(err, new(awsconfig.AssumeRoleTokenProviderNotSetError)) {
		e.Advice = "Emend cannot ask for an MFA code; enter one with `aws sts get-caller-identity --profile NAME`, and name in the setting awsProfile " +
			"another profile that has `credential_process = aws configure export-credentials --profile NAME`"
	}
	return e
}

// askedTheMachine reports whether AWS's SDK found no login, and so asked for the machine's role. That failing is no outage.
func askedTheMachine(err error) bool {
	call, ok := errors.AsType[*smithy.OperationError](err)
	return ok && call.Service() == "ec2imds"
}

// statusOf returns what a cloud's login service answered, or 0.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.Response != nil {
		return refusal.Response.StatusCode
	}
	if refusal, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok && refusal.RawResponse != nil {
		return refusal.RawResponse.StatusCode
	}
	var answer interface{ HTTPStatusCode() int }
	if errors.As(err, &answer) && !askedTheMachine(err) {
		return answer.HTTPStatusCode()
	}
	return 0
}

// A watchedLink keeps why its last request got no answer, of which the SDKs of Google and Azure pass on only the text.
type watchedLink struct{ failure error }

func (l *watchedLink) RoundTrip(r *http.Request) (*http.Response, error) {
	answer, err := http.DefaultTransport.RoundTrip(r)
	if r.URL.Scheme == "https" || r.Method == http.MethodPost { // not the question whether the machine has an account
		l.failure = err
	}
	return answer, err
}

// googleLogin is the SDK's search, which does not know that CLOUDSDK_CONFIG moves gcloud's file.
func googleLogin(ctx context.Context) (*googleauth.Credentials, error) {
	const variable = "GOOGLE_APPLICATION_CREDENTIALS"
	if folder := os.Getenv("CLOUDSDK_CONFIG"); folder != "" && os.Getenv(variable) == "" {
		file := filepath.Join(folder, "application_default_credentials.json")
		if _, err := os.Stat(file); err == nil {
			_ = os.Setenv(variable, file) // the search has a process to itself
		}
	}
	return googleauth.FindDefaultCredentials(ctx, "https://www.googleapis.com/auth/cloud-platform")
}

func google(ctx context.Context, a Account, c *Credential, expires *time.Time) error {
	c.Project = cmp.Or(a.Project, os.Getenv("GOOGLE_CLOUD_PROJECT"), os.Getenv("ANTHROPIC_VERTEX_PROJECT_ID"))
	// The vendors' models are in different regions, so each one's own variable comes first.
	gemini, claude := cmp.Or(os.Getenv("GOOGLE_CLOUD_LOCATION"), os.Getenv("GOOGLE_CLOUD_REGION")), os.Getenv("CLOUD_ML_REGION")
	c.Region = cmp.Or(a.Region, map[string]string{"anthropic": claude}[a.Provider], gemini, claude, "global")
	if c.Token == "" {
		link := new(watchedLink)
		found, err := googleLogin(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: time.Minute, Transport: link}))
		if err != nil {
			return err
		}
		token, err := found.TokenSource.Token()
		if err != nil {
			return cmp.Or(link.failure, err)
		}
		var file struct {
			QuotaProject string `json:"quota_project_id"`
		}
		_ = json.Unmarshal(found.JSON, &file) // a machine's own account has no file
		c.Token, *expires, c.Source = token.AccessToken, token.Expiry, "Google's application default credentials"
		c.Project, c.QuotaProject = cmp.Or(c.Project, found.ProjectID, file.QuotaProject), cmp.Or(os.Getenv("GOOGLE_CLOUD_QUOTA_PROJECT"), file.QuotaProject)
	}
	if c.Project == "" {
		return &Error{Cause: "no Google Cloud project is named", Advice: "name one in the setting cloudProject"}
	}
	return checkRegion(c.Region)
}

func amazon(ctx context.Context, a Account, c *Credential, expires *time.Time) error {
	if c.Region = a.Region; c.Token != "" && c.Region != "" {
		return checkRegion(c.Region)
	}
	config, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(a.Region), awsconfig.WithSharedConfigProfile(a.Profile), awsconfig.WithLogger(logging.Nop{}))
	if err != nil {
		return err
	}
	if c.Region = config.Region; c.Region == "" {
		return &Error{Cause: "no AWS region is named", Advice: "name one, such as us-east-1, in the setting cloudRegion"}
	}
	if c.Token == "" {
		keys, err := config.Credentials.Retrieve(ctx)
		if helper, ok := errors.AsType[*processcreds.ProviderError](err); ok && errors.Unwrap(helper.Err) != nil {
			return fmt.Errorf("credential_process: %w", errors.Unwrap(helper.Err)) // the SDK quotes all that it printed
		} else if err != nil {
			return err
		}
		c.AccessKey, c.SecretKey, c.SessionToken, c.Source = keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, "your AWS credentials"
		if keys.CanExpire {
			*expires = keys.Expires
		}
	}
	return checkRegion(c.Region)
}

// EntraScope returns the scope of a token for an address, or "" for the usual one. A Foundry project has its own, and
// so have the clouds of China and of the US government.
func EntraScope(baseURL string) string {
	u, err := url.Parse(strings.TrimSpace(baseURL))
	if err != nil {
		return ""
	}
	for _, cloud := range []string{".azure.us", ".azure.cn"} {
		if strings.HasSuffix(u.Hostname(), cloud) {
			return "https://cognitiveservices" + cloud + "/.default"
		}
	}
	if strings.Contains(u.Path, "/api/projects/") {
		return "https://ai.azure.com/.default"
	}
	return ""
}

func entra(ctx context.Context, a Account, c *Credential, expires *time.Time) error {
	if c.Token != "" {
		return nil
	}
	link := new(watchedLink)
	identity, err := azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: policy.ClientOptions{Transport: &http.Client{Transport: link}}})
	if err != nil {
		return err
	}
	scope := cmp.Or(a.Scope, "https://cognitiveservices.azure.com/.default")
	token, err := identity.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{scope}})
	c.Token, *expires, c.Source = token.Token, token.ExpiresOn, "a token from Microsoft Entra ID"
	if errors.As(err, new(*azidentity.AuthenticationFailedError)) {
		return cmp.Or(link.failure, err)
	}
	return err
}

var regionName = text.Pattern(`^[a-z0-9-]+$`)

// checkRegion matters because the SDKs make a host's name of it.
func checkRegion(region string) error {
	if !regionName().MatchString(region) {
		return &Error{Cause: text.Line(region, 80) + " is not a region's name", Advice: "name one, such as us-east-1 or global, in the setting cloudRegion"}
	}
	return nil
}
