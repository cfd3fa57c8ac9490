package runner

import (
	"strings"
	"testing"

	"emend/sandbox"
)

func TestInstallCommands(t *testing.T) {
	for line, want := range map[string]string{
		"npm i -D vitest && npm test": "npm i -D vitest",
		"yarn":                        "yarn",
		".venv/bin/python3.12 -m pip install 'a>=1' | cat":         ".venv/bin/python3.12 -m pip install 'a>=1'",
		"cd web && pnpm add zod":                                   "cd web && pnpm add zod",
		". .venv/bin/activate; pip3 install -e .":                  ". .venv/bin/activate; pip3 install -e .",
		"go get a; cargo add b":                                    "go get a\ncargo add b",
		"npm init -y; yarn test; echo npm install":                 "",
		"npm --prefix web install":                                 "npm --prefix web install",
		"timeout 90 cargo install just; env A=1 pipx install ruff": "timeout 90 cargo install just\nenv A=1 pipx install ruff",
		"npm install 'unclosed":                                    "",
		"pip install a && python -m pytest && echo b >c.py":        "pip install a",
		"npm i && echo 2 >node_modules/a/b.js":                     "npm i && echo 2 >node_modules/a/b.js",
		"npm i; sh mend.sh":                                        "npm i; sh mend.sh",
	} {
		if got := strings.Join(installCommands(sandbox.Command{Line: line}), "\n"); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestOnlyTheScratchVariableItselfCounts(t *testing.T) {
	for line, want := range map[string]bool{
		`cd "$SCRATCH" && npm i`: true, "pip install -t ${SCRATCH}/lib a": true,
		"npm i --cache $SCRATCHPAD a": false, "npm i a; echo '$SCRATCH'": false,
	} {
		if got := expands(line, ScratchVariable); got != want {
			t.Errorf("%s: got %t", line, got)
		}
	}
}
