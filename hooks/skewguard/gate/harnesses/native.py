"""skewguard's own format: both hashes, and rows or a mapping from id to boolean."""

from skewguard.base import dotted
from skewguard.base.errors import CannotCheck
from skewguard.config import Gate
from skewguard.gate.bad_results import BadResult
from skewguard.gate.harnesses.rows import Rows, trail_to_rows
from skewguard.gate.meanings import Ids, Verdicts
from skewguard.gate.results_files import ResultsFile
from skewguard.gate.run_builder import RunBuilder
from skewguard.gate.runs import Result, Run


def recognises(file: ResultsFile) -> bool:
    return isinstance(file.document.value, dict)


def read(file: ResultsFile, gate: Gate, ids: Ids) -> Run:
    top = file.document.value
    if not isinstance(top, dict) or not (trail := trail_to_rows(top, gate)):
        problem = "has no 'results', and is in no harness's format; set gate.format or gate.records"
        raise CannotCheck(problem, file.path, 1)
    run = RunBuilder(file.path, gate)
    run.record(top)
    if isinstance(dotted.follow(top, trail), dict):
        run.results = _by_id(file, trail, Verdicts(gate), ids)
    else:
        Rows(file, gate, ids, run).add_listed(trail)
    model = top.get("model")
    return run.finish(model=model if isinstance(model, str) else None)


def _by_id(file: ResultsFile, trail: dotted.Keys, verdicts: Verdicts, ids: Ids) -> list[Result]:
    document, results = file.document, []
    for id_, passed in dotted.follow(document.value, trail).items():
        line = None
        if not isinstance(passed, bool):  # only then can it be a finding
            line = document.line((*trail, id_))
        try:
            results.append(Result(ids.scenario(id_), "1", verdicts.outcome(passed), line))
        except BadResult as error:
            raise error.at(file.path, line) from None
    return results
