"""The config that `init` writes."""

from collections.abc import Sequence
from typing import Any

from skewguard.adoption.layout import Layout
from skewguard.config import Shape
from skewguard.formats import yaml_text


def render(
    name: str, layout: Layout, shape: Shape, manifest_path: str, severities: Sequence[str] = ()
) -> bytes:
    lines = ["version: 1", "suites:", f"  {yaml_text.flow(name)}:", "    corpus:"]
    for key, value in {**_corpus(layout, shape), "severities": list(severities)}.items():
        if value or key == "severity":  # there, null is not the default
            lines.append(f"      {key}: {yaml_text.flow(value)}")
    lines += [
        "    oracle:",
        f"      manifest: {yaml_text.flow(manifest_path)}",
        "    # subject:  # what results depend on; with it, one edit costs one rerun",
        "    #   files: [prompts, harness]",
        "    # gate:",
        "    #   results: [results]",
        "    #   min_pass_rate: {overall: 0.9}",
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _corpus(layout: Layout, shape: Shape) -> dict[str, Any]:
    return {
        "paths": layout.paths,
        "exclude": layout.exclude,
        **shape._asdict(),
        "id": shape.id[0] if len(shape.id) == 1 else list(shape.id),
        "ignore": list(shape.ignore),
    }
