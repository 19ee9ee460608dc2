name: skewguard
description: Check that a scenario corpus and its oracle are in lockstep, and that every opt-out is waived.

inputs:
  directory:
    description: The folder that holds .skewguard/.
    default: .
  base:
    description: A commit to compare with, for a reviewer's summary. The checkout must have it.
    default: ""

runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/skewguard"
        "$RUNNER_TEMP/skewguard/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    - name: Check
      shell: bash
      env:
        DIRECTORY: ${{ inputs.directory }}
      run: |
        "$RUNNER_TEMP/skewguard/bin/skewguard" check -C "$DIRECTORY" --rev HEAD --format github

    - name: Summarise
      if: ${{ !cancelled() }}
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        DIRECTORY: ${{ inputs.directory }}
      run: |
        PATH="$RUNNER_TEMP/skewguard/bin:$PATH"
        if [ -n "$BASE" ]; then
          skewguard diff -C "$DIRECTORY" --format markdown -- "$BASE" HEAD >> "$GITHUB_STEP_SUMMARY"
        fi
        skewguard check -C "$DIRECTORY" --rev HEAD --format markdown >> "$GITHUB_STEP_SUMMARY"
