# Runs one command. Arguments: tag, shell, directory, line, and perhaps a tag under which to wait afterwards.
# The marker comes on standard input, where the command cannot look it up.
IFS= read -r emend_marker || exit
cd -- "./$3" 2>/dev/null || { echo missing; exit; }
echo ready
trap : HUP INT TERM

# How often the container has met its memory and process limits, under either kind of cgroup.
count() {
	emend_memory=0 emend_processes=0
	for emend_file in memory.events pids.events memory/memory.oom_control pids/pids.events; do
		while read -r emend_name emend_value; do
			case $emend_file:$emend_name in
			memory*:oom_kill) emend_memory=$emend_value ;;
			pids*:max) emend_processes=$emend_value ;;
			esac
		done <"/sys/fs/cgroup/$emend_file"
	done 2>/dev/null
}

# The tag is the limit on file locks: every descendant inherits it, and Linux does not enforce it.
# A shell says something when its child dies of a signal, which tells that from `exit 137`.
run() {
	trap : HUP INT TERM
	count
	emend_before="$emend_memory $emend_processes"
	emend_said=$(exec /bin/sh -c '
		trap : HUP INT TERM
		[ -z "$BASH_VERSION" ] || set +o posix
		(
			{ ulimit -S -x "$1" || ulimit -S -w "$1"; } 2>/dev/null
			exec "$2" -c "$4" >&3 2>&3 3>&-
		)
		exit $?' emend "$@" 2>&1)
	emend_code=$?
	count
	# shellcheck disable=SC3045 # Bash and BusyBox name this limit -x, and dash -w.
	[ -z "$5" ] || { ulimit -S -x "$5" || ulimit -S -w "$5"; } 2>/dev/null
	printf '%s%s\n' "$emend_marker" "$emend_code ${#emend_said} $emend_before $emend_memory $emend_processes" >&3
	# A cluster drops what is still on its way when an exec ends. The reader kills this once it has the note.
	[ -z "$5" ] || exec sleep 600
}

# The engine cuts an exec's pipes when it ends. This keeps it alive for background children.
pass() {
	trap '' HUP INT TERM
	exec cat
}

run "$@" 3>&1 | pass
