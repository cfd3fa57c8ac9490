// Package config keeps what belongs to the user and not to a workspace: settings, keys and trust.
package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"emend/agent/model"
	"emend/agent/policy"
	"emend/tools/language"
)

// Settings are the values in force. Each is declared here and nowhere else: validation, its variable, Get, Set and the
// reference in docs/configuration.md all come from its tags.
//
//	default  its value when nothing sets it
//	values   the values that it takes; with a kind, the kind decides
//	min, max bounds of a number or a duration
//	kind     a further check, by its name in the function refine
//	scope    "provider": each provider has its own; "run": only an override sets it
//	merge    "add": every layer adds to it, where otherwise the last layer replaces it
//	env      other variables that set it, after its own EMEND_ one
type Settings struct {
	Provider      string        `json:"provider" kind:"provider" doc:"The model's service. Unset, the first of gemini, anthropic and openai that has a key. claude means anthropic."`
	Model         string        `json:"model" scope:"provider" kind:"word" doc:"The model's id. Unset, the provider's default."`
	Reasoning     string        `json:"reasoning" scope:"provider" kind:"reasoning" doc:"How much the model thinks. Unset or default, what the model's vendor advises."`
	Route         string        `json:"route" scope:"provider" default:"direct" values:"direct vertex bedrock azure" doc:"The way to the model: the provider's API or a gateway, or else a cloud."`
	BaseURL       string        `json:"baseUrl" scope:"provider" kind:"url" doc:"Where the provider's API is."`
	GuardModel    string        `json:"guardModel" scope:"provider" kind:"word" doc:"The model for triage, reflection and output checks, as ID or as PROVIDER:ID. Unset, the model that does the work."`
	FallbackModel string        `json:"fallbackModel" scope:"provider" kind:"word" doc:"The model that takes over a turn when its own stays unavailable, as ID or as PROVIDER:ID."`
	ContextWindow int           `json:"contextWindow" scope:"provider" doc:"The model's window in tokens. Unset, the catalogue's or the service's, and compaction also keeps below a higher price."`
	ModelTimeout  time.Duration `json:"modelTimeout" scope:"provider" doc:"How long the model may send nothing before the request is tried again. Unset, 5m, or 15m for compatible."`
	Temperature   float64       `json:"temperature" scope:"provider" max:"2" doc:"The sampling temperature, sent to compatible servers alone. Unset, the server's own."`
	Script        string        `json:"script" kind:"path" doc:"The JSON file that the script provider replays."`

	Headers      Headers `json:"headers" scope:"provider" doc:"HTTP headers for every request. Their values are secrets."`
	KeyCommand   string  `json:"keyCommand" scope:"provider" doc:"A shell command that prints the key, in place of any other."`
	CloudProject string  `json:"cloudProject" scope:"provider" kind:"word" doc:"The Google Cloud project for vertex."`
	CloudRegion  string  `json:"cloudRegion" scope:"provider" kind:"word" doc:"The region for vertex or bedrock."`
	AWSProfile   string  `json:"awsProfile" scope:"provider" doc:"The AWS profile for bedrock."`

	Prices map[string]model.Price `json:"prices" merge:"add" doc:"Dollars per million tokens, by model or provider/model, in place of the catalogue's."`

	Mode          string        `json:"mode" default:"act" values:"act plan" doc:"Plan mode only reads."`
	Edits         string        `json:"edits" default:"review" values:"review ask apply verified" doc:"When the draft is accepted."`
	Guard         string        `json:"guard" default:"standard" values:"local standard strict" doc:"Which side calls check a turn."`
	MaxSteps      int           `json:"maxSteps" default:"60" min:"1" doc:"Model calls in one turn."`
	MaxTime       time.Duration `json:"maxTime" doc:"Time for one turn. Unset or 0, no limit."`
	MaxCost       float64       `json:"maxCost" doc:"Dollars for one turn. Unset or 0, no limit."`
	Attempts      int           `json:"attempts" default:"1" min:"1" max:"16" doc:"Attempts that race at each task."`
	AttemptModels []string      `json:"attemptModels" kind:"word" doc:"The models that a race's attempts take in turn, each as ID or as PROVIDER:ID. Unset, the model that does the work."`
	NoInput       bool          `json:"noInput" doc:"Never ask: a question is a denial."`
	LogLevel      string        `json:"logLevel" default:"off" values:"off error warn info debug" env:"LOG_LEVEL" doc:"How much goes to the redacted log."`

	NoVerify        bool          `json:"noVerify" doc:"Skip the debugging agent and the project's checks."`
	Check           []string      `json:"check" doc:"Commands that must pass on the final view."`
	VerifyRepairs   int           `json:"verifyRepairs" default:"2" doc:"Repair rounds after a failed check."`
	VerifySteps     int           `json:"verifySteps" default:"30" min:"1" doc:"Model calls of the debugging agent."`
	VerifyChecks    int           `json:"verifyChecks" default:"10" min:"1" doc:"Checks in one verification."`
	CheckTimeout    time.Duration `json:"checkTimeout" default:"5m" min:"1ms" doc:"Time for one check."`
	VerifyTimeout   time.Duration `json:"verifyTimeout" default:"10m" min:"1ms" doc:"Running time of all checks together."`
	Jobs            int           `json:"jobs" max:"256" doc:"Checks that run at once, over which a suite is also split. Unset or 0, no bound and no splitting."`
	EvidenceTimeout time.Duration `json:"evidenceTimeout" default:"30s" doc:"How long a run from the command line waits for the evidence on its hunks, and any race for that of its leaders."`

	// Rules holds every rule of the user's, in order. Load has already added those of Allow.
	Rules               []policy.Rule `json:"rules" merge:"add" doc:"Permission rules. The later rule wins."`
	Allow               []string      `json:"allow" merge:"add" kind:"allow" doc:"Allow rules, which follow the rules of the same layer."`
	ProtectedPaths      []string      `json:"protectedPaths" merge:"add" kind:"glob" doc:"More globs that no tool may write."`
	SecretPatterns      []string      `json:"secretPatterns" merge:"add" kind:"lower" doc:"More pieces of a file's name that mark it as secret."`
	ExcludeEnv          []string      `json:"excludeEnv" merge:"add" kind:"variable" doc:"Variables kept from every command. A * stands for any text."`
	Trust               bool          `json:"trust" scope:"run" doc:"Trust the workspace without recording it."`
	DangerouslyAllowAll bool          `json:"dangerouslyAllowAll" scope:"run" doc:"Answer yes to every question. Denials still hold."`

	Sandbox           string        `json:"sandbox" default:"auto" values:"auto native landlock docker kubernetes none" doc:"Where commands run."`
	CommandTimeout    time.Duration `json:"commandTimeout" default:"1m" min:"1ms" doc:"Time for a command, unless the model asks for more."`
	MaxCommandTimeout time.Duration `json:"maxCommandTimeout" default:"10m" min:"1ms" doc:"The most time that the model may ask for."`
	PassEnv           []string      `json:"passEnv" kind:"variable" doc:"Variables passed into the sandbox. A * stands for any text."`
	ExposePaths       []string      `json:"exposePaths" merge:"add" kind:"exposed" doc:"What sandboxed commands may read besides the project: globs of its withheld files, such as .env, and paths outside it."`
	Ports             []int         `json:"ports" min:"1" max:"65535" doc:"Loopback ports of the host that the native and landlock sandboxes can reach."`
	SandboxCPUs       float64       `json:"sandboxCpus" min:"-1" env:"REXA_SANDBOX_CPUS" doc:"CPUs of a container. Unset, 1. -1 lifts the limit."`
	SandboxMemory     int64         `json:"sandboxMemory" min:"-1" env:"REXA_SANDBOX_MEMORY" doc:"Memory of the sandbox, such as 2G. Unset, 1G in a container. -1 lifts the limit."`
	SandboxPIDs       int           `json:"sandboxPids" min:"-1" doc:"Processes in the sandbox. Unset, 128 in Docker. -1 lifts the limit."`
	DockerImage       string        `json:"dockerImage" kind:"word" doc:"An image to use in place of the default one. It makes auto pick docker."`
	DockerBase        string        `json:"dockerBase" kind:"word" doc:"The image that the default one is built on."`
	DockerNetwork     string        `json:"dockerNetwork" kind:"network" env:"REXA_SANDBOX_NETWORK" doc:"A Docker network that every command joins."`
	DockerHost        string        `json:"dockerHost" doc:"The Docker engine. Unset, it is found as the docker command finds it."`

	KubernetesContext   string `json:"kubernetesContext" doc:"The context of your kubeconfig in which pods run. Unset, the current one."`
	KubernetesNamespace string `json:"kubernetesNamespace" kind:"word" doc:"The namespace of those pods. Unset, the context's."`
	KubernetesImage     string `json:"kubernetesImage" kind:"word" doc:"Their image, which has the project's tools."`
	SandboxSetup        string `json:"sandboxSetup" doc:"A command that installs dependencies on a cluster or a remote Docker engine, once for each state of the lock files."`

	LanguageServers map[string]language.Setting `json:"languageServers" merge:"add" doc:"Language servers to add, change or turn off, by name."`

	Browser       string `json:"browser" kind:"browser" doc:"The Chromium that renders scripted pages, or off (also none). Unset, the first one found."`
	TavilyURL     string `json:"tavilyUrl" kind:"url" doc:"Where Tavily's API is. Unset, the public service."`
	DuckDuckGoURL string `json:"duckduckgoUrl" kind:"url" doc:"Where DuckDuckGo's HTML search is. Unset, the public service."`
	BrightDataURL string `json:"brightdataUrl" kind:"url" doc:"Where Bright Data's API is. Unset, the public service."`
	MemoryURL     string `json:"memoryUrl" kind:"url" doc:"A memory service to use in place of the local store."`

	WebPrivateHosts []string `json:"webPrivateHosts" kind:"host" doc:"Hosts, as name or name:port, that read_url may read although they are private."`

	CoAuthor string `json:"coAuthor" kind:"person" doc:"A name and address, as git writes them, for a Co-authored-by trailer on the commits that Emend makes."`

	EvaluationTask string `json:"evaluationTask" scope:"run" doc:"The name under which this run is kept in the evaluation history."`

	layers   []layer
	sources  map[string]string
	withheld map[string]string // the server of each setting that is not in force because it is another's
}

