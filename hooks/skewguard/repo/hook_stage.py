"""Which hook is running, as git and the pre-commit framework tell it."""

import os
from typing import NamedTuple

COMMIT, MERGE, PUSH, SERVER = "pre-commit", "pre-merge-commit", "pre-push", "pre-receive"
ON_CLIENT = (COMMIT, MERGE, PUSH)
READING_REFS = (PUSH, SERVER)  # git names the pushed refs on their standard input


class Push(NamedTuple):
    tip: str
    base: str | None  # what the other side has already


def is_committing() -> bool:
    return bool(os.environ.get("GIT_INDEX_FILE"))


def users_folder() -> str:
    """Hooks start at the git root, and their advice is pasted where the user ran git."""
    return os.environ.get("GIT_PREFIX", "").removesuffix("/")


def push() -> Push | None:
    if not os.environ.get("PRE_COMMIT_REMOTE_NAME"):
        return None
    # For a push that holds the root commit, the framework names only the branch.
    tip = range_end() or os.environ.get("PRE_COMMIT_LOCAL_BRANCH") or "HEAD"
    return Push(tip, os.environ.get("PRE_COMMIT_FROM_REF") or None)


def range_end() -> str | None:
    """B in `pre-commit run --from-ref A --to-ref B`, which is not checked out."""
    return os.environ.get("PRE_COMMIT_TO_REF") or None


def is_any_hook() -> bool:
    """Also under `pre-commit run`, where git names no index."""
    return is_committing() or bool(os.environ.get("PRE_COMMIT"))
