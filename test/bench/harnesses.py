"""How to start each harness against the fake model, and how it spells its tool calls."""
import json
import os

from fakemodel import Call

PEERS = os.environ["PEERS"]  # where install-peers put them
EMEND = os.environ.get("EMEND", "")  # the binary, by absolute path
KEY, PROMPT = "dummy-key", "Do the task."


def codex_js(tool, arg):
    return Call("exec", f"text(await tools.{tool}({json.dumps(arg)}))")


# argv, env, files (under HOME): "$URL" becomes the fake's address. read, edit, shell, grep: make
# the harness's own tool call. shell_ok: text in a successful shell result.
# Optional: is_main (see FakeModel), more_argv (by workload).
HARNESSES = {
    "emend": {  # edits land on disk and go unverified, as the peers' do
        "argv": [EMEND, "run", "--trust", "--no-input", "--edits", "apply", "--no-verify", PROMPT],
        "env": {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": "$URL"},
        "read": lambda path: Call("read_file", {"path": path}),
        "edit": lambda path, old, new: Call("edit_file", {"path": path, "old": old, "new": new}),
        "shell": lambda cmd: Call("run_command", {"command": cmd}), "shell_ok": "exit code 0",
        "grep": lambda pattern: Call("search_code", {"pattern": pattern})},
    "codex": {
        "argv": [f"{PEERS}/codex/node_modules/.bin/codex", "exec", "--sandbox", "workspace-write", PROMPT],
        "env": {"FAKE_KEY": KEY},
        "files": {".codex/config.toml": """model_provider = "fake"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
model_providers.fake = {name = "fake", base_url = "$URL/v1", env_key = "FAKE_KEY", wire_api = "responses"}
"""},
        "is_main": lambda body: True,  # its tools travel inside "input"; it makes no side requests
        "read": lambda path: codex_js("exec_command", {"cmd": f"cat {path}"}),
        "edit": lambda path, old, new: codex_js(
            "apply_patch", f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"),
        "shell": lambda cmd: codex_js("exec_command", {"cmd": cmd}), "shell_ok": 'exit_code\\":0',
        "grep": lambda pattern: codex_js("exec_command", {"cmd": f"rg -n '{pattern}' ."})},
    "gemini": {
        "argv": [f"{PEERS}/gemini/node_modules/.bin/gemini", "--skip-trust", "--approval-mode", "yolo", "-p", PROMPT],
        "env": {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": "$URL"},
        "files": {".gemini/settings.json": {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False}, "telemetry": {"enabled": False}}},
        "read": lambda path: Call("read_file", {"file_path": path}),
        "edit": lambda path, old, new: Call(
            "replace", {"file_path": path, "instruction": "Edit a line.", "old_string": old, "new_string": new}),
        "shell": lambda cmd: Call("run_shell_command", {"command": cmd}), "shell_ok": "Output: (empty)",
        "grep": lambda pattern: Call("grep_search", {"pattern": pattern})},
    "opencode": {
        "argv": [f"{PEERS}/opencode/node_modules/.bin/opencode", "run", PROMPT],
        "env": {"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1",
             "OPENCODE_DISABLE_LSP_DOWNLOAD": "1"},
        "files": {".config/opencode/opencode.json": {
            "model": "anthropic/claude-sonnet-4-5", "share": "disabled", "autoupdate": False,
            "provider": {"anthropic": {"options": {"baseURL": "$URL/v1", "apiKey": KEY}}}}},
        "read": lambda path: Call("read", {"filePath": path}),
        "edit": lambda path, old, new: Call("edit", {"filePath": path, "oldString": old, "newString": new}),
        "shell": lambda cmd: Call("bash", {"command": cmd, "description": "Run it"}), "shell_ok": "(no output)",
        "grep": lambda pattern: Call("grep", {"pattern": pattern})},
    "claude": {
        "argv": [f"{PEERS}/claude/node_modules/.bin/claude", "-p", PROMPT, "--allowedTools", "Read,Edit,Bash"],
        "more_argv": {"E": ["Grep"]},  # Grep is offered to the model only when named
        "env": {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": "$URL", "DISABLE_TELEMETRY": "1",
             "DISABLE_AUTOUPDATER": "1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
        "read": lambda path: Call("Read", {"file_path": path}),
        "edit": lambda path, old, new: Call("Edit", {"file_path": path, "old_string": old, "new_string": new}),
        "shell": lambda cmd: Call("Bash", {"command": cmd}), "shell_ok": "no output",
        "grep": lambda pattern: Call("Grep", {"pattern": pattern, "output_mode": "content"})},
}
