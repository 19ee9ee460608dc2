"""A top-up never replaces a file: where its name is taken, it gets one of its own beside it."""

import posixpath
from collections.abc import Sequence

from skewguard.base.patterns import Pattern, any_match


def beside(path: str, token: str, gated: Sequence[Pattern]) -> str:
    """A name that the gate will read, if there is one."""
    folder, name = posixpath.split(path)
    stem, extension = posixpath.splitext(name)
    first, dot, rest = name.partition(".")
    names = (f"{stem}-{token}{extension}", f"{first}-{token}{dot}{rest}", f"{token}-{name}")
    paths = [posixpath.join(folder, unique) for unique in names]
    return next((unique for unique in paths if any_match(gated, unique)), paths[0])
