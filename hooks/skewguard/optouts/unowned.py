"""The rule that files which decide what is guarded need a code owner."""

from collections.abc import Callable, Sequence

from skewguard.base.findings import Finding
from skewguard.base.wording import shell_word

OWNER_PLACEHOLDER = "@your-org/safety-owners"
BINDING = "Only branch protection that requires a code owner's review makes that review binding."


def check(
    paths: Sequence[str],
    codeowners_path: str,
    owners_of: Callable[[str], tuple[str, ...]],
    rule: str,
) -> list[Finding]:
    """A finding for each of `paths` whose change nobody has to review."""
    likely_owners = next(filter(None, map(owners_of, paths)), [OWNER_PLACEHOLDER])
    findings = []
    for path in paths:
        if not owners_of(path):
            line = codeowners_line(path, " ".join(likely_owners))
            fix = f"printf '\\n%s\\n' {shell_word(line)} >> {shell_word(codeowners_path)}"
            if folder := codeowners_path.rpartition("/")[0]:
                fix = f"mkdir -p {folder} && {fix}"
            message = f"{path} has no code owner; add to {codeowners_path}: {line}"
            findings.append(Finding(rule, message, path, 1, fix, detail="has no code owner"))
    return findings


def codeowners_line(path: str, owners: str = OWNER_PLACEHOLDER) -> str:
    pattern = path.replace(" ", "\\ ")
    return f"/{pattern} {owners}"
