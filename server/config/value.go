package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/docker/go-units"

	"emend/agent/model"
	"emend/agent/policy"
)

func typeName(t reflect.Type) string {
	if t == reflect.TypeFor[time.Duration]() {
		return "duration"
	}
	switch t.Kind() {
	case reflect.Bool:
		return "boolean"
	case reflect.Int:
		return "integer"
	case reflect.Int64:
		return "size"
	case reflect.Float64:
		return "number"
	case reflect.Slice:
		return "list"
	case reflect.Map:
		return "object"
	}
	return "text"
}

// lookup finds a setting by its name, or by the spelling of its flag.
func lookup(name string) (*setting, error) {
	if i := slices.IndexFunc(declared(), func(s *setting) bool { return s.Name == name }); i >= 0 {
		return declared()[i], nil
	}
	plain := strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(name))
	var near []string
	for _, s := range declared() {
		lower := strings.ToLower(s.Name)
		if lower == plain {
			return s, nil
		}
		if len(plain) > 3 && (strings.Contains(lower, plain) || strings.HasPrefix(lower, plain[:4])) {
			near = append(near, s.Name)
		}
	}
	advice := "`emend config` lists the settings"
	if strings.HasSuffix(plain, "key") || strings.HasSuffix(plain, "token") {
		advice = "keys are not settings: use `emend config set-key`"
	} else if len(near) > 0 {
		advice = "did you mean " + strings.Join(near, " or ") + "?"
	}
	return nil, fmt.Errorf("unknown setting %s; %s", shown(name), advice)
}

// shown quotes what the user wrote, unless it could be a key that was pasted in the wrong place.
func shown(s string) string {
	if len(s) >= 32 || len(s) >= 16 && strings.ContainsAny(s, "0123456789") {
		return fmt.Sprintf("(%d characters, not shown)", len(s))
	}
	return strconv.Quote(s)
}

// parse turns text, decoded JSON or a Go value into a valid value of the setting's type.
func (s *setting) parse(raw any) (any, error) {
	value, err := s.convert(raw, s.field.Type)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	return value, nil
}

func (s *setting) convert(raw any, t reflect.Type) (any, error) {
	switch {
	case t.Kind() == reflect.Slice:
		return s.list(raw, t)
	case t.Kind() == reflect.Map:
		return prices(raw)
	case t == reflect.TypeFor[policy.Rule]():
		var rule policy.Rule
		err := recode(raw, &rule)
		return rule, err
	}
	kind := reflect.ValueOf(raw).Kind()
	if kind == reflect.Invalid || kind == reflect.Slice || kind == reflect.Map || t.Kind() == reflect.String && kind != reflect.String {
		return nil, fmt.Errorf("it takes one value, of type %s", typeName(t))
	}
	text := strings.TrimSpace(fmt.Sprint(raw))
	if f, ok := raw.(float64); ok {
		text = strconv.FormatFloat(f, 'f', -1, 64)
	}
	switch t.Kind() {
	case reflect.String:
		return s.refine(text)
	case reflect.Bool:
		switch strings.ToLower(text) {
		case "true", "1", "yes", "on":
			return true, nil
		case "false", "0", "no", "off":
			return false, nil
		}
		return nil, fmt.Errorf("%s is neither true nor false", shown(text))
	}
	n, err := number(text, t)
	if err != nil {
		return nil, err
	}
	least := s.field.Tag.Get("min")
	if least == "" {
		least = "0"
	}
	if bound, _ := number(least, t); n < bound {
		return nil, fmt.Errorf("%s is too small; the least is %s", shown(text), least)
	}
	if most := s.field.Tag.Get("max"); most != "" {
		if bound, _ := number(most, t); n > bound {
			return nil, fmt.Errorf("%s is too large; the most is %s", shown(text), most)
		}
	}
	return reflect.ValueOf(n).Convert(t).Interface(), nil
}

