package model

import "emend/workspace/text"

// A route is the way to a provider's models: its own API, or a gateway that imitates it, or else a cloud's.
const (
	Direct  = "direct"
	Vertex  = "vertex"
	Bedrock = "bedrock"
	Azure   = "azure"
)

// Routes returns those that lead to a provider.
func Routes(provider string) []string {
	return append([]string{Direct}, map[string][]string{"gemini": {Vertex}, "anthropic": {Vertex, Bedrock}, "openai": {Azure}}[provider]...)
}

// Cloud names the cloud of a route. It is "" for the direct one.
func Cloud(route string) string {
	return map[string]string{Vertex: "Vertex AI", Bedrock: "Amazon Bedrock", Azure: "Azure OpenAI"}[route]
}

// cloudMarks are what Bedrock and Vertex AI put around a model's own id: an ARN, a geography, a vendor, a version.
var cloudMarks = text.Pattern(`^(arn:[^/]*/)?([a-z-]+\.)?anthropic\.|^(projects/.*/)?publishers/\w+/models/|-v\d+(:\d+)?$|@\w+$`)
