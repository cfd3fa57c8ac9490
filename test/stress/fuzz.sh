#!/bin/sh
# Runs every fuzz target in turn, with these flags for `go test`, and names the ones that failed.
# Go saves a failing input in the package's testdata/fuzz, where it is a test from then on.
set -eu
cd "$(dirname "$0")/../.."

# Go shrinks every input that reaches new code, which by default would take a slow target all of its time.
failed=
for found in $(git grep --untracked -o '^func Fuzz[[:alnum:]_]*' -- '*_test.go' ':!*/testdata/*' | sed 's/:func /:/'); do
	package=./$(dirname "${found%:*}") target=${found#*:}
	echo "$target in $package"
	go test "$package" -run '^$' -fuzz "^$target\$" -fuzzminimizetime 10x "$@" || failed="$failed $target"
done
if [ -n "$failed" ]; then
	echo "failed:$failed" >&2
	exit 1
fi
