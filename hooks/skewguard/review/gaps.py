"""`unprotected`: a gap in a repo's protection, with its fix."""

from skewguard.base.findings import Finding

RULE = "unprotected"


def gap(problem: str, path: str, fix: str, line: int | None = 1) -> Finding:
    return Finding(RULE, problem, path, line, fix)


def edit(path: str, change: str) -> str:
    """A fix that no command makes. It is a comment, so that a list of fixes can be pasted whole."""
    return f"# in {path}: {change}"
