"""The rule that a change may move a config, and may not delete one."""

from collections.abc import Sequence

from skewguard.base.findings import Finding
from skewguard.base.report import FINDINGS, Advice, Report
from skewguard.base.wording import shell_word
from skewguard.config import config_file


def check(before: Sequence[str], after: Sequence[str], where: str, source: str) -> Report | None:
    """The folders that have a config. As many as before, in other folders, is a move."""
    if len(after) >= len(before):
        return None
    gone = next(folder for folder in before if folder not in after)
    return config_removed(config_file.path_in(gone), where, source)


def config_removed(path: str, where: str, source: str) -> Report:
    """`source` is a commit that still has it."""
    fix = f"git checkout {shell_word(source)} -- {shell_word(':/' + path)}"
    finding = Finding("config-removed", f"{where} deletes {path}", path, 1, fix)
    return Report("", FINDINGS, [finding], advice=[Advice("Restore it:", [fix])])
