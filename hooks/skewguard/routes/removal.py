"""The rule that a change may move a config, and may not delete one."""

from skewguard.base.findings import Finding
from skewguard.base.report import FINDINGS, Advice, Report
from skewguard.base.wording import shell_word


def config_removed(path: str, where: str, source: str) -> Report:
    """`source` is a commit that still has it."""
    fix = f"git checkout {shell_word(source)} -- {shell_word(':/' + path)}"
    finding = Finding("config-removed", f"{where} deletes {path}", path, 1, fix)
    return Report("", FINDINGS, [finding], advice=[Advice("Restore it:", [fix])])
