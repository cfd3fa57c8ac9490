package fakeprovider

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"emend/test/testenv"
)

const (
	accessKey, sessionKey, secretKey = "FAKELASTING", "FAKESESSION", "fake-aws-secret-0123456789"
	refreshToken, ssoToken           = "fake-refresh-token", "fake-sso-token"
	clientID, clientSecret           = "fake-client", "fake-client-secret"
	robot                            = "robot@example.invalid"
	entraToken                       = "fake-entra-token-0123456789"
	foundryToken                     = "fake-foundry-token-0123456789"
	// TokenPrefix starts each token that a Cloud gives out.
	TokenPrefix = "fake-cloud-token-"
)

// Env returns variables that keep every cloud's SDK to this server and to the home folder, where it finds no login.
func (c *Cloud) Env(home string) []string {
	env := []string{
		"HOME=" + home, "APPDATA=" + filepath.Join(home, ".config"), "USERPROFILE=" + home, "GCE_METADATA_HOST=" + strings.TrimPrefix(c.plain, "http://"),
		"AWS_EC2_METADATA_DISABLED=true", "AZURE_TOKEN_CREDENTIALS=AzureCLICredential",
		"AWS_ENDPOINT_URL_SSO=" + c.plain, "AWS_ENDPOINT_URL_SSO_OIDC=" + c.plain, "AWS_ENDPOINT_URL_STS=" + c.plain,
		"HTTPS_PROXY=" + c.plain, "NO_PROXY=127.0.0.1", // a request for any real host is refused here, and fails the test
		"AWS_CONFIG_FILE=" + filepath.Join(home, ".aws", "config"), "AWS_SHARED_CREDENTIALS_FILE=" + filepath.Join(home, ".aws", "credentials"),
	}
	for name := range strings.FieldsSeq(`GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_CONFIG GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION CLOUD_ML_REGION
		GOOGLE_CLOUD_REGION GOOGLE_CLOUD_QUOTA_PROJECT GOOGLE_VERTEX_BASE_URL ANTHROPIC_BEDROCK_BASE_URL ANTHROPIC_BEDROCK_MANTLE_BASE_URL
		ANTHROPIC_VERTEX_PROJECT_ID AWS_PROFILE AWS_DEFAULT_PROFILE AWS_REGION AWS_DEFAULT_REGION AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY
		AWS_SESSION_TOKEN AWS_BEARER_TOKEN_BEDROCK AWS_WEB_IDENTITY_TOKEN_FILE AWS_CONTAINER_CREDENTIALS_RELATIVE_URI AWS_CONTAINER_CREDENTIALS_FULL_URI`) {
		env = append(env, name+"=")
	}
	return env
}

// Logins returns the ways in which people are logged in to a route, the commonest first.
func Logins(route string) []string {
	return map[string][]string{"vertex": {"gcloud", "gcloud elsewhere", "service account"}, "bedrock": {"sso", "expired sso", "profile", "environment"}, "azure": {"az", "service principal"}}[route]
}

