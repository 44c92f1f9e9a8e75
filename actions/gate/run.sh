#!/usr/bin/env bash
# `gate` fetches the history and runs the tests through the gate. `keep` adds their run to the history.
# The history is the only file of the only commit on its branch.
# shellcheck disable=SC2086 # The inputs that are lists are split at white space.
set -euo pipefail -o noglob
branch=refs/heads/$INPUT_HISTORY_BRANCH

newest() {
    git ls-remote origin "$branch" | cut -f1
}

# Merges the branch's history into this job's, and leaves its commit in `seen`.
pull() {
    seen=$(newest)
    if [ -n "$seen" ]; then
        git fetch --quiet --no-tags origin "$branch"
        seen=$(git rev-parse FETCH_HEAD)
        git cat-file blob "$seen:bundle.json.gz" | gunzip > "$RUNNER_TEMP/mettle-bundle.json"
        "$METTLE" flake ingest "$RUNNER_TEMP/mettle-bundle.json"
    fi
}

# A push succeeds only if nobody else has pushed since the pull. The loser merges the winner's runs, and tries again.
publish() {
    for _ in $(seq 30); do
        pull
        "$METTLE" flake prune
        blob=$("$METTLE" flake bundle | gzip | git hash-object -w --stdin)
        tree=$(printf '100644 blob %s\tbundle.json.gz\n' "$blob" | git mktree)
        commit=$(git -c user.name=mettle -c user.email=mettle@localhost commit-tree -m "Flake history" "$tree")
        git push --quiet --force-with-lease="$branch:$seen" origin "$commit:$branch" && return
        [ "$(newest)" != "$seen" ] || break
        sleep $((RANDOM % 3))
    done
    echo "::warning title=mettle::This run is not in the flake history. The job needs the permission contents: write."
}

if [ "$1" = gate ]; then
    [ -z "$INPUT_HISTORY_BRANCH" ] || pull
    exec "$METTLE" flake gate $INPUT_REPORTS --format github $INPUT_ARGS $INPUT_GATE_ARGS \
        -- bash -eo pipefail -c "${INPUT_RUN:?is missing. Give the action the command that runs the tests as run.}"
fi
"$METTLE" flake ingest $INPUT_REPORTS $INPUT_ARGS
[ -z "$INPUT_HISTORY_BRANCH" ] || publish
