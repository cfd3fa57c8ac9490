package policy_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"emend/agent/policy"
)

// Every command in this file is only ever judged as text. None is run.

const allow, ask, deny = policy.Allow, policy.Ask, policy.Deny

func rules(t testing.TB, lines ...string) []policy.Rule {
	t.Helper()
	var all []policy.Rule
	for _, line := range lines {
		rule, err := policy.ParseRule(line)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, rule)
	}
	return all
}

func command(effect, line string) policy.Operation {
	return policy.Operation{Tool: "run_command", Effect: effect, Command: line}
}

func file(tool, effect, caution string, paths ...string) policy.Operation {
	return policy.Operation{Tool: tool, Effect: effect, Caution: caution, Paths: paths}
}

func expect(t *testing.T, p policy.Policy, want string, ops ...policy.Operation) {
	t.Helper()
	for _, op := range ops {
		if d := p.Decide(op, false); d.Action != want || d.Reason == "" {
			t.Errorf("%s %s %q %v: %s (%s), want %s", op.Tool, op.Effect, op.Command, op.Paths, d.Action, d.Reason, want)
		}
	}
}

func onHost(t *testing.T, p policy.Policy, want string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		expect(t, p, want, command("host", line))
	}
}

func TestDefaults(t *testing.T) {
	var p policy.Policy
	expect(t, p, allow, file("read_file", "read", "", "a"), file("edit_file", "edit", "", "a"), file("read_url", "web", ""), command("command", "make ("))
	expect(t, p, ask, command("network", "ls"), command("unconfined", "ls"), command("host", "ls"), command("host", "# nothing"),
		file("mcp__a__b", "external", ""), file("x", "novel", ""), file("x", "", ""), file("read_file", "read", "looks secret", ".env"))
}

func TestEveryPartMustBeAllowed(t *testing.T) {
	p := policy.Policy{User: rules(t, "run_command(ls)", "run_command(cd)", "run_command(git status)", "run_command(echo *)",
		"run_command(CI=1 npm test)", "run_command(rm build/*)", "run_command(cat *.md)", "run_command(python)", "run_command(go test ./...)")}
	onHost(t, p, allow, "ls", "cd sub && git status", `"git"  'status' # why`, "ls | echo; (ls) || { ls; } &", "if ls; then ls; fi",
		"echo $(ls) \"$USER\" `git status`", "ls 2>&1 >/dev/null", "ls &>/dev/null", "CI=1 npm test", "rm build/a.o", "rm build/*", "cat docs/a.md",
		"echo <<EOF\ntext\nEOF", "go test ./...", "git \\\n status", "echo 'a; touch x'")
	onHost(t, p, ask, "ls && touch x", "ls; touch x", "ls\ntouch x", "ls | tee x", "ls & touch x", "ls -l", "lsof", "./ls", "git status --short",
		"echo $(touch x)", "echo `touch x`", `echo "$(touch x)"`, "echo <(touch x)", "echo <<EOF\n$(touch x)\nEOF", "echo ${a:-$(touch x)}",
		"ls > x", "ls >> x", "ls >& x", "{ ls; } > x", "echo < /etc/shadow", "> x", "ls &>/dev/null touch x", "ls {PATH}>/dev/null",
		"PATH=. ls", "PATH=.; ls", "export PATH=.; ls", "LD_PRELOAD=x CI=1 npm test", "for PATH in .; do ls; done", "echo $((PATH=1)); ls", "echo ${PATH:=.}",
		"ls() { echo; }; ls", "$ls", "l$s", "env ls", "sudo ls", "sh -c ls", `echo $'\' ; touch x #'`, "ls\r",
		"cd .. && ls", "cd /etc", "cd ~", "cd $X", "cd -", "cd a/../..",
		"rm build/../x", "rm build/a x", "rm build/$x", "rm build/{a,../x}", "rm build/.?/x", "cat /etc/a.md", "cat ~/a.md", "cat --x=a.md",
		"python <<EOF\nprint(1)\nEOF", "python <<< 1", "(python) <<< 1", "ls (", "ls 'x", "ls\x00")
}

func TestAnAssignmentIsNoProgram(t *testing.T) {
	p := policy.Policy{User: rules(t, "run_command(python* *)", "run_command(CI=* go* *)")}
	onHost(t, p, allow, "python3 x.py a=1", "CI=1 gofmt .")
	onHost(t, p, ask, "python=1 rm x", "CI=1 go=1 rm x")
}

