package login

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"emend/workspace/text"
)

// The clouds' SDKs run the user's helpers, such as AWS's credential_process, in the folder and on the streams of their
// own process. Those are the project and an editor's protocol, so the search for a login has a process to itself.
const searchFlag = "--cloud-login"

// A finding is what that process prints.
type finding struct {
	Credential Credential
	Expires    time.Time
	Failure    *Error
}

func init() {
	if len(os.Args) != 8 || os.Args[1] != searchFlag {
		return
	}
	var f finding
	a := Account{Route: os.Args[2], Project: os.Args[3], Region: os.Args[4], Profile: os.Args[5], Provider: os.Args[6], Scope: os.Args[7]}
	// The parent has the real limit. Given none here, Azure's SDK would allow `az` only 10 s, which a cold start passes.
	ctx, stop := context.WithTimeout(context.Background(), 2*usualLimit)
	f.Failure, _ = errors.AsType[*Error](a.complete(ctx, &f.Credential, &f.Expires))
	stop()
	_ = json.NewEncoder(os.Stdout).Encode(f) // only a parent that has gone does not hear it
	os.Exit(0)
}

// fileVariables name the SDKs' files, which the user may give relative to where they stand.
var fileVariables = strings.Fields(`GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_CONFIG AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE
	AWS_CA_BUNDLE AWS_WEB_IDENTITY_TOKEN_FILE AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE AWS_LOGIN_CACHE_DIRECTORY
	AZURE_CLIENT_CERTIFICATE_PATH AZURE_FEDERATED_TOKEN_FILE AZURE_CONFIG_DIR SSL_CERT_FILE`)

// search returns the login that the cloud's SDK finds.
func (a Account) search(ctx context.Context) (Credential, time.Time, error) {
	self, err := os.Executable()
	if err != nil {
		return Credential{}, time.Time{}, a.cannotLogIn(err)
	}
	cmd := exec.CommandContext(ctx, self, searchFlag, a.Route, a.Project, a.Region, a.Profile, a.Provider, a.Scope)
	stdout, stderr := setApart(cmd)
	cmd.Env = cmd.Environ()
	for _, name := range fileVariables {
		if path, err := filepath.Abs(os.Getenv(name)); err == nil && os.Getenv(name) != "" {
			cmd.Env = append(cmd.Env, name+"="+path)
		}
	}
	err = cmd.Run()
	var f finding
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case json.Unmarshal(*stdout, &f) != nil:
		err = cmp.Or(err, errors.New("the search gave no answer"))
	case f.Failure == nil:
		return f.Credential, f.Expires, nil
	default:
		if said := stderr.String(); said != "" {
			f.Failure.Cause += ": " + text.Line(said, maxSaid)
		}
		return Credential{}, time.Time{}, f.Failure
	}
	return Credential{}, time.Time{}, a.cannotLogIn(err)
}
