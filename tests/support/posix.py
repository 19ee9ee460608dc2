"""What Windows lacks. A test that needs it is collected there, and skipped."""

import sys
from types import SimpleNamespace

import pytest

__all__ = ["IS_WINDOWS", "posix_only", "pty", "resource"]

IS_WINDOWS = sys.platform == "win32"
BIN = "venv/Scripts" if IS_WINDOWS else "venv/bin"
posix_only = pytest.mark.skipif(IS_WINDOWS, reason="needs POSIX")

if IS_WINDOWS:
    pty = SimpleNamespace(openpty=lambda: pytest.skip("needs a pseudo-terminal"))
    resource = None
else:
    import pty
    import resource
