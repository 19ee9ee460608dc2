version: 1
waivers:
  - path: .github/workflows/nightly-report.yml
    job: report
    command: skewguard gate --no-fail-on-skew --format markdown
    reason: Feeds the nightly report that people read. No machine consumes this score.