func TestWhereAnAllowRuleHolds(t *testing.T) {
	for line, where := range map[string]string{
		"run_command(npm install)":                "network unconfined host",
		"effect:network run_command(npm install)": "network",
		"effect:command run_command(npm *)":       "",
		"effect:host run_command(npm *)":          "host",
		"effect:unconfined":                       "unconfined",
		"effect:host run_command(*)":              "host",
		"path:**":                                 "",
	} {
		for _, effect := range []string{"network", "unconfined", "host"} {
			want := ask
			if strings.Contains(where, effect) {
				want = allow
			}
			expect(t, policy.Policy{User: rules(t, line)}, want, command(effect, "npm install"))
		}
	}
	// ParseRule refuses these, and Decide does not honour them either.
	onHost(t, policy.Policy{User: []policy.Rule{{Tool: "*", Action: allow}, {Tool: "run_command", Command: "*", Action: allow}}}, ask, "ls")

	p := policy.Policy{User: rules(t, "path:web run_command(make)", "run_command(cd *)")}
	in := func(dir, line string) policy.Operation { op := command("host", line); op.Directory = dir; return op }
	expect(t, p, allow, in("web", "make"))
	expect(t, p, ask, in("", "make"), in("web", "cd .. && make"))
}

func TestADenyRuleSeesThroughDisguises(t *testing.T) {
	p := policy.Policy{AllowAll: true, User: rules(t, "deny run_command(git push)", "deny run_command(rm -rf *)", "deny run_command(npm * --force)")}
	onHost(t, p, deny, "git push", "git push origin main", "/usr/bin/git push", `g\it "pu"sh`, "GIT.exe push", "git -C sub --no-pager push", "A=1 git push",
		"ls && git push", "echo $(git push)", "f() { git push; }", "env -i A=1 git push", "env -u X git push", "env -S 'git push'", "sudo -u me git push",
		"timeout -s KILL 5 nice -n 3 git push", "command git push", "exec git push", "sh -c 'git push'", `bash -o pipefail -lc "sh -c 'git push'"`,
		"eval git push", "trap 'git push' EXIT", "bash <<EOF\ngit push\nEOF", "bash <<< 'git push'", "echo x | sh", "echo push | xargs git", "alias p='git push'",
		`find . -exec git push \;`, "git $verb", `git "$verb"`, "$git push", "git {push,x}", "{git,push}", "git pu?h", "/usr/bin/gi[t] push", `git $'\x70ush'`, `sh -c "$x"`,
		"git push\n(", "anything (", strings.Repeat("env ", 50)+"git push",
		"rm -fr x", "rm -r -f x", "rm x -rf", "npm publish --force", "npm --force=true publish")
	onHost(t, p, allow, "git status", "git commit -m push", "git stash push", "echo git push", "echo 'git push'", "command -v git", "sh script.sh", "bash --version",
		"timeout 5 grep git push", "env X=$Y make", `git commit -m "$msg"`, `"$HOME/bin/tool" push`, "rm -f x", "npm publish", "[ -f x ]", `find . -exec wc -l {} +`, "ls | xargs -I {} wc {}")
	expect(t, p, deny, command("command", "git push"))

	wrapperAllowed := policy.Policy{User: rules(t, "deny run_command(git push)", "run_command(sh -c *)")}
	onHost(t, wrapperAllowed, deny, "sh -c 'git push'")
	onHost(t, wrapperAllowed, allow, "sh -c 'git pull'")
}

func TestPrecedence(t *testing.T) {
	p := policy.Policy{User: rules(t, "deny run_command(git *)", "run_command(git log *)", "ask run_command(git log -p)")}
	onHost(t, p, allow, "git log -3")
	onHost(t, p, ask, "git log -p")
	onHost(t, p, deny, "git gc", "git log; git gc")
	if d := p.Decide(command("host", "git gc"), true); d.Action != deny || !strings.Contains(d.Reason, "deny run_command(git *)") {
		t.Errorf("a grant met a deny rule: %v", d)
	}
	if d := p.Decide(command("host", "git log -p"), true); d.Action != allow {
		t.Errorf("a grant did not answer a question: %v", d)
	}

	p = policy.Policy{User: rules(t, "effect:host", "deny run_command(curl)"),
		Workspace: rules(t, "deny run_command(make deploy)", "ask run_command(make)", "deny run_command(make clean)", "run_command(make *)", "effect:network", "ask run_command(curl)")}
	onHost(t, p, allow, "ls")
	onHost(t, p, ask, "make", "make deploy")
	onHost(t, p, deny, "make clean", "curl x")
	expect(t, p, ask, command("network", "ls"))
	onHost(t, policy.Policy{User: rules(t, "effect:host")}, ask, "ls (")
}

