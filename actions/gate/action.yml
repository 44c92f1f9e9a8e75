name: mettle flake gate
description: Runs the tests, excuses quarantined failures, says whose each failure is, and keeps the flake history.
inputs:
  run:
    description: The shell command that runs the tests.
    required: true
  reports:
    description: The files, folders or globs that it writes its reports to, split at white space.
    default: reports
  args:
    description: Flags that describe the run, such as `--context os=linux`, split at white space.
    default: ""
  gate-args:
    description: Flags for the gate alone, such as `--partial`.
    default: ""
  history-branch:
    description: The branch that holds the history. Leave it empty if METTLE_DB names a server.
    default: flake-history
  working-directory:
    description: The project's folder.
    default: .
runs:
  using: composite
  steps:
    - id: install
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/../install.sh"
    - id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        METTLE: ${{ steps.install.outputs.mettle }}
        INPUT_RUN: ${{ inputs.run }}
        INPUT_REPORTS: ${{ inputs.reports }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_GATE_ARGS: ${{ inputs.gate-args }}
        INPUT_HISTORY_BRANCH: ${{ inputs.history-branch }}
      run: bash "$GITHUB_ACTION_PATH/run.sh" gate
    # A pull request from a fork may not push.
    - if: ${{ !cancelled() && steps.gate.outcome != 'skipped' && !github.event.pull_request.head.repo.fork }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        METTLE: ${{ steps.install.outputs.mettle }}
        INPUT_REPORTS: ${{ inputs.reports }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_HISTORY_BRANCH: ${{ inputs.history-branch }}
      run: bash "$GITHUB_ACTION_PATH/run.sh" keep
