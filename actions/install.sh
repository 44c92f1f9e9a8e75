#!/usr/bin/env bash
# Finds the job's own mettle, or installs this one where it changes none of the project's packages.
set -euo pipefail

if ! mettle=$(command -v mettle); then
    python3 -m venv "$RUNNER_TEMP/mettle"
    scripts=$RUNNER_TEMP/mettle/bin
    [ "$RUNNER_OS" != Windows ] || scripts=$RUNNER_TEMP/mettle/Scripts
    "$scripts/python" -m pip install --quiet "$GITHUB_ACTION_PATH/../..[postgresql]"
    mettle=$scripts/mettle
fi
echo "mettle=$mettle" >> "$GITHUB_OUTPUT"