func number(text string, t reflect.Type) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	want := "a number"
	switch typeName(t) {
	case "duration":
		want = "a duration, such as 90s or 5m"
		n *= float64(time.Second)
		if err != nil {
			var d time.Duration
			d, err = time.ParseDuration(text)
			n = float64(d)
		}
	case "size":
		want = "a size with its unit, such as 512M or 2G"
		if err != nil {
			var size int64
			size, err = units.RAMInBytes(text)
			n = float64(size)
		}
		if n > 0 && n < units.MiB || n < 0 && n != -1 {
			n = math.NaN()
		}
	case "integer":
		want = "a whole number"
		if n != math.Trunc(n) {
			n = math.NaN()
		}
	}
	if err != nil || math.IsNaN(n) || math.Abs(n) >= 1<<62 {
		return 0, fmt.Errorf("%s is not %s", shown(text), want)
	}
	return n, nil
}

// list takes a list, a JSON array as text, or one item. Items that cannot hold a comma may be joined by commas.
func (s *setting) list(raw any, t reflect.Type) (any, error) {
	if text, ok := raw.(string); ok {
		var items []any
		kind := s.field.Tag.Get("kind")
		switch {
		case json.Unmarshal([]byte(text), &items) == nil && items != nil:
			raw = items
		case strings.HasPrefix(text, `["`) || strings.HasPrefix(text, `[{`):
			return nil, errors.New("it starts as a JSON array but is not a valid one")
		case text == "":
			raw = items
		case kind == "variable" || kind == "lower" || kind == "host" || t.Elem().Kind() == reflect.Int:
			raw = strings.Split(text, ",")
		}
	}
	items := reflect.ValueOf(raw)
	if items.Kind() != reflect.Slice {
		items = reflect.ValueOf([]any{raw})
	}
	out := reflect.Zero(t)
	for i := range items.Len() {
		item, err := s.convert(items.Index(i).Interface(), t.Elem())
		if err != nil {
			return nil, err
		}
		if item == "" {
			return nil, errors.New("an item is empty")
		}
		out = reflect.Append(out, reflect.ValueOf(item))
	}
	return out.Interface(), nil
}

func prices(raw any) (any, error) {
	if text, ok := raw.(string); ok {
		raw = json.RawMessage(text)
	}
	var all map[string]model.Price
	if err := recode(raw, &all); err != nil {
		return nil, fmt.Errorf(`it takes an object such as {"my-model": {"input": 1, "output": 5}}: %w`, err)
	}
	for id, price := range all {
		if err := price.Check(); err != nil {
			return nil, fmt.Errorf("%s: %w", id, err)
		}
	}
	return all, nil
}

func recode(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(to)
}

