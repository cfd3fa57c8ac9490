# Tools that the tests need live in one cache folder, and never in the system's own.
export EMEND_DEV_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/emend-dev
export PATH := $(EMEND_DEV_CACHE)/bin:$(PATH)
export CGO_ENABLED := 0

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X main.version=$(VERSION)
PREFIX ?= $(HOME)/.local

EDITOR_TESTS := ./test/editors/...
OTHER_TESTS = $(shell go list ./... | grep -v -e '^emend/test/editors' -e /node_modules/)

.PHONY: build install demo demo-local setup test test-go test-editors lint vsix bench stress clean

build:
	go build -ldflags '$(LDFLAGS)' -o bin/emend ./cmd/emend

install: build
	mkdir -p '$(PREFIX)/bin'
	install -m 755 bin/emend '$(PREFIX)/bin/emend'

demo: build
	@sh test/setup.sh demo
	bin/emend demo

demo-local: build
	@sh test/setup.sh demo
	@sh test/localmodel/serve.sh bin/emend demo

setup:
	@sh test/setup.sh test

test: test-go test-editors

test-go: setup
	go test -timeout 40m $(OTHER_TESTS)

test-editors: setup vsix
	go test -timeout 40m -count=1 $(EDITOR_TESTS)

vsix:
	@sh test/setup.sh vscode
	npm run --silent --prefix editors/vscode package

lint:
	@sh test/setup.sh lint
	golangci-lint run ./...
	cd editors/nvim && luacheck --quiet . && sh scripts/typecheck.sh
	npm run --silent --prefix editors/vscode lint

bench: build
	go test -run '^$$' -bench . -timeout 60m -p 1 $(OTHER_TESTS)

stress: setup
	EMEND_TEST_LONG=1 go test -timeout 3h $(OTHER_TESTS)
	CGO_ENABLED=1 go test -race -timeout 3h $(OTHER_TESTS)

clean:
	rm -rf bin dist
