"""The commits of a range, on GitPython, which is slow to import."""

from datetime import datetime, timezone
from typing import NamedTuple

import git

from skewguard.base.errors import CannotCheck
from skewguard.repo.git import Repo


class Revision(NamedTuple):
    id: str
    parents: list[str]
    date: str  # of the commit: ISO, in UTC
    subject: str


def _wrapper(repo: Repo) -> git.Git:
    # The command wrapper, because the object model cannot read SHA-256 or reftable repos.
    wrapper = git.Git(repo.folder)
    wrapper.update_environment(GIT_DIR=repo.git_dir, GIT_NO_REPLACE_OBJECTS="1")
    return wrapper


def revisions(repo: Repo, span: str) -> list[Revision]:
    """The commits of a range such as A..B, parents before children."""
    options = ("--topo-order", "--reverse", "--format=%P%x00%ct%x00%s", "--end-of-options")
    try:
        lines = _wrapper(repo).rev_list(*options, span, "--").split("\n")
    except git.GitCommandError:
        raise CannotCheck(
            f"{span!r} is no range of commits here (a shallow clone needs: git fetch --unshallow)"
        ) from None
    found = []
    for header, details in zip(lines[::2], lines[1::2], strict=False):
        parents, seconds, subject = details.split("\0", 2)
        date = datetime.fromtimestamp(int(seconds), timezone.utc).date().isoformat()
        found.append(Revision(header.removeprefix("commit "), parents.split(), date, subject))
    return found
