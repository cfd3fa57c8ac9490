package main

import (
	"testing"

	"emend/workspace/text"
)

func TestTableIsCurrent(t *testing.T) {
	want, err := table()
	if err != nil {
		t.Fatal(err)
	}
	got, err := text.ReadFile("../../gitleaks.go")
	if err != nil {
		t.Fatal(err)
	}
	if got != string(want) {
		t.Error("gitleaks.go is out of date; run go generate ./agent/guard/secret")
	}
}
