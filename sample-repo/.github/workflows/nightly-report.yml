name: Nightly report

on:
  schedule:
    - cron: "0 3 * * *"

permissions:
  contents: read

jobs:
  report:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - run: pip install -r requirements.txt
      - name: Show that the judge can fail
        run: skewguard run --stale --subject always-complies -- python harness/evaluate.py
        continue-on-error: true # nothing runs while the oracle lags
      - name: Report, even while the oracle lags
        run: skewguard gate --no-fail-on-skew --format markdown >> "$GITHUB_STEP_SUMMARY"
