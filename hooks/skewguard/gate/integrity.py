"""The integrity rules: are these the results of one whole run of this corpus and oracle?"""

from collections import Counter
from collections.abc import Iterator, Sequence

from skewguard.base import hashing
from skewguard.base.errors import place
from skewguard.base.findings import Finding
from skewguard.base.wording import count, short_hash, some
from skewguard.gate.runs import Result, Run
from skewguard.lockstep.corpus import Corpus


def subject_of(runs: Sequence[Run]) -> str | None:
    """The one system that every file names."""
    names = {name for run in runs for name in run.subjects or [run.model]}
    if len(names) != 1:
        return None
    return names.pop()


def check(
    runs: Sequence[Run], corpus: Corpus, oracle_hash: str, subject: str | None
) -> list[Finding]:
    findings: list[Finding] = []
    for run in runs:
        findings += _unbound(run)
        findings += _stale(run, corpus.hash, oracle_hash)
        if run.aborted:
            findings.append(_about(run, "aborted-run", f"the run did not finish: {run.aborted}"))
    return [*findings, *_wrong_subjects(runs, subject), *coverage(runs, corpus)]


def _about(run: Run, rule: str, message: str) -> Finding:
    return Finding(rule, message, run.path, 1)


def _unbound(run: Run) -> Iterator[Finding]:
    recorded = {"corpus hash": run.corpus_hashes, "oracle hash": run.oracle_hashes}
    if absent := [name for name, hashes in recorded.items() if not hashes]:
        yield _about(run, "unbound-results", f"the results record no {' and no '.join(absent)}")


def _stale(run: Run, corpus_hash: str, oracle_hash: str) -> Iterator[Finding]:
    for name, recorded, current in (
        ("corpus", run.corpus_hashes, corpus_hash),
        ("oracle", run.oracle_hashes, oracle_hash),
    ):
        if others := sorted(text for text in recorded if hashing.normalised(text) != current):
            was, now = some([short_hash(text) for text in others]), short_hash(current)
            message = f"the run used {name} {was}; the {name} is now {now}"
            yield _about(run, "stale-results", message)
    if run.edited:
        yield _about(run, "stale-results", "the results changed after `skewguard run` bound them")


def _wrong_subjects(runs: Sequence[Run], wanted: str | None) -> Iterator[Finding]:
    everyone = sorted({name for run in runs for name in run.names})
    models = sorted({run.model for run in runs if run.model})
    for run in runs:
        if problem := _subject_problem(run, wanted, everyone, models):
            yield _about(run, "wrong-subject", problem)


def _subject_problem(
    run: Run, wanted: str | None, everyone: list[str], models: list[str]
) -> str | None:
    named = some(run.names) or "no subject"
    if wanted is not None and run.names != [wanted]:
        return f"the results are of {named}, not of {wanted}"
    if wanted is None and len(everyone) > 1 and run.names:
        return f"these are of {named}; the run has {some(everyone)}"
    if len(models) > 1 and run.model:
        return f"these are of {run.model}; the run has {some(models)}"
    return None


def coverage(runs: Sequence[Run], corpus: Corpus) -> list[Finding]:
    """Each scenario needs each attempt once, and nothing else may have a result."""
    first_places: dict[tuple[str, str], tuple[str, int | None]] = {}  # by scenario and attempt
    findings: dict[tuple[str, str], Finding] = {}  # one for each rule and scenario

    def report(run: Run, result: Result, rule: str, problem: str, detail: str = "") -> None:
        id_ = result.scenario
        finding = Finding(rule, f"{id_} {problem}", run.path, result.line, None, None, id_, detail)
        findings.setdefault((rule, id_), finding)

    for run in runs:
        for result in run.results:
            slot = (result.scenario, result.attempt)
            if result.scenario not in corpus.pins:
                report(run, result, "unknown-result", "has a result and is not in the corpus")
            elif slot in first_places:
                first = f"the first is in {place(*first_places[slot])}"
                problem = f"has two results for one attempt; {first}"
                report(run, result, "duplicate-result", problem, first)
            else:
                first_places[slot] = (run.path, result.line)
                if result.outcome == "unscored":
                    report(run, result, "unscored-result", "ran, and nothing judged it")
    attempts = Counter(id_ for id_, _ in first_places)
    return [*findings.values(), *_missing(corpus, attempts, max(run.attempts for run in runs))]


def _missing(corpus: Corpus, attempts: Counter[str], declared: int) -> Iterator[Finding]:
    for id_, path in corpus.paths.items():
        if attempts[id_] < declared:
            detail = f"{attempts[id_]} of {count(declared, 'attempt')}" if attempts[id_] else ""
            message = f"{id_} has {detail or 'no result'}"
            line = corpus.lines[id_]
            yield Finding("missing-result", message, path, line, scenario=id_, detail=detail)
