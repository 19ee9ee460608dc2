"""skewguard's own format: both hashes, and rows or a mapping from id to boolean."""

from skewguard.gate.harnesses import rows
from skewguard.gate.harnesses.meanings import Rules
from skewguard.gate.results_files import ResultsFile
from skewguard.gate.runs import Run


def read(file: ResultsFile, rules: Rules) -> Run:
    document = file.document
    top = document.value
    if not isinstance(top, dict) or "results" not in top:
        raise rules.error("has no 'results', and is in no harness's format; set gate.format", 1)
    rules.record(top)
    model = top["model"] if isinstance(top.get("model"), str) else None
    if not isinstance(top["results"], dict):
        return Run(file.path, rows.listed(document, ("results",), rules), model=model)
    results = []
    for id_, passed in top["results"].items():
        line = None if isinstance(passed, bool) else document.line(("results", id_))
        results.append((rules.scenario(id_), "1", rules.judge(passed, line), line))
    return Run(file.path, results, model=model)
