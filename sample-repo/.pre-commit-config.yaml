default_install_hook_types: [pre-commit, pre-merge-commit, pre-push]

ci:
  autoupdate_schedule: quarterly

repos:
  - repo: https://github.com/OWNER/skewguard
    rev: main # `pre-commit autoupdate` pins it
    hooks:
      - id: skewguard
      - id: skewguard-gate
