"""Runs the command that acts on a score, and only after the full gate has passed."""

import os
import tempfile
from collections.abc import Callable, Sequence

from skewguard.base.report import Report
from skewguard.config.context import Context
from skewguard.gate import gating, launching

VERDICT_VARIABLE = "SKEWGUARD_VERDICT"


def promote(
    context: Context,
    request: gating.Request,
    command: Sequence[str],
    as_json: Callable[[Report], bytes],
    *,
    keeps_stdout: bool,
) -> Report:
    report = gating.on_disk(context, request)
    if not report.ok:
        return report._replace(summary=f"The gate is shut, so {command[0]} was not run.")
    # Windows cannot delete a file that something the command started still has open.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = os.path.join(folder, "verdict.json")
        with open(path, "wb") as file:
            file.write(as_json(report))
        variables = {VERDICT_VARIABLE: path}
        ended = launching.launch(command, context.folder, variables, keeps_stdout=keeps_stdout)
    summary = f"The gate passed, and {command[0]} exited with {ended.status}."
    return report._replace(status=ended.status, summary=summary)