func TestCatastrophesAreAlwaysDenied(t *testing.T) {
	home := filepath.ToSlash(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	p := policy.Policy{AllowAll: true, User: rules(t, "effect:host", "effect:unconfined", "run_command(rm *)")}
	for _, line := range []string{
		"rm -rf /", "rm -fr /*", "sudo rm --recursive --no-preserve-root /", "rm -r ~", `rm -rf "$HOME"/`, "rm -rf ${HOME}/*", "rm -rf '" + home + "'",
		"rm -rf /usr/../etc//", "cd / && rm -rf *", "cd; rm -rf .", `sh -c "rm -rf $HOME"`, "rm -rf /\n(", "find / -delete", "chmod -R 777 /",
		"mkfs.ext4 /dev/sda1", "dd if=x of=/dev/nvme0n1", "cat x > /dev/sda", ":(){ :|:& };:", "sudo reboot", "kill -9 -1",
	} {
		for _, effect := range []string{"host", "unconfined"} {
			if d := p.Decide(command(effect, line), true); d.Action != deny {
				t.Errorf("%s %q: %v", effect, line, d)
			}
		}
		expect(t, p, allow, command("command", line))
	}
	onHost(t, p, allow, "rm -rf build", "rm -rf ./*", "rm -rf /tmp/x", "rm -rf ~/.cache/x", "rm -rf '~'", "echo rm -rf /", "cd /tmp/x && rm -rf *", "ls -R /",
		"mkfs.ext4 disk.img", "dd if=/dev/sda of=/dev/null", "timeout 9 go test -run shutdown", "kill -1 123", "find / -name x", "chown -R me ~")
}

func TestPaths(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", dir)
	t.Setenv("USERPROFILE", dir)
	if err := os.Symlink(dir, filepath.Join(dir, "link")); err != nil {
		t.Skip(err)
	}
	if err := os.Mkdir(filepath.Join(dir, "shared"), 0o700); err != nil {
		t.Fatal(err)
	}
	root := filepath.Join(dir, "secrets", "project")
	p := policy.Policy{Root: root, User: rules(t, "read_file", "effect:read", "read_file(**/*.txt)", "read_file(~/notes/**)", "read_file(~/link/shared/*)",
		"deny path:secrets", "deny path:*.pem", "ask effect:edit path:db/migrations/**", "deny path:~/secrets/project/vendor/**")}
	read := func(path string) policy.Operation { return file("read_file", "read", "caution", path) }
	expect(t, p, allow, read("a/b.txt"), read(filepath.Join(dir, "notes", "a")), read(filepath.Join(dir, "shared", "a")),
		file("edit_file", "edit", "", "main.go"), file("list_files", "read", "", "."), command("command", "cat main.go"))
	expect(t, p, ask, read(".env"), read(filepath.Join(dir, "b.txt")), read("../b.txt"), read(filepath.Join(dir, "notes2", "a")),
		file("move_file", "edit", "", "a", "db/migrations/1.sql"), file("move_file", "edit", "", "db", "old"))
	expect(t, p, deny, read("secrets/a.txt"), read("Secrets/deep/a.txt"), read("a/b/key.PEM"), read("/etc/ssl/key.pem"), read("vendor/a.txt"),
		command("command", "cat ./secrets/a"), command("command", "echo > vendor/x"))
}

func TestAGrantCoversOneOperation(t *testing.T) {
	with := func(op policy.Operation, args string) policy.Operation { op.Args = []byte(args); return op }
	call, touch := file("mcp__a__b", "external", ""), command("host", "touch 1.txt")
	elsewhere := touch
	elsewhere.Directory = "sub"
	seen := map[string]bool{}
	for _, op := range []policy.Operation{touch, elsewhere, command("host", "rm 1.txt"), command("network", "touch 1.txt"), command("host", "touch \xff"), command("host", "touch \xfe"),
		with(call, `{"id":9007199254740992}`), with(call, `{"id":9007199254740993}`), file("move_file", "edit", "", "a b"), file("move_file", "edit", "", "a", "b")} {
		if seen[policy.Key(op)] {
			t.Errorf("%+v shares its key", op)
		}
		seen[policy.Key(op)] = true
	}
	if policy.Key(with(call, `{"a":1,"b":2}`)) != policy.Key(with(call, `{"b": 2, "a": 1}`)) || policy.Key(touch) != policy.Key(with(touch, `{"timeout_s":9}`)) {
		t.Error("the same operation has two keys")
	}
}

func TestSuggest(t *testing.T) {
	for _, c := range []struct {
		op   policy.Operation
		want string
	}{
		{command("network", "cd web && CI=1 npm i left-pad@1.3"), "effect:network run_command(cd web); effect:network run_command(CI=1 npm i left-pad@1.3)"},
		{command("host", `git commit -m "fix *"`), "effect:host run_command(git commit -m 'fix *')"},
		{command("host", `ls ~/bin`), "effect:host run_command(ls ~/bin)"},
		{file("read_file", "read", "outside", "/srv/[id].js"), `effect:read read_file(/srv/\[id\].js)`},
		{file("mcp__a__b", "external", ""), "effect:external mcp__a__b"},
		{command("host", "rm *"), ""}, {command("host", "rm $x"), ""}, {command("host", "ls > x"), ""}, {command("host", "ls ("), ""},
		{command("host", "rm -rf /"), ""}, {file("process", "host", ""), ""},
	} {
		var lines []string
		for _, rule := range (policy.Policy{}).Suggest(c.op) {
			lines = append(lines, rule.String())
		}
		if got := strings.Join(lines, "; "); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.op, got, c.want)
		}
	}
	onHost(t, policy.Policy{User: (policy.Policy{}).Suggest(command("host", "rm '*'"))}, ask, "rm *", "rm x")
	onHost(t, policy.Policy{User: (policy.Policy{}).Suggest(command("network", "npm i"))}, ask, "npm i")
}

