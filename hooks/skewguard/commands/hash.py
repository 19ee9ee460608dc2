"""Prints the corpus and oracle hashes of the working tree, for a team's own oracle builder.

Before the manifest exists, the corpus hash is BLAKE3 and there is no oracle hash.
"""

from argparse import Namespace
from typing import Any

from skewguard.base import hashing
from skewguard.base.report import Report, Section
from skewguard.commands import Parser
from skewguard.config.context import Context


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "--scenarios", action="store_true", help="also each scenario's and file's pin"
    )


def execute(args: Namespace, context: Context) -> Report:
    snapshot = context.worktree()
    suites: dict[str, dict[str, Any]] = {}
    sections = []
    for state in context.states(snapshot, context.config(snapshot)):
        name, is_built = state.suite.name, snapshot.has(state.suite.manifest)
        corpus = state.corpus if is_built else state.corpus_hashed_with(hashing.BLAKE3)
        hashes = {
            "corpus_hash": corpus.hash,
            "oracle_hash": state.oracle_hash if is_built else None,
        }
        sections.append(Section(name, [(key, value or "none") for key, value in hashes.items()]))
        suites[name] = dict(hashes)
        for key, pins in (("scenarios", corpus.pins), ("files", corpus.files)):
            if args.scenarios and pins:
                suites[name][key] = dict(sorted(pins.items()))
                sections.append(
                    Section(f"{name} {key}", list(suites[name][key].items()), complete=True)
                )
    return Report(sections=sections, data={"suites": suites}, is_answer=True)
