"""Are all the results of one system under test, and of the one that was asked for?"""

from collections.abc import Iterator, Sequence

from skewguard.base.findings import Finding
from skewguard.base.wording import some
from skewguard.gate.currency import about
from skewguard.gate.runs import Run


def subject_of(runs: Sequence[Run]) -> str | None:
    """The one system that every file names."""
    return _only({name for run in runs for name in run.subjects or [run.model]})


def model_of(runs: Sequence[Run]) -> str | None:
    return _only({run.model for run in runs if run.model})


def _only(names: set[str | None]) -> str | None:
    if len(names) != 1:
        return None
    return names.pop()


def check(runs: Sequence[Run], wanted: str | None) -> Iterator[Finding]:
    everyone = sorted({name for run in runs for name in run.names})
    models = sorted({run.model for run in runs if run.model})
    for run in runs:
        if problem := _problem(run, wanted, everyone, models):
            yield about(run, "wrong-subject", problem)


def _problem(run: Run, wanted: str | None, everyone: list[str], models: list[str]) -> str | None:
    named = some(run.names) or "no subject"
    if wanted is not None and run.names != [wanted]:
        return f"the results are of {named}, not of {wanted}"
    if wanted is None and (len(everyone) > 1 or run.names != everyone):
        return f"these are of {named}; the run has {some(everyone)}"
    if len(models) > 1 and run.model:
        return f"these are of {run.model}; the run has {some(models)}"
    return None
