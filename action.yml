name: skewguard
description: Check that a scenario corpus and its oracle are in lockstep, and that every opt-out is waived.

inputs:
  directory:
    description: The folder of one config. By default, every config in the repository is judged.
    default: ""
  base:
    description: A commit to compare with, for a reviewer's summary. The checkout must have it.
    default: ""
  gate:
    description: >-
      Also judge the stored results: `true` for the whole gate, `integrity` to let a missed
      threshold through. `test` first runs subject.command for what a verdict needs, so set up
      the harness in an earlier step. Any baseline is that of gate.baseline.
    default: "false"
  budget:
    description: "With `gate: test`, the most attempts that it may spend."
    default: ""
  subject:
    description: The one subject to judge. By default, those of subject.name, or else all that have results.
    default: ""
  results:
    description: For the summary, the folder of results that are not committed.
    default: ""
  base-results:
    description: For the summary, the folder of the base's results that are not committed.
    default: ""
  html:
    description: A file to which the gate's report is written as a web page.
    default: ""

runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      # Isolated, so that Python imports nothing from the checkout.
      run: |
        if [ "$RUNNER_OS" = Windows ]; then python=python bin=Scripts; else python=python3 bin=bin; fi
        "$python" -I -m venv "$RUNNER_TEMP/skewguard"
        "$RUNNER_TEMP/skewguard/$bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
        # The other steps find it in one place. Its launcher names its Python in full.
        if [ "$bin" = Scripts ]; then
          mkdir -p "$RUNNER_TEMP/skewguard/bin"
          cp "$RUNNER_TEMP/skewguard/Scripts/skewguard.exe" "$RUNNER_TEMP/skewguard/bin/"
        fi

    - name: Compare
      if: ${{ inputs.base != '' }}
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        BASE_RESULTS: ${{ inputs.base-results }}
        DIRECTORY: ${{ inputs.directory }}
        RESULTS: ${{ inputs.results }}
      run: |
        if [ -n "$DIRECTORY" ]; then set -- -C "$DIRECTORY"; else set -- --all-configs; fi
        if [ -n "$RESULTS" ]; then set -- "$@" "--results=$RESULTS"; fi
        if [ -n "$BASE_RESULTS" ]; then set -- "$@" "--base-results=$BASE_RESULTS"; fi
        "$RUNNER_TEMP/skewguard/bin/skewguard" diff "$@" --format github \
          --output "markdown=$GITHUB_STEP_SUMMARY" -- "$BASE" HEAD

    - name: Check
      if: ${{ !cancelled() }}
      shell: bash
      env:
        DIRECTORY: ${{ inputs.directory }}
      run: |
        if [ -n "$DIRECTORY" ]; then set -- -C "$DIRECTORY"; else set -- --all-configs; fi
        "$RUNNER_TEMP/skewguard/bin/skewguard" check "$@" --rev HEAD --format github \
          --output "markdown=$GITHUB_STEP_SUMMARY"

    - name: Gate
      if: ${{ !cancelled() && inputs.gate != 'false' }}
      shell: bash
      # The action's own Python stays off PATH, so a harness runs with the job's.
      env:
        BUDGET: ${{ inputs.budget }}
        DIRECTORY: ${{ inputs.directory }}
        GATE: ${{ inputs.gate }}
        HTML: ${{ inputs.html }}
        SUBJECT: ${{ inputs.subject }}
      run: |
        if [ -n "$DIRECTORY" ]; then set -- -C "$DIRECTORY"; else set -- --all-configs; fi
        if [ "$GATE" = integrity ]; then set -- "$@" --integrity-only; fi
        if [ -n "$SUBJECT" ]; then set -- "$@" "--subject=$SUBJECT"; fi
        if [ -n "$HTML" ]; then set -- "$@" --output "html=$HTML"; fi
        set -- "$@" --format github --output "markdown=$GITHUB_STEP_SUMMARY"
        if [ "$GATE" = test ]; then
          if [ -n "$BUDGET" ]; then set -- "$@" "--budget=$BUDGET"; fi
          "$RUNNER_TEMP/skewguard/bin/skewguard" test "$@"
        else
          "$RUNNER_TEMP/skewguard/bin/skewguard" gate "$@" --fail-on-skew
        fi