func TestRuleSyntax(t *testing.T) {
	for line, want := range map[string]policy.Rule{
		"mcp__github__*":                         {Tool: "mcp__github__*", Action: allow},
		"read_file(/my files/(old)/**)":          {Tool: "read_file", Path: "/my files/(old)/**", Action: allow},
		`ask path:"é dir" run_command(make a:b)`: {Tool: "run_command", Path: "é dir", Command: "make a:b", Action: ask},
		`deny effect:host command:"git push"`:    {Effect: "host", Command: "git push", Action: deny},
	} {
		var fromJSON policy.Rule
		data, _ := json.Marshal(want)
		if got := rules(t, line)[0]; got != want || got.String() != line || json.Unmarshal(data, &fromJSON) != nil || fromJSON != want {
			t.Errorf("%s: got %#v", line, got)
		}
	}
	for line, advice := range map[string]string{
		"": "names no tool", "deny": "names no tool", "git status": "run_command(git status)", "effect:hots": "must be one of", "run_command(ls": "tool(pattern)",
		"run_command(a && b)": "each part", "run_command(ls > x)": "each part", "run_command(echo $X)": "variable", "read_file([)": "glob", "deny read_url(https://a/*)": "not URLs",
		"run_command": "effect:host", "run_command(*)": "effect:host", "*": "effect:host", "Bash(ls)": "run_command",
	} {
		if _, err := policy.ParseRule(line); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("%q: %v, want advice with %q", line, err, advice)
		}
	}
	for _, data := range []string{`{"tool":"x"}`, `{"tool":"x","action":"deny","comand":"ls"}`, `null`, `3`} {
		if err := json.Unmarshal([]byte(data), new(policy.Rule)); err == nil {
			t.Errorf("%s was accepted", data)
		}
	}
}

func FuzzDecide(f *testing.F) {
	for _, line := range []string{"ls -l | wc", `a="b c" env -S 'x y' ~/"$z" {1..3} <<-E` + "\n\tE", "f() { f|f; }", "x '' \\~ a=b", "case a in b) ;; esac"} {
		f.Add(line, "ask effect:host run_command(git * -x)")
	}
	f.Fuzz(func(t *testing.T, line, text string) {
		op := command("host", line)
		if d := (policy.Policy{}).Decide(op, false); d.Action == allow {
			t.Fatalf("allowed with no rule: %v", d)
		}
		if rule, err := policy.ParseRule(text); err == nil {
			if again, err := policy.ParseRule(rule.String()); again != rule {
				t.Fatalf("%#v came back as %#v, %v", rule, again, err)
			}
			if d := (policy.Policy{Workspace: []policy.Rule{rule}}).Decide(op, false); d.Action == allow {
				t.Fatalf("a workspace's rule allowed it: %v", d)
			}
		}
		suggested := (policy.Policy{}).Suggest(op)
		if suggested == nil {
			return
		}
		p := policy.Policy{User: suggested}
		onHost(t, p, allow, line)
		if !strings.Contains(line, "unheard") && p.Decide(command("host", "unheard of\n"+line), false).Action == allow {
			t.Fatalf("%v allow another command too", suggested)
		}
		// What surely matches also may match.
		for i := range suggested {
			suggested[i].Action = deny
		}
		onHost(t, p, deny, line)
	})
}
