"""The files of pipeline_examples.txt, by path. A line that must get a finding is marked."""

import re
from pathlib import Path

MARK = r" <- ([a-z-]+)"

_, *parts = re.split(
    r"(?m)^=== (.*)\n", (Path(__file__).parent / "pipeline_examples.txt").read_text()
)

EXAMPLES = dict(zip(parts[::2], parts[1::2], strict=True))
