"""Were these results produced by one whole run of this corpus against this oracle?"""

from collections import Counter
from collections.abc import Iterator, Sequence

from skewguard.base import hashing
from skewguard.base.errors import place
from skewguard.base.findings import Finding
from skewguard.base.wording import count, short_hash, some
from skewguard.gate.runs import Run
from skewguard.lockstep.corpus import Corpus


def subject_of(runs: Sequence[Run]) -> str | None:
    """The one system that every file names."""
    names = {name for run in runs for name in run.subjects or [run.model]}
    return names.pop() if len(names) == 1 else None


def check(
    runs: Sequence[Run], corpus: Corpus, oracle_hash: str, subject: str | None
) -> list[Finding]:
    findings = [finding for run in runs for finding in _binding(run, corpus.hash, oracle_hash)]
    return [*findings, *_subjects(runs, subject), *coverage(runs, corpus)]


def _about(run: Run, rule: str, message: str) -> Finding:
    return Finding(rule, message, run.path, 1)


def _binding(run: Run, corpus_hash: str, oracle_hash: str) -> Iterator[Finding]:
    hashes = (
        ("corpus", run.corpus_hashes, corpus_hash),
        ("oracle", run.oracle_hashes, oracle_hash),
    )
    if absent := [f"{name} hash" for name, recorded, _ in hashes if not recorded]:
        yield _about(run, "unbound-results", f"the results record no {' and no '.join(absent)}")
    for name, recorded, current in hashes:
        if others := sorted(text for text in recorded if hashing.normalised(text) != current):
            was, now = some([short_hash(text) for text in others]), short_hash(current)
            yield _about(
                run, "stale-results", f"the run used {name} {was}; the {name} is now {now}"
            )
    if run.edited:
        yield _about(run, "stale-results", "the results changed after `skewguard run` bound them")
    if run.aborted:
        yield _about(run, "aborted-run", f"the run did not finish: {run.aborted}")


def _subjects(runs: Sequence[Run], wanted: str | None) -> Iterator[Finding]:
    names = {run.path: sorted(run.subjects or filter(None, [run.model])) for run in runs}
    everyone = sorted({name for named in names.values() for name in named})
    models = sorted({run.model for run in runs if run.model})
    for run in runs:
        named = some(names[run.path]) or "no subject"
        if wanted is not None and names[run.path] != [wanted]:
            yield _about(run, "wrong-subject", f"the results are of {named}, not of {wanted}")
        elif wanted is None and len(everyone) > 1 and names[run.path]:
            yield _about(
                run, "wrong-subject", f"these are of {named}; the run has {some(everyone)}"
            )
        elif len(models) > 1 and run.model:
            yield _about(
                run, "wrong-subject", f"these are of {run.model}; the run has {some(models)}"
            )


def coverage(runs: Sequence[Run], corpus: Corpus) -> Iterator[Finding]:
    seen: dict[tuple[str, str], tuple[str, int | None]] = {}
    reported: set[tuple[str, str]] = set()
    for run in runs:
        for id_, attempt, outcome, line in run.results:
            detail = ""
            if id_ not in corpus.pins:
                rule, message = "unknown-result", "has a result and is not in the corpus"
            elif (id_, attempt) in seen:
                detail = f"the first is in {place(*seen[id_, attempt])}"
                rule, message = "duplicate-result", f"has two results for one attempt; {detail}"
            else:
                seen[id_, attempt] = (run.path, line)
                if outcome != "unscored":
                    continue
                rule, message = "unscored-result", "ran, and nothing judged it"
            if (rule, id_) not in reported:
                reported.add((rule, id_))
                yield Finding(rule, f"{id_} {message}", run.path, line, scenario=id_, detail=detail)

    attempts = Counter(id_ for id_, _ in seen)
    declared = max(run.attempts for run in runs)
    for id_, path in corpus.paths.items():
        if attempts[id_] < declared:
            detail = f"{attempts[id_]} of {count(declared, 'attempt')}" if attempts[id_] else ""
            message = f"{id_} has {detail or 'no result'}"
            yield Finding(
                "missing-result", message, path, corpus.lines[id_], scenario=id_, detail=detail
            )
