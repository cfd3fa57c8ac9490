#!/bin/sh
# Runs a command against a small open model on this machine, with no key: `serve.sh bin/emend demo`.
#
# EMEND_LOCAL_MODEL is a GGUF file, or Hugging Face repositories to try in order. Each holds a Q8_0 GGUF
# or the safetensors of a SmolLM2 model. EMEND_LOCAL_CONTEXT is the window, and EMEND_LOCAL_OUTPUT the longest reply,
# in tokens.
set -eu
[ $# -gt 0 ] || { echo "usage: serve.sh COMMAND..." >&2; exit 1; }
here=$(cd "$(dirname "$0")" && pwd)
export EMEND_DEV_CACHE="${EMEND_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/emend-dev}"
PATH=$EMEND_DEV_CACHE/bin:$PATH
work=$EMEND_DEV_CACHE/models
candidates=${EMEND_LOCAL_MODEL:-Qwen/Qwen3-1.7B-GGUF HuggingFaceTB/SmolLM2-135M-Instruct}
context=${EMEND_LOCAL_CONTEXT:-16384}

fail() {
	echo "localmodel: $1" >&2
	exit 1
}

sh "$here/../setup.sh" model
command -v llama-server >/dev/null || fail "llama-server is not installed; install llama.cpp"
mkdir -p "$work"
python=$work/venv/bin/python
if [ ! -e "$work/venv/ready" ]; then
	echo "localmodel: installing huggingface_hub, gguf and numpy into $work/venv" >&2
	{ python3 -m venv "$work/venv" && "$python" -m pip install -q --disable-pip-version-check huggingface_hub gguf numpy; } ||
		fail "that failed; it needs python3 with its venv module"
	touch "$work/venv/ready"
fi

if [ -f "$candidates" ]; then
	model=$candidates
else
	# shellcheck disable=SC2086 # a list
	model=$("$python" -B "$here/fetch.py" "$work" $candidates) || fail "no model could be had; set EMEND_LOCAL_MODEL to a GGUF file"
fi
name=$(basename "$model" .gguf)
port=$("$python" -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')

echo "localmodel: serving $name on port $port; its log is $work/server.log" >&2
llama-server --model "$model" --alias "$name" --jinja --host 127.0.0.1 --port "$port" \
	--ctx-size "$context" --parallel 1 --n-predict "${EMEND_LOCAL_OUTPUT:-2048}" >"$work/server.log" 2>&1 </dev/null &
server=$!
trap 'kill "$server" 2>/dev/null && wait "$server" || true' EXIT
trap 'exit 130' INT TERM HUP

until "$python" -c 'import http.client, sys
c = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]), timeout=5)
c.request("GET", "/health")
sys.exit(c.getresponse().status != 200)' "$port" 2>/dev/null; do
	kill -0 "$server" 2>/dev/null || fail "llama-server stopped: $(tail -n 5 "$work/server.log")"
	sleep 1
done

# The server has one slot, so a side call beside the first step would only make both wait.
EMEND_PROVIDER=compatible EMEND_BASE_URL=http://127.0.0.1:$port/v1 EMEND_MODEL=$name EMEND_CONTEXT_WINDOW=$context \
	EMEND_GUARD=${EMEND_GUARD:-local} "$@"