// LogIn leaves in home what one of Logins does, and returns Env with the variables that it needs.
func (c *Cloud) LogIn(t testing.TB, home, how string) []string {
	t.Helper()
	env, files := c.Env(home), map[string]string{}
	roots := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate().Certificate[0]}))
	switch how {
	case "gcloud", "gcloud elsewhere":
		folder := ".config/gcloud"
		if how != "gcloud" { // as in Cloud Shell, or with a folder for each account
			folder = "work/gcloud"
			env = append(env, "CLOUDSDK_CONFIG="+filepath.Join(home, folder))
		}
		// The real file has no token_uri, which is the only way to keep the SDK from Google.
		files[folder+"/application_default_credentials.json"] = encode(object{"type": "authorized_user", "client_id": clientID, "client_secret": clientSecret,
			"refresh_token": refreshToken, "quota_project_id": Project, "token_uri": c.plain + "/token"})
	case "service account":
		key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(serviceAccount())})
		files["robot key.json"] = encode(object{"type": "service_account", "project_id": Project, "client_email": robot,
			"private_key": string(key), "token_uri": c.plain + "/token"})
		env = append(env, "GOOGLE_APPLICATION_CREDENTIALS="+filepath.Join(home, "robot key.json"), "GOOGLE_CLOUD_LOCATION="+GoogleRegion)
	case "sso", "expired sso":
		files[".aws/config"] = "[default]\nregion = " + AWSRegion + "\nsso_session = work\nsso_account_id = 1\nsso_role_name = Dev\n" +
			"[sso-session work]\nsso_region = " + AWSRegion + "\nsso_start_url = " + c.plain + "\n"
		token, left := ssoToken, time.Hour
		if how != "sso" { // as it is for most of a working day
			token, left = "fake-expired-token", -time.Hour
		}
		files[fmt.Sprintf(".aws/sso/cache/%x.json", sha1.Sum([]byte("work")))] = encode(object{"accessToken": token,
			"expiresAt": time.Now().Add(left).UTC().Format(time.RFC3339), "refreshToken": refreshToken, "clientId": clientID, "clientSecret": clientSecret})
	case "profile":
		files[".aws/config"] = "[profile work]\r\nregion = " + AWSRegion + "\r\n"
		files[".aws/credentials"] = "[work]\naws_access_key_id = " + accessKey + "\naws_secret_access_key = " + secretKey + "\n"
		env = append(env, "AWS_PROFILE=work")
	case "environment":
		env = append(env, "AWS_REGION="+AWSRegion, "AWS_ACCESS_KEY_ID="+accessKey, "AWS_SECRET_ACCESS_KEY="+secretKey)
	case "az":
		token := encode(object{"accessToken": entraToken, "expires_on": time.Now().Add(time.Hour).Unix()})
		files["bin/az"] = "#!/bin/sh\ncase \"$*\" in 'account get-access-token '*https://cognitiveservices.azure.com*) echo '" + token + "';;\n" +
			"'account get-access-token '*https://ai.azure.com*) echo '" + strings.Replace(token, entraToken, foundryToken, 1) + "';; *) exit 2;; esac\n"
		files["roots.pem"] = roots
		env = append(env, "PATH="+filepath.Join(home, "bin")+string(os.PathListSeparator)+os.Getenv("PATH"), "SSL_CERT_FILE="+filepath.Join(home, "roots.pem"))
	case "service principal":
		// For any other tenant, the SDK would first ask Microsoft about the address.
		files["roots.pem"] = roots
		env = append(env, "AZURE_TOKEN_CREDENTIALS=EnvironmentCredential", "AZURE_AUTHORITY_HOST="+c.secure, "AZURE_TENANT_ID=adfs",
			"AZURE_CLIENT_ID="+clientID, "AZURE_CLIENT_SECRET="+clientSecret, "SSL_CERT_FILE="+filepath.Join(home, "roots.pem"))
	}
	testenv.Write(t, home, files)
	if how == "az" {
		if err := os.Chmod(filepath.Join(home, "bin", "az"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return env
}

// Revoke ends every token given out so far.
func (c *Cloud) Revoke() { c.locked(func() { c.revoked = c.issued }) }

// Issued counts the tokens given out.
func (c *Cloud) Issued() (n int) {
	c.locked(func() { n = c.issued })
	return n
}

func (c *Cloud) token() (token string) {
	c.locked(func() { c.issued++; token = TokenPrefix + strconv.Itoa(c.issued) })
	return token
}

func (c *Cloud) valid(token string) (ok bool) {
	n, _ := strconv.Atoi(strings.TrimPrefix(token, TokenPrefix))
	c.locked(func() { ok = n > c.revoked && n <= c.issued })
	return ok
}

// NoAnswer stands among the statuses of FailLogins for a connection that breaks.
const NoAnswer = -1

// FailLogins has the next requests for a token answered with these statuses.
func (c *Cloud) FailLogins(statuses ...int) { c.locked(func() { c.loginFaults = statuses }) }

func (c *Cloud) loginFault() (status int) {
	c.locked(func() {
		if len(c.loginFaults) > 0 {
			status, c.loginFaults = c.loginFaults[0], c.loginFaults[1:]
		}
	})
	return status
}

// issue answers a request for a token, and reports whether it was one.
func (c *Cloud) issue(w http.ResponseWriter, r *http.Request, body []byte) bool {
	token, role := r.URL.Path == "/token" && r.Method == http.MethodPost, r.URL.Path == "/federation/credentials" && r.Method == http.MethodGet
	if token || role {
		if status := c.loginFault(); status == NoAnswer {
			reset(w)
			return true
		} else if status != 0 {
			w.Header().Set("Retry-After-Ms", "1")
			http.Error(w, `{"error":"temporarily_unavailable"}`, status)
			return true
		}
	}
	var answer object
	form, _ := url.ParseQuery(string(body))
	refreshes := func(field func(string) string, grant, token, id, secret string) bool {
		return field(grant) == "refresh_token" && field(token) == refreshToken && field(id) == clientID && field(secret) == clientSecret
	}
	switch query := r.URL.Query(); {
	case token && refreshes(form.Get, "grant_type", "refresh_token", "client_id", "client_secret"),
		token && form.Get("grant_type") == "urn:ietf:params:oauth:grant-type:jwt-bearer" && asserts(form.Get("assertion"), c.plain+"/token"):
		answer = object{"access_token": c.token(), "token_type": "Bearer", "expires_in": 3599}
	case r.URL.Path == "/adfs/.well-known/openid-configuration":
		answer = object{"issuer": c.secure + "/adfs", "authorization_endpoint": c.secure + "/authorize", "token_endpoint": c.secure + "/token"}
	case token && form.Get("grant_type") == "client_credentials" && form.Get("client_id") == clientID && form.Get("client_secret") == clientSecret &&
		strings.Contains(form.Get("scope"), "https://cognitiveservices.azure.com/.default"):
		answer = object{"access_token": entraToken, "token_type": "Bearer", "expires_in": 3599}
	case token && refreshes(decode(string(body)).text, "grantType", "refreshToken", "clientId", "clientSecret"): // AWS's
		answer = object{"accessToken": ssoToken, "tokenType": "Bearer", "expiresIn": 3600, "refreshToken": refreshToken}
	case token:
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		return true
	case role && r.Header.Get("X-Amz-Sso_bearer_token") == ssoToken && query.Get("account_id") == "1" && query.Get("role_name") == "Dev":
		answer = object{"roleCredentials": object{"accessKeyId": sessionKey, "secretAccessKey": secretKey, "sessionToken": c.token(), "expiration": time.Now().Add(time.Hour).UnixMilli()}}
	case role:
		w.Header().Set("X-Amzn-Errortype", "UnauthorizedException")
		http.Error(w, `{"message":"Session token not found or invalid"}`, http.StatusUnauthorized)
		return true
	case strings.HasPrefix(r.URL.Path, "/computeMetadata/"): // this machine has no account
		http.NotFound(w, r)
		return true
	default:
		return false
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, encode(answer))
	return true
}

func reset(w http.ResponseWriter) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if secure, ok := must(conn, err).(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	_, _ = conn.(*net.TCPConn).SetLinger(0), conn.Close()
}

var serviceAccount = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 1024)) })

// asserts reports whether the service account signed a request to this address, which is still valid, for the scope
// that Vertex AI needs.
func asserts(jwt, address string) bool {
	parts := strings.Split(jwt, ".")
	if len(parts) != 3 {
		return false
	}
	payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
	claims := decode(string(payload))
	signature, _ := base64.RawURLEncoding.DecodeString(parts[2])
	sum := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	return rsa.VerifyPKCS1v15(&serviceAccount().PublicKey, crypto.SHA256, sum[:], signature) == nil &&
		claims["scope"] == "https://www.googleapis.com/auth/cloud-platform" && claims["iss"] == robot && claims["aud"] == address &&
		int64(claims.number("exp")) > time.Now().Unix() && claims.number("exp")-claims.number("iat") <= 3600
}

var certificate = sync.OnceValue(func() tls.Certificate {
	key := ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:ed25519.SeedSize])
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}, NotAfter: time.Now().Add(24 * time.Hour)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: must(x509.ParseCertificate(der))}
})

// Roots returns what a test in this process must trust to reach Azure. LogIn sees to a child process.
func Roots() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(certificate().Leaf)
	return pool
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
