"""Prints the corpus and oracle hashes of the working tree, for a team's own oracle builder.

Before the manifest exists, the corpus hash is BLAKE3 and there is no oracle hash.
"""

from argparse import ArgumentParser, Namespace

from skewguard.base import hashing
from skewguard.base.report import Report, Section
from skewguard.config.context import Context
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.suite_state import SuiteState, worktree_states


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--scenarios", action="store_true", help="also each scenario's and file's hash"
    )


def execute(args: Namespace, context: Context) -> Report:
    suites, sections = {}, []
    for state in worktree_states(context):
        name = state.suite.name
        corpus, oracle_hash = _corpus_and_oracle_hash(state)
        hashes = {"corpus_hash": corpus.hash, "oracle_hash": oracle_hash}
        pins = _pins(corpus) if args.scenarios else {}
        suites[name] = {**hashes, **pins}
        sections.append(Section(name, [(key, value or "none") for key, value in hashes.items()]))
        for kind, listed in pins.items():
            sections.append(Section(f"{name} {kind}", list(listed.items()), complete=True))
    return Report(sections=sections, data={"suites": suites}, is_answer=True)


def _corpus_and_oracle_hash(state: SuiteState) -> tuple[Corpus, str | None]:
    if state.snapshot.has(state.suite.manifest):
        return state.corpus, state.oracle_hash
    return state.corpus_hashed_with(hashing.BLAKE3), None


def _pins(corpus: Corpus) -> dict[str, dict[str, str]]:
    kinds = {"scenarios": corpus.pins, "files": corpus.files}
    return {kind: dict(sorted(pins.items())) for kind, pins in kinds.items() if pins}
