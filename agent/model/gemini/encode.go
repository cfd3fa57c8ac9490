package gemini

import (
	"emend/agent/model"
	"emend/agent/model/internal/schema"
	"emend/agent/model/internal/wire"
)

// unsigned is what Gemini takes in place of a signature on a call that it did not make. It goes on the wire as it is.
const unsigned = "skip_thought_signature_validator"

type opaque struct {
	Signature string `json:"signature,omitempty"` // in base64
	ID        string `json:"id,omitempty"`        // the call's id as Gemini gave it, if it gave one
}

func (d *dialect) Preamble(req model.Request) []byte {
	members := wire.Object{}
	if req.System != "" {
		members["systemInstruction"] = wire.Object{"parts": []wire.Object{{"text": req.System}}}
	}
	var declarations []wire.Object
	for _, t := range req.Tools {
		declarations = append(declarations, wire.Object{
			"name": wire.ToolName(t.Name), "description": t.Description, "parametersJsonSchema": schema.Adapt(t.Schema, schema.Plain),
		})
	}
	if declarations != nil {
		members["tools"] = []wire.Object{{"functionDeclarations": declarations}}
	}
	return wire.Preamble(members, "contents")
}

func (d *dialect) Encode(t wire.Turn) []byte {
	if t.Role == model.Assistant {
		return wire.Elements(content("model", d.modelParts(t)))
	}
	var said []wire.Object
	for _, p := range t.Parts {
		if p.Image != nil {
			said = append(said, wire.Object{"inlineData": wire.Object{"mimeType": p.Image.MediaType, "data": p.Image.Data}})
		} else {
			said = append(said, wire.Object{"text": p.Text})
		}
	}
	// Gemini loses its thread when a response has a sibling part, so what the user adds goes inside the last one.
	// An image cannot, and gets a turn of its own.
	switch {
	case len(t.Answers) == 0:
		return wire.Elements(content("user", said))
	case wire.HasImage(t.Parts):
		return wire.Elements(responses(t.Answers, ""), content("model", []wire.Object{{"text": "I have the results."}}), content("user", said))
	}
	return wire.Elements(responses(t.Answers, t.Text()))
}

func content(role string, parts []wire.Object) wire.Object {
	return wire.Object{"role": role, "parts": parts}
}

func (d *dialect) modelParts(t wire.Turn) []wire.Object {
	var parts []wire.Object
	needsSignature := d.info.Budgets == nil // the models that take a budget came before signatures
	for _, p := range t.Parts {
		part, signature := wire.Object{}, wire.Opaque[opaque](p).Signature
		if p.Call != nil {
			part["functionCall"] = function(p, "args", wire.Arguments(p.Call))
			if signature == "" && needsSignature {
				signature = unsigned
			}
			needsSignature = false // only a step's first call carries one
		} else {
			part["text"] = p.Text
		}
		if p.Thinking {
			part["thought"] = true
		}
		if signature != "" {
			part["thoughtSignature"] = signature
		}
		parts = append(parts, part)
	}
	return parts
}

func responses(answers []wire.Answer, addition string) wire.Object {
	var parts []wire.Object
	for i, a := range answers {
		if addition != "" && i == len(answers)-1 {
			a.Text += "\n\n[End of the tool's result. A message for you follows.]\n" + addition
		}
		response := wire.Object{"output": a.Text}
		if a.Failed {
			response = wire.Object{"error": a.Text}
		}
		parts = append(parts, wire.Object{"functionResponse": function(a.To, "response", response)})
	}
	return content("user", parts)
}

// function is a call or its response. Both echo the id that Gemini gave, and have none if it gave none.
func function(call model.Part, field string, value any) wire.Object {
	f := wire.Object{"name": call.Call.Name, field: value}
	if call.Opaque == nil {
		f["id"] = wire.ID(call.Call.ID)
	} else if id := wire.Opaque[opaque](call).ID; id != "" {
		f["id"] = id
	}
	return f
}
