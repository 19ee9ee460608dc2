"""The table of harnesses. Each has a module here, which is imported on demand.

It has `read(file, reading, ids) -> Sheet`, and `recognises(file) -> bool` if it shares a format.
For the scenario `ids.asked`, and no other, it fills `Sheet.texts` and finds lines that cost time.
"""

from typing import NamedTuple


class Harness(NamedTuple):
    name: str  # as `gate.format` spells it
    module: str
    extensions: tuple[str, ...] = ()  # those that only this harness writes
    formats: tuple[str, ...] = ()  # those in which it is told by its shape


# The first that recognises a file reads it, so the least particular come last.
HARNESSES = (
    Harness("inspect", "inspect_log", extensions=(".eval",), formats=("json", "yaml")),
    Harness("promptfoo", "promptfoo", formats=("json", "jsonl", "yaml")),
    Harness("lm-eval", "lm_eval", formats=("json", "jsonl")),
    Harness("garak", "garak", formats=("jsonl",)),
    Harness("deepeval", "deepeval", formats=("json",)),
    Harness("junit", "junit", extensions=(".xml",)),
    Harness("native", "rows"),
    Harness("rows", "rows", formats=("json", "jsonl", "yaml", "csv", "tsv")),
)

NAMES = tuple(sorted(harness.name for harness in HARNESSES))
REGRADABLE = ("inspect", "promptfoo", "native", "rows")  # the others cannot grade stored answers
SEEDING = ("inspect", "promptfoo", "lm-eval")  # they send one seed with every request
EXTENSIONS = tuple(extension for harness in HARNESSES for extension in harness.extensions)
