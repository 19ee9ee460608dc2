"""skewguard's own format: both hashes, and rows or a mapping from id to boolean."""

from skewguard.base.errors import CannotCheck
from skewguard.config import Gate
from skewguard.gate.bad_results import BadResult
from skewguard.gate.harnesses.rows import Rows
from skewguard.gate.meanings import Ids, Verdicts
from skewguard.gate.results_files import ResultsFile
from skewguard.gate.run_builder import RunBuilder
from skewguard.gate.runs import Result, Run


def recognises(file: ResultsFile) -> bool:
    return isinstance(file.document.value, dict)


def read(file: ResultsFile, gate: Gate, ids: Ids) -> Run:
    top = file.document.value
    if not isinstance(top, dict) or "results" not in top:
        problem = "has no 'results', and is in no harness's format; set gate.format"
        raise CannotCheck(problem, file.path, 1)
    run = RunBuilder(file.path, gate)
    run.record(top)
    if isinstance(top["results"], dict):
        run.results = _by_id(file, Verdicts(gate), ids)
    else:
        Rows(file, gate, ids, run).add_listed(("results",))
    model = top.get("model")
    return run.finish(model=model if isinstance(model, str) else None)


def _by_id(file: ResultsFile, verdicts: Verdicts, ids: Ids) -> list[Result]:
    document, results = file.document, []
    for id_, passed in document.value["results"].items():
        line = None
        if not isinstance(passed, bool):  # only then can it be a finding
            line = document.line(("results", id_))
        try:
            results.append(Result(ids.scenario(id_), "1", verdicts.outcome(passed), line))
        except BadResult as error:
            raise error.at(file.path, line) from None
    return results
