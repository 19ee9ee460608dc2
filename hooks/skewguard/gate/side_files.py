"""Files in a harness's output folder that hold no results."""

import posixpath
import re
from collections.abc import Callable, Sequence

_INSPECT_LOG = re.compile(r"\.eval$|(^|/)\d{4}-\d\d-\d\dT\d\d[:-]\d\d[:-]\d\d[^/]*\.json$")
_BESIDE_INSPECT_LOGS = ("eval-set.json", "logs.json", "listing.json")


def without(paths: Sequence[str], exists: Callable[[str], bool]) -> list[str]:
    """A name alone is not enough, since `logs.json` may well be another harness's results."""
    log_folders = {posixpath.dirname(path) for path in paths if _INSPECT_LOG.search(path)}

    def is_inspects(folder: str) -> bool:
        return folder in log_folders or exists(posixpath.join(folder, ".eval-set-id"))

    def is_side_file(path: str) -> bool:
        folder, name = posixpath.split(path)
        return "/.buffer/" in f"/{path}" or (name in _BESIDE_INSPECT_LOGS and is_inspects(folder))

    return [path for path in paths if not is_side_file(path)]