// Source says what set a setting: "default", a file's path, a variable's name, or "this run" for an override.
func (s Settings) Source(name string) string {
	return cmp.Or(s.sources[name], "default")
}

// Overridden reports whether a flag or an editor set a setting, for this run alone.
func (s Settings) Overridden(name string) bool { return s.Source(name) == thisRun }

// ForGuard returns the settings with the guard's provider and model in force.
func (s Settings) ForGuard() (Settings, error) {
	guard, id, err := s.ForModel(s.GuardModel)
	guard.Model = id
	return guard, err
}

// ForModel reads ID or PROVIDER:ID. With no ID it is the provider's own model.
func (s Settings) ForModel(name string) (_ Settings, id string, err error) {
	// A colon is also part of many a local model's name, such as qwen3:8b.
	if provider, rest, found := strings.Cut(name, ":"); found && slices.Contains(model.Providers(), canonical(provider)) {
		s, err = s.For(provider)
		name = rest
	}
	return s, cmp.Or(name, s.Model), err
}

// Policy returns the permission policy of a workspace.
func (s Settings) Policy(root string, n Narrowing) policy.Policy {
	return policy.Policy{User: s.Rules, Workspace: n.Rules, AllowAll: s.DangerouslyAllowAll, Root: root}
}

// A Setting is one field of Settings, as help, completion and the manual describe it.
type Setting struct {
	Name    string
	Type    string // text, boolean, integer, number, duration, size, list or object
	Default string
	Values  []string
	// Variables set it from the environment, the first that is present.
	Variables []string
	// Scope is "provider" if each provider has its own value, and "run" if it is never saved.
	Scope string
	// Adds is true if every layer adds to it.
	Adds bool
	Doc  string

	field reflect.StructField
}

