package wire

import (
	"encoding/json"
	"reflect"

	"go.lsp.dev/protocol"
)

// Codec encodes LSP's own types with their library, which knows their unions, and all others as the rest of Emend
// does, so that an event looks the same here as in `emend log --json`.
type Codec struct{}

// Marshal encodes v.
func (Codec) Marshal(v any) ([]byte, error) {
	if standard(v) {
		return protocol.Marshal(v)
	}
	return json.Marshal(v)
}

// Unmarshal decodes data into v.
func (Codec) Unmarshal(data []byte, v any) error {
	if standard(v) {
		return protocol.Unmarshal(data, v)
	}
	return json.Unmarshal(data, v)
}

func standard(v any) bool {
	t := reflect.TypeOf(v)
	for t != nil && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice) {
		t = t.Elem()
	}
	return t != nil && t.PkgPath() == reflect.TypeFor[protocol.Range]().PkgPath()
}
