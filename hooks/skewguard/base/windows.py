"""What Windows does in its own way. Other systems never import this."""

import os
import re
import sys
from collections.abc import Sequence

from skewguard.base.errors import CannotCheck
from skewguard.base.wording import brief

_BATCH = (".bat", ".cmd")
_PROGRAMS = (".com", ".exe", *_BATCH)
_READ_WRITE, _SHARE_DELETE, _OPEN_ALWAYS, _SHARING_VIOLATION = 0xC0000000, 4, 4, 32
_ESCAPE_CODES = 4  # ENABLE_VIRTUAL_TERMINAL_PROCESSING


def startable(command: Sequence[str], folder: str | None) -> Sequence[str] | str:
    """Windows itself finds only an .exe, and not from `folder`. npm installs `promptfoo.cmd`."""
    program = next(filter(os.path.isfile, _candidates(command[0], folder or "")), None)
    if program is None:
        return command
    found = [os.path.abspath(program), *command[1:]]
    return batch_line(found) if program.lower().endswith(_BATCH) else found


def _candidates(name: str, folder: str) -> list[str]:
    """Not `shutil.which`, which may give the shell script that npm puts beside the batch file."""
    places = [folder] if os.path.dirname(name) else [*os.get_exec_path(), folder]
    endings = [""] if name.lower().endswith(_PROGRAMS) else _PROGRAMS
    return [os.path.join(place, name + ending) for place in places for ending in endings]


def batch_line(command: Sequence[str]) -> str:
    """cmd.exe reads a batch file's arguments as code, unless they are quoted in its way."""
    for word in command:
        if re.search(r'["%\r\n]', word):
            problem = f'cmd.exe would act on the ", % or line end in the argument {brief(word)!r}'
            raise CannotCheck(f"{problem}; pass that in a file, or start an .exe", command[0])
    shell = os.environ.get("COMSPEC", "cmd.exe")
    return f'"{shell}" /d /v:off /s /c "{" ".join(map(_quoted, command))}"'


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w+:./\\-]+", word):
        return word
    # The program behind the batch file would take a last backslash to escape the quote.
    return '"' + re.sub(r"\\+$", r"\g<0>\g<0>", word) + '"'


if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes import wintypes

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = wintypes.HANDLE

    def open_alone(path: str) -> int | None:
        """None if it is open elsewhere. Unlike a lock on bytes, a child process inherits this."""
        access = wintypes.DWORD(_READ_WRITE)
        handle = _kernel.CreateFileW(path, access, _SHARE_DELETE, None, _OPEN_ALWAYS, 0, None)
        if handle != wintypes.HANDLE(-1).value:
            return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)
        code = ctypes.get_last_error()
        if code != _SHARING_VIOLATION:
            raise OSError(None, ctypes.FormatError(code), path, code)
        return None

    def enable_colour(descriptor: int) -> bool:
        """False for NUL, which passes for a terminal, and for a console that is too old."""
        handle, mode = wintypes.HANDLE(msvcrt.get_osfhandle(descriptor)), wintypes.DWORD()
        if not _kernel.GetConsoleMode(handle, ctypes.byref(mode)):
            return False
        return bool(_kernel.SetConsoleMode(handle, mode.value | _ESCAPE_CODES))
