"""The full gate, and the command that acts on a score once that has passed."""

import os
from collections.abc import Callable, Sequence

from skewguard.base.report import Report
from skewguard.config.context import Context
from skewguard.gate import gating
from skewguard.repo import hook_stage
from skewguard.results import in_use

VERDICT_VARIABLE = "SKEWGUARD_VERDICT"


def gate(context: Context, request: gating.Request) -> Report:
    """Gates the disk, once what a killed `run` left aside is back. A hook puts nothing back."""
    notes = []
    if in_use.journals(context.repo) and not hook_stage.is_any_hook():
        from skewguard.running import finishing

        with finishing.exclusively(context.repo):
            notes = finishing.recover(context)
    report = gating.on_disk(context, request)
    return report._replace(advice=[*report.advice, *notes])


def promote(
    context: Context,
    request: gating.Request,
    command: Sequence[str],
    as_json: Callable[[Report], bytes],
    *,
    keeps_stdout: bool,
) -> Report:
    report = gate(context, request)
    if not report.ok:
        return report._replace(summary=f"The gate is shut, so {command[0]} was not run.")
    import tempfile

    from skewguard.running import launching

    # Windows cannot delete a file that something the command started still has open.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = os.path.join(folder, "verdict.json")
        with open(path, "wb") as file:
            file.write(as_json(report))
        variables = {VERDICT_VARIABLE: path}
        ended = launching.launch(command, context.folder, variables, keeps_stdout=keeps_stdout)
    summary = f"The gate passed, and {command[0]} exited with {ended.status}."
    return report._replace(status=ended.status, summary=summary)