// refine checks a text value, and gives it its usual spelling.
func (s *setting) refine(text string) (string, error) {
	if text == "" {
		return s.Default, nil
	}
	kind := s.field.Tag.Get("kind")
	if len(s.Values) > 0 {
		value := strings.ToLower(text)
		if kind == "provider" {
			value = canonical(value)
		}
		if !slices.Contains(s.Values, value) {
			return "", fmt.Errorf("%s is not one of %s", shown(text), strings.Join(s.Values, ", "))
		}
		return value, nil
	}
	switch kind {
	case "word", "network":
		if strings.ContainsFunc(text, func(c rune) bool { return unicode.IsSpace(c) || unicode.IsControl(c) }) {
			return "", fmt.Errorf("%s must be one word", shown(text))
		}
		if kind == "network" && text == "none" {
			return "", nil
		}
	case "url":
		u, err := url.Parse(text)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
			return "", errors.New("it must be a URL that starts with http:// or https://")
		}
		if u.User != nil {
			return "", errors.New("it must not hold a user or a password; save the key with `emend config set-key`")
		}
	case "host":
		if u, err := url.Parse("//" + text); err != nil || u.Host != text || u.Hostname() == "" || strings.Contains(text, "*") {
			return "", fmt.Errorf("%s must be a host's name or name:port, with no scheme, path or wildcard", shown(text))
		}
		return strings.ToLower(text), nil
	case "browser":
		if text == "none" {
			return "off", nil
		}
	case "path":
		if rest, ok := strings.CutPrefix(text, "~/"); ok {
			home, err := os.UserHomeDir()
			return filepath.Join(home, rest), err
		}
		return filepath.Abs(text)
	case "allow":
		rule, err := policy.ParseRule(text)
		if err == nil && rule.Action != policy.Allow {
			err = fmt.Errorf("%q is not an allow rule; put it in the setting rules", text)
		}
		return text, err
	case "glob":
		glob := path.Clean(filepath.ToSlash(text))
		if !doublestar.ValidatePattern(glob) || path.IsAbs(glob) || filepath.IsAbs(text) || strings.HasPrefix(glob+"/", "../") {
			return "", fmt.Errorf("%s is not a glob relative to the workspace", shown(text))
		}
		return glob, nil
	case "lower":
		return strings.ToLower(text), nil
	case "variable":
		if name, _, assigned := strings.Cut(text, "="); assigned || strings.ContainsAny(text, " \t\n\x00") {
			return "", fmt.Errorf("give only the name of a variable, with no value and no spaces, in place of %s", shown(name))
		}
	}
	return text, nil
}

func canonical(provider string) string {
	if provider = strings.ToLower(provider); provider == "claude" {
		return "anthropic"
	}
	return provider
}

// stored returns a value as a file holds it, which parse reads back.
func stored(value any) any {
	switch v := value.(type) {
	case time.Duration:
		text := v.String()
		if strings.HasSuffix(text, "m0s") {
			text = strings.TrimSuffix(text, "0s")
		}
		if strings.HasSuffix(text, "h0m") {
			text = strings.TrimSuffix(text, "0m")
		}
		return text
	case int64:
		if v > 0 && v%units.GiB == 0 {
			return fmt.Sprint(v/units.GiB, "G")
		} else if v > 0 && v%units.MiB == 0 {
			return fmt.Sprint(v/units.MiB, "M")
		}
	case []policy.Rule:
		lines := make([]string, len(v))
		for i, rule := range v {
			lines[i] = rule.String()
		}
		return lines
	case map[string]model.Price:
		if v == nil {
			return struct{}{}
		}
	}
	if v := reflect.ValueOf(value); v.Kind() == reflect.Slice && v.Len() == 0 {
		return []string{}
	}
	return value
}

// Get returns a setting's value as text that Set takes: plain for one value, and JSON for a list or an object.
// A name such as anthropic.model reads another provider's value.
func (s Settings) Get(name string) (string, error) {
	provider, setting, err := qualified(name)
	if err != nil {
		return "", err
	}
	if provider != "" {
		if s, err = s.For(provider); err != nil {
			return "", err
		}
	}
	value := stored(reflect.ValueOf(s).FieldByIndex(setting.field.Index).Interface())
	if text, ok := value.(string); ok {
		return text, nil
	}
	data, err := encode(value, "")
	return strings.TrimSpace(string(data)), err
}

// Values returns every setting by name, in the form of a settings file.
func (s Settings) Values() map[string]any {
	values := map[string]any{}
	for _, setting := range declared() {
		values[setting.Name] = stored(reflect.ValueOf(s).FieldByIndex(setting.field.Index).Interface())
	}
	return values
}

// qualified reads `name` or `provider.name`.
func qualified(name string) (provider string, s *setting, err error) {
	if before, after, found := strings.Cut(name, "."); found && slices.Contains(model.Providers(), canonical(before)) {
		provider, name = canonical(before), after
	}
	if s, err = lookup(name); err == nil && provider != "" && s.Scope != perProvider {
		err = fmt.Errorf("%s is the same for every provider; leave out %q", s.Name, provider+".")
	}
	return provider, s, err
}
