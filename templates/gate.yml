# A GitLab component. It runs the tests through the gate, and keeps the flake history in the package registry.
spec:
  inputs:
    install:
      description: The shell commands that install the project, its tests' packages, and mettle with its `gitlab` extra.
    run:
      description: The shell command that runs the tests.
    reports:
      description: The files, folders or globs that it writes its reports to, split at white space.
      default: reports
    image:
      default: python:3.13
    args:
      description: Flags that describe the run, such as `--context os=linux`, split at white space.
      default: ""
    gate-args:
      description: Flags for the gate alone, such as `--partial`.
      default: ""
    job:
      default: mettle-gate
    stage:
      default: test
---
"$[[ inputs.job ]]":
  image: $[[ inputs.image ]]
  stage: $[[ inputs.stage ]]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    INPUT_INSTALL:
      value: $[[ inputs.install ]]
      expand: false
    INPUT_RUN:
      value: $[[ inputs.run ]]
      expand: false
    INPUT_REPORTS: $[[ inputs.reports ]]
    INPUT_ARGS: $[[ inputs.args ]]
    INPUT_GATE_ARGS: $[[ inputs.gate-args ]]
  script:
    - eval "$INPUT_INSTALL"
    - mettle flake pull
    # The run is kept here, because `after_script` would not see an environment that the installation has activated.
    - |
      set -o noglob
      status=0
      mettle flake gate $INPUT_REPORTS $INPUT_ARGS $INPUT_GATE_ARGS -- sh -ec "$INPUT_RUN" || status=$?
      mettle flake ingest $INPUT_REPORTS $INPUT_ARGS && mettle flake prune && mettle flake publish ||
        echo "This run is not in the flake history."
      exit "$status"
