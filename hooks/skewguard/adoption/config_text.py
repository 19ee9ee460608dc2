"""The config that `init` writes, or adds a suite to."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from skewguard.adoption.layout import Layout
from skewguard.adoption.proposals import Proposals
from skewguard.config import Shape
from skewguard.formats import yaml_blocks, yaml_text

_EMPTY = b"version: 1\nsuites:\n"


class Draft(NamedTuple):
    name: str
    layout: Layout
    shape: Shape
    manifest_path: str  # from the config's folder
    proposals: Proposals
    severities: Sequence[str] = ()


def with_suite(old: bytes | None, path: str, draft: Draft) -> bytes:
    return yaml_blocks.appended(old or _EMPTY, path, "suites", _suite_lines(draft, bool(old)))


def _suite_lines(draft: Draft, has_others: bool) -> list[str]:
    results = f"results-{draft.name}" if has_others else "results"  # suites cannot share a folder
    lines = [f"{yaml_text.flow(draft.name)}:", "  corpus:"]
    for key, value in _corpus(draft).items():
        if value or key == "severity":  # there, null is not the default
            lines.append(f"    {key}: {yaml_text.flow(value)}")
    lines += ["  oracle:", f"    manifest: {yaml_text.flow(draft.manifest_path)}"]
    if judges := draft.proposals.oracle_files:
        lines.append(f"    # files: {yaml_text.flow(judges)}  # what decides a verdict")
    return [
        *lines,
        "  # subject:  # what results depend on; with it, one edit costs one rerun",
        f"  #   files: {yaml_text.flow(draft.proposals.subject_files or ['prompts', 'harness'])}",
        "  # gate:",
        f"  #   results: {yaml_text.flow([results])}",
        "  #   min_pass_rate: {overall: 0.9}",
    ]


def _corpus(draft: Draft) -> dict[str, Any]:
    shape = draft.shape
    return {
        "paths": draft.layout.paths,
        "exclude": draft.layout.exclude,
        "files": draft.proposals.corpus_files,
        **shape.as_config(),
        "id": shape.id[0] if len(shape.id) == 1 else list(shape.id),
        "ignore": list(shape.ignore),
        "severities": list(draft.severities),
    }
