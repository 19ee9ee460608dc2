"""Python that is parsed and never run."""

import ast
import warnings


def parse(text: str) -> ast.Module | None:
    """None if it is no Python that this interpreter knows."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    except (SyntaxError, ValueError, MemoryError):
        return None
