package mcp_test

import (
	"testing"

	"emend/agent/model"
	"emend/agent/model/provider"
	"emend/test/fakeprovider"
	"emend/tools/mcp"
)

func TestEveryProviderAcceptsTheTools(t *testing.T) {
	odd := listing("an odd server.name/日本", `{"name":"a.b c"}`, `{"name":"union","inputSchema":{"oneOf":[{"properties":{"a":{}}},{"properties":{"b":{}}}]}}`)
	r := start(t, mcp.Options{}, everything(t, "stdio"), awkwardServer(), odd)
	request := model.Request{Messages: []model.Message{{Role: model.User, Parts: []model.Part{{Text: "hello"}}}}}
	for _, tool := range r.Tools(t.Context()) {
		request.Tools = append(request.Tools, model.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
	}
	expect(t, r.names(), "mcp__everything__get-sum", "mcp__s__typeless", "__a_b_c", "__union")
	for _, name := range fakeprovider.Providers() {
		t.Run(name, func(t *testing.T) {
			fake := fakeprovider.New(t, fakeprovider.Reply{Text: "accepted"})
			id := model.Default(name)
			if name == "compatible" {
				id = "local"
			}
			m, err := provider.Open(provider.Config{Provider: name, Model: id, BaseURL: fake.BaseURL(name), Key: fakeprovider.Key})
			if err != nil {
				t.Fatal(err)
			}
			if _, err := m.Stream(t.Context(), request, nil); err != nil {
				t.Fatal(err)
			}
			if got := fake.Requests()[0].Tools; len(got) != len(request.Tools) {
				t.Errorf("%d of %d tools arrived: %v", len(got), len(request.Tools), got)
			}
		})
	}
}
