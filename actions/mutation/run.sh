#!/usr/bin/env bash
# Tries what a pull request has changed, or else everything. Then annotates the survivors and writes the summary.
set -euo pipefail

scope=(--fail-under "$INPUT_FAIL_UNDER")
if [ -n "${GITHUB_BASE_REF:-}" ]; then
    base=refs/remotes/origin/$GITHUB_BASE_REF
    fetch=(fetch --quiet --no-tags)
    [ "$(git rev-parse --is-shallow-repository)" = false ] || fetch+=(--unshallow)
    git "${fetch[@]}" origin "+refs/heads/$GITHUB_BASE_REF:$base"
    scope=(--since "origin/$GITHUB_BASE_REF")
fi

set -o noglob
status=0
# shellcheck disable=SC2086 # Splitting them is the point.
"$METTLE" run --python "$INPUT_PYTHON" "${scope[@]}" $INPUT_ARGS || status=$?
[ "$status" -gt 1 ] || "$METTLE" report --format github
exit "$status"
