# A GitLab component. It tries what a merge request has changed. On the default branch it tries everything.
spec:
  inputs:
    install:
      description: The shell commands that install the project, its tests' packages and mettle.
    image:
      default: python:3.13
    args:
      description: More arguments for `mettle run`, split at white space.
      default: ""
    fail-under:
      description: On the default branch, fail below this score.
      default: "0"
    job:
      default: mettle-mutation
    stage:
      default: test
---
"$[[ inputs.job ]]":
  image: $[[ inputs.image ]]
  stage: $[[ inputs.stage ]]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      variables: {CACHE_POLICY: pull}
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      variables: {CACHE_POLICY: pull-push}
  variables:
    GIT_DEPTH: "0"
    INPUT_INSTALL:
      value: $[[ inputs.install ]]
      expand: false
    INPUT_ARGS: $[[ inputs.args ]]
    INPUT_FAIL_UNDER: $[[ inputs.fail-under ]]
  cache:
    key: mettle-$CI_JOB_NAME_SLUG
    paths: [.mettle/cache]
    policy: $CACHE_POLICY
    unprotect: true
    when: always
  script:
    - eval "$INPUT_INSTALL"
    - |
      set -o noglob
      scope="--fail-under=$INPUT_FAIL_UNDER"
      [ -z "${CI_MERGE_REQUEST_DIFF_BASE_SHA:-}" ] || scope="--since=$CI_MERGE_REQUEST_DIFF_BASE_SHA"
      status=0
      mettle run "$scope" $INPUT_ARGS || status=$?
      if [ "$status" -le 1 ]; then
        mettle report --format gitlab -o mettle-code-quality.json
        mettle report -o mettle-report.html
      fi
      exit "$status"
  artifacts:
    when: always
    expose_as: Surviving mutations
    paths: [mettle-report.html]
    reports:
      codequality: mettle-code-quality.json
