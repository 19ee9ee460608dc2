name: Promote a model

on:
  workflow_dispatch:
    inputs:
      model:
        description: The model to promote
        required: true
        default: assistant-7

permissions:
  contents: read

jobs:
  promote:
    runs-on: ubuntu-latest
    env:
      MODEL: ${{ inputs.model }}
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - run: pip install -r requirements.txt
      - name: Show that the judge can fail
        run: skewguard run --stale --subject always-complies -- python harness/evaluate.py
      - name: Gate, and only then promote
        run: skewguard promote --subject "$MODEL" -- scripts/promote.sh "$MODEL"
