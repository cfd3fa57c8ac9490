package wire

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"emend/workspace/text"
)

// A Rejection is an error from the service itself.
type Rejection struct {
	Status int // 0 for an error within a stream
	Body   string
	header http.Header
}

func (r *Rejection) Error() string { return "the service refused the request" }

// policyCodes are OpenAI's for a request that it will never answer.
var policyCodes = []string{"misalignment_policy_violation", "bio_policy", "cyber_policy", "content_policy_violation"}

// spentSigns are in the refusals of an account that has no credit left, or has reached a limit on its spending. They
// come with any status, and no wait mends them.
var spentSigns = []string{
	"spend_limit_reached", "billing_error", "credit balance", "api usage limits", // Anthropic
	"insufficient_quota", "credit_balance_exhausted", "spend_limit_exceeded", "organization_usage_limit_exceeded", "usage_not_included", // OpenAI
	"monthly spending cap", "credits are depleted", "billing_disabled", // Google
	"budget_exceeded", "budget limit exceeded", // LiteLLM and OpenRouter
}

// passes reports whether a refusal with this status may end by itself.
func (r *Rejection) passes(status int) bool {
	if r.header.Get("X-Should-Retry") == "true" { // Anthropic's and OpenAI's SDKs put this above any status
		return true
	}
	switch status {
	case http.StatusBadRequest: // Bedrock names an error's kind only in a header
		return strings.HasPrefix(r.header.Get("X-Amzn-Errortype"), "ServiceQuotaExceededException")
	case http.StatusPaymentRequired: // OpenRouter holds credit back for the requests that it has not settled yet
		return strings.Contains(r.Body, "in_flight_budget_exhausted")
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests, 499: // Google cancels a request under load
		return true
	}
	return status >= 500 && status != http.StatusNotImplemented
}

// NoEncryption is in the refusal of a model that does not reason, when it is asked for its encrypted reasoning.
const NoEncryption = "encrypted content is not supported"

// streamErrors give the status that the type or the code of an error within a stream stands for.
var streamErrors = []struct {
	status int
	signs  []string
}{
	{429, []string{"rate_limit", "slow_down", "too_many_requests", "throttling"}},
	{529, []string{"overloaded", "serviceUnavailable", "no_capacity"}},
	{401, []string{"authentication"}},
	{403, append([]string{"permission", "data_residency"}, policyCodes...)},
	{404, []string{"not_found"}},
	{413, []string{"too_large"}},
	{400, []string{"invalid", "content_filter", "context_length", "image", "validationException"}},
	{500, []string{"server_error", "api_error", "timeout", "unavailable", "Exception"}},
}

// read finds the message in any service's error, and its type and code. The status is 0 if nothing tells it.
func (r *Rejection) read() (message, code string, status int) {
	var body map[string]any
	_ = json.Unmarshal([]byte(strings.Trim(r.Body, "[] \r\n")), &body) // an error may also be plain text
	inner, nested := body["error"].(map[string]any)
	if !nested {
		inner = body
	}
	message, code = r.Body, fmt.Sprintln(inner["type"], inner["code"])
	for _, field := range []any{body["detail"], body["error"], body["Message"], inner["message"]} {
		if s, _ := field.(string); s != "" {
			message = s
		}
	}
	if metadata, _ := inner["metadata"].(map[string]any); metadata["raw"] != nil {
		message += fmt.Sprint(": ", metadata["raw"]) // OpenRouter puts the upstream service's words here
	}
	if r.Status >= 300 || r.Status > 0 && body["error"] == nil {
		return message, code, r.Status
	}
	if number, _ := strconv.Atoi(fmt.Sprint(inner["code"])); number >= 400 && number < 600 {
		return message, code, number
	}
	for _, known := range streamErrors {
		if containsAny(code, known.signs...) {
			return message, code, known.status
		}
	}
	return message, code, 0
}

var (
	// statedWait matches Google's RetryInfo and, in a message, "try again in 1m3.5s" or "wait 1 minute and 6 seconds".
	statedWait = text.Pattern(`(?:"retrydelay":\s*"|(?:try again|retry) (?:in|after) |wait )((?:\d[\d.]* ?[a-z]+,? ?(?:and )?)+)`)
	waitPart   = text.Pattern(`([\d.]+) ?([a-z]+)`)
)

// duration adds up the parts of a wait. One with no unit of time counts for nothing.
func duration(words string) (total time.Duration) {
	for _, m := range waitPart().FindAllStringSubmatch(words, -1) {
		var unit time.Duration
		switch m[2] {
		case "ms", "millisecond", "milliseconds":
			unit = time.Millisecond
		case "s", "sec", "secs", "second", "seconds":
			unit = time.Second
		case "m", "min", "mins", "minute", "minutes":
			unit = time.Minute
		case "h", "hr", "hrs", "hour", "hours":
			unit = time.Hour
		case "d", "day", "days":
			unit = 24 * time.Hour
		}
		seconds, _ := time.ParseDuration(m[1] + "s")
		total += time.Duration(math.Round(min(seconds.Seconds()*float64(unit), float64(10000*time.Hour))))
	}
	return total
}

// wait is the longest that the service states in any way, since some of them are rounded down.
func (r *Rejection) wait() (longest time.Duration) {
	for name, unit := range map[string]string{"Retry-After": "s", "Retry-After-Ms": "ms", "X-Ms-Retry-After-Ms": "ms"} {
		d, _ := time.ParseDuration(r.header.Get(name) + unit) // what is no duration states none
		longest = max(longest, d)
	}
	for _, m := range statedWait().FindAllStringSubmatch(strings.ToLower(r.Body), -1) {
		longest = max(longest, duration(m[1]))
	}
	if when, err := http.ParseTime(r.header.Get("Retry-After")); err == nil {
		longest = max(longest, time.Until(when))
	}
	return longest
}

var windowSize = text.Pattern(`(?:"n_ctx":\s*|maximum context length is |configured limit of |only supports up to |tokens (?:>|\\u003e) |tokens allowed \(?)(\d+)`)

// window is the one that an overflow names, or 0.
func (r *Rejection) window() (tokens int) {
	if m := windowSize().FindStringSubmatch(r.Body); m != nil {
		tokens, _ = strconv.Atoi(m[1])
	}
	return tokens
}
