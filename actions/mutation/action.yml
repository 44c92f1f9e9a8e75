name: mettle mutation testing
description: Finds the changes of a pull request that no test notices. Elsewhere it tries everything, and keeps the cache.
inputs:
  python:
    description: The interpreter, or environment, that runs the tests.
    default: python
  args:
    description: More arguments for `mettle run`, split at white space.
    default: ""
  fail-under:
    description: Outside pull requests, fail below this score.
    default: "0"
  working-directory:
    description: The project's folder.
    default: .
  cache-key:
    description: Tells apart the caches of a matrix's jobs.
    default: default
runs:
  using: composite
  steps:
    - id: install
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/../install.sh"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ inputs.working-directory }}/.mettle/cache
        key: mettle-${{ runner.os }}-${{ inputs.cache-key }}-${{ github.event.pull_request.base.sha || github.sha }}
        restore-keys: mettle-${{ runner.os }}-${{ inputs.cache-key }}-
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        METTLE: ${{ steps.install.outputs.mettle }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_FAIL_UNDER: ${{ inputs.fail-under }}
      run: bash "$GITHUB_ACTION_PATH/run.sh"
    # Whoever writes the cache can decide verdicts, so only the default branch does.
    - if: >-
        ${{ !cancelled() && !github.base_ref && steps.cache.outputs.cache-hit != 'true'
        && github.ref == format('refs/heads/{0}', github.event.repository.default_branch) }}
      uses: actions/cache/save@v4
      with:
        path: ${{ inputs.working-directory }}/.mettle/cache
        key: ${{ steps.cache.outputs.cache-primary-key }}
