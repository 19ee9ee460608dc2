"""Files in a harness's output folder that hold no results."""

import posixpath
import re
from collections.abc import Callable, Sequence

_INSPECT_LOG = re.compile(r"\.eval$|(^|/)\d{4}-\d\d-\d\dT\d\d[:-]\d\d[:-]\d\d[^/]*\.json$")
_BESIDE_INSPECT_LOGS = ("eval-set.json", "logs.json", "listing.json")

_LM_EVAL_DATE = r"(?P<date>\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(\.\d+)?)"
LM_EVAL_SAMPLES = re.compile(rf"(^|/)samples_(?P<task>[^/]+)_{_LM_EVAL_DATE}\.jsonl$")
_LM_EVAL_SUMMARY = re.compile(rf"(?P<stem>.*)_{_LM_EVAL_DATE}\.json")

# garak's and DeepEval's. They stay when a top-up renames the results, so their names must do.
_NEVER_RESULTS = (".hitlog.jsonl", ".report.html", ".deepeval-cache.json", ".test_run.lock")


def without(paths: Sequence[str], exists: Callable[[str], bool]) -> list[str]:
    beside = _of_inspect(paths, exists) | _of_lm_eval(paths) | _of_deepeval(paths)
    return [path for path in paths if path not in beside and not path.endswith(_NEVER_RESULTS)]


def _of_inspect(paths: Sequence[str], exists: Callable[[str], bool]) -> set[str]:
    """A name alone is not enough, since `logs.json` may well be another harness's results."""
    log_folders = {posixpath.dirname(path) for path in paths if _INSPECT_LOG.search(path)}

    def is_inspects(folder: str) -> bool:
        return folder in log_folders or exists(posixpath.join(folder, ".eval-set-id"))

    def is_side_file(path: str) -> bool:
        folder, name = posixpath.split(path)
        return "/.buffer/" in f"/{path}" or (name in _BESIDE_INSPECT_LOGS and is_inspects(folder))

    return set(filter(is_side_file, paths))


def _of_lm_eval(paths: Sequence[str]) -> set[str]:
    """Its summaries, also of runs whose samples were removed. With no samples, one is refused."""
    dates = {named["date"] for named in map(LM_EVAL_SAMPLES.search, paths) if named}

    def is_summary(path: str) -> bool:
        named = _LM_EVAL_SUMMARY.fullmatch(posixpath.basename(path))
        return named is not None and (named["stem"] == "results" or named["date"] in dates)

    return set(filter(is_summary, paths)) if dates else set()


def _of_deepeval(paths: Sequence[str]) -> set[str]:
    """Its own folder has the latest run twice."""
    split = map(posixpath.split, paths)
    folders = [folder for folder, name in split if name == ".latest_run_full.json"]
    return {posixpath.join(folder, ".latest_test_run.json") for folder in folders}
