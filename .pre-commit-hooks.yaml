- id: skewguard
  name: skewguard
  description: The corpus and its oracle agree, and every opt-out has a waiver.
  entry: skewguard check
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"

- id: skewguard-lockstep
  name: skewguard lockstep
  description: The scenario corpus and its oracle manifest agree.
  entry: skewguard check --only lockstep
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"

- id: skewguard-flags
  name: skewguard opt-outs
  description: Every opt-out in a pipeline has a waiver for its code owners to review.
  entry: skewguard check --only flags
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"

# The config is in `files` so that --all-files runs the gate even when the results were deleted.
- id: skewguard-gate
  name: skewguard gate
  description: The stored results belong to this corpus and oracle, and meet the thresholds.
  entry: skewguard gate
  args: [--fail-on-skew]
  language: python
  pass_filenames: false
  files: (^|/)(\.skewguard/config\.yaml$|results/)
  stages: [pre-commit, manual]
  minimum_pre_commit_version: "3.2.0"

- id: skewguard-integrity
  name: skewguard integrity
  description: The stored results belong to this corpus and oracle, whatever their score.
  entry: skewguard gate --integrity-only
  args: [--fail-on-skew]
  language: python
  pass_filenames: false
  files: (^|/)(\.skewguard/config\.yaml$|results/)
  stages: [pre-commit, manual]
  minimum_pre_commit_version: "3.2.0"
