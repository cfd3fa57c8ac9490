#!/bin/sh
# Runs a command against a small open model on this machine, with no key: `serve.sh bin/emend demo`.
#
# EMEND_LOCAL_MODEL is a ChatML model: a GGUF file, a folder of safetensors, or Hugging Face repositories of either to
# try in order. EMEND_LOCAL_CONTEXT is the window, and EMEND_LOCAL_OUTPUT the longest reply, in tokens.
# EMEND_LOCAL_THREADS limits the cores that it takes.
set -eu
[ $# -gt 0 ] || { echo "usage: serve.sh COMMAND..." >&2; exit 1; }
here=$(cd "$(dirname "$0")" && pwd)
export EMEND_DEV_CACHE="${EMEND_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/emend-dev}"
PATH=$EMEND_DEV_CACHE/bin:$PATH
work=$EMEND_DEV_CACHE/models
model=${EMEND_LOCAL_MODEL:-Qwen/Qwen3-1.7B-GGUF HuggingFaceTB/SmolLM2-1.7B-Instruct HuggingFaceTB/SmolLM2-135M-Instruct}
context=${EMEND_LOCAL_CONTEXT:-8192}

fail() {
	echo "localmodel: $1" >&2
	exit 1
}

sh "$here/../setup.sh" model
command -v ollama >/dev/null || fail "ollama is not installed"
mkdir -p "$work"
if [ ! -e "$model" ]; then
	if [ ! -e "$work/venv/ready" ]; then
		echo "localmodel: installing huggingface_hub into $work/venv" >&2
		{ python3 -m venv "$work/venv" && "$work/venv/bin/python" -m pip install -q --disable-pip-version-check huggingface_hub; } ||
			fail "that failed; it needs python3 with its venv module"
		touch "$work/venv/ready"
	fi
	echo "localmodel: fetching a model of up to 3.4 GB into $work, unless it is there" >&2
	# shellcheck disable=SC2086 # a list
	model=$("$work/venv/bin/python" -B "$here/fetch.py" "$work" $model) || fail "no model could be had; set EMEND_LOCAL_MODEL to a GGUF file"
fi
name=$(basename "$model" .gguf)
address=127.0.0.1:$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')

# An Ollama of its own, which leaves yours and its models alone.
export OLLAMA_HOST="$address" OLLAMA_MODELS="$work/ollama" OLLAMA_NO_CLOUD=1 OLLAMA_CONTEXT_LENGTH="$context" OLLAMA_KEEP_ALIVE=-1
echo "localmodel: serving $name at $address; its log is $work/server.log" >&2
HOME=$work ollama serve >"$work/server.log" 2>&1 </dev/null &
server=$!
trap 'kill "$server" 2>/dev/null && wait "$server" || true' EXIT
trap 'exit 130' INT TERM HUP
until ollama list >/dev/null 2>&1; do
	kill -0 "$server" 2>/dev/null || fail "ollama stopped: $(tail -n 5 "$work/server.log")"
	sleep 1
done

# create NAME FLAG...: makes a model from the Modelfile on stdin.
create() {
	cat >"$work/Modelfile"
	ollama create --file "$work/Modelfile" "$@" >"$work/create.log" 2>&1 || fail "Ollama cannot import $model: $(tail -n 1 "$work/create.log")"
}
if ! ollama show "$name:weights" >/dev/null 2>&1; then
	[ -d "$model" ] && quantize=--quantize=q8_0
	echo "FROM \"$(realpath "$model")\"" | create "$name:weights" ${quantize:+"$quantize"}
fi
{
	echo "FROM $name:weights"
	cat "$here/Modelfile"
	echo "PARAMETER num_predict ${EMEND_LOCAL_OUTPUT:-1024}"
	[ -z "${EMEND_LOCAL_THREADS:-}" ] || echo "PARAMETER num_thread $EMEND_LOCAL_THREADS"
} | create "$name"

# The server answers one request at a time, so a side call beside the first step would only make both wait.
EMEND_PROVIDER=compatible EMEND_BASE_URL=http://$address/v1 EMEND_MODEL=$name EMEND_CONTEXT_WINDOW=$context \
	EMEND_TEMPERATURE=${EMEND_TEMPERATURE:-0.2} EMEND_GUARD=${EMEND_GUARD:-local} "$@"