const (
	perProvider = "provider"
	perRun      = "run"
)

// ownLevel is the reasoning level that undoes a saved one. Settings.Reasoning is then "".
const ownLevel = "default"

func checkReasoning(provider, id, level string) error {
	if level == ownLevel {
		return nil
	}
	return model.CheckReasoning(provider, id, level)
}

// Describe lists every setting, in the manual's order. The result is shared, and must not be changed.
var Describe = sync.OnceValue(func() []*Setting {
	var all []*Setting
	for field := range reflect.TypeFor[Settings]().Fields() {
		if !field.IsExported() {
			continue
		}
		tag := field.Tag.Get
		s := &Setting{
			Name: tag("json"), Type: typeName(field.Type), Default: tag("default"), Values: strings.Fields(tag("values")),
			Scope: tag("scope"), Adds: tag("merge") == "add", Doc: tag("doc"), field: field,
		}
		switch tag("kind") {
		case "provider":
			s.Values = model.Providers()
		case "reasoning":
			s.Values = append(model.Levels(), ownLevel)
		}
		if s.Scope != perRun {
			s.Variables = append([]string{variable(s.Name)}, strings.Fields(tag("env"))...)
		}
		all = append(all, s)
	}
	return all
})

func variable(name string) string {
	out := []byte("EMEND_")
	for _, c := range name {
		if unicode.IsUpper(c) {
			out = append(out, '_')
		}
		out = append(out, byte(unicode.ToUpper(c)))
	}
	return string(out)
}
