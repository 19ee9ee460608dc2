"""Arguments, the one error boundary, and the exit status."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import pairwise
from typing import NoReturn

from skewguard import __version__, reports
from skewguard.base.errors import CannotCheck, suggestion
from skewguard.base.report import COULD_NOT_CHECK, FINE, Report
from skewguard.commands import COMMANDS
from skewguard.config.context import Context

_HELP = """\
usage: skewguard COMMAND [options]

Keeps a scenario corpus, its policy oracle and their results in lockstep, so that
no safety score exists unless the three belong together.

commands:
{commands}

To guard a repository:
  skewguard init corpus/ --expect refuse   write a config and a first manifest
  skewguard install                        or add the hook ids to pre-commit
  skewguard sync fs-003                    after you change that scenario

exit status: 0 fine, 1 findings, 2 could not check, 3 a safety threshold is missed
`skewguard COMMAND --help` has each command's options."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CannotCheck(f"{message} (see: {self.prog} --help)")


def run() -> NoReturn:
    """The console script."""
    # One short run builds millions of objects that form no cycles, and need not free them.
    gc.disable()
    status = main(sys.argv[1:])
    sys.stderr.flush()
    os._exit(status)


def main(argv: Sequence[str]) -> int:
    format = _format_asked_for(argv)
    try:
        report = _execute(argv)
    except SystemExit:  # argparse has printed the help
        sys.stdout.flush()
        return FINE
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        report = Report(status=COULD_NOT_CHECK, error=_explained(error))
    # Standard output belongs to the harness that `run` starts.
    is_aside = (report.error and not report.findings) or argv[:1] == ["run"]
    stream = sys.stderr if format == "text" and is_aside else sys.stdout
    try:
        text = reports.render(report, format, stream.isatty())
        stream.buffer.write(f"{text}\n".encode(errors="backslashreplace") if text else b"")
        stream.flush()
    except BrokenPipeError:
        pass
    except Exception as error:
        print(f"error: {_explained(error)}", file=sys.stderr)
        return COULD_NOT_CHECK
    return report.status


def _explained(error: Exception) -> CannotCheck:
    if isinstance(error, CannotCheck):
        return error
    if isinstance(error, OSError):
        return CannotCheck(error.strerror or str(error), error.filename and str(error.filename))
    if isinstance(error, MemoryError):
        return CannotCheck("ran out of memory")
    import traceback

    # The exception's own text may quote a scenario, so only its place is told.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{os.path.basename(frame.filename)}:{frame.lineno}"
    return CannotCheck(f"a bug in skewguard: {type(error).__name__} at {where}; please report it")


def _format_asked_for(argv: Sequence[str]) -> str:
    """Found before parsing, so that a usage error comes in that format too."""
    own = list(argv[: argv.index("--")] if "--" in argv else argv)
    words = [part for word in own for part in word.split("=", 1)]
    asked = [value for name, value in pairwise(words) if name == "--format"]
    return asked[-1] if asked and asked[-1] in reports.FORMATS else "text"


def _execute(argv: Sequence[str]) -> Report:
    name, *rest = argv or [""]
    if name in ("-h", "--help", "--version"):
        listed = "\n".join(f"  {name:9}{job}" for name, job in COMMANDS.items() if job)
        print(f"skewguard {__version__}" if name == "--version" else _HELP.format(commands=listed))
        raise SystemExit
    if name not in COMMANDS:
        problem = f"unknown command {name!r}" if name and name[0] != "-" else "name a command first"
        raise CannotCheck(f"{problem}{suggestion(name, COMMANDS)} (see: skewguard --help)")
    command = import_module(f"skewguard.commands.{name}")
    parser = _Parser(
        prog=f"skewguard {name}",
        description=command.__doc__,
        allow_abbrev=False,
        add_help=False,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    # In groups only: an argument on the parser itself builds a help formatter, which is slow.
    command.add_arguments(parser.add_argument_group("arguments"))
    common = parser.add_argument_group("common options")
    common.add_argument("-h", "--help", action="help", help="show this")
    common.add_argument("--format", choices=reports.FORMATS, default="text", help="default: text")
    common.add_argument("--suite", metavar="NAME", help="this suite only")
    common.add_argument("-C", dest="folder", metavar="DIR", help="as if started in DIR")
    common.add_argument("--no-cache", action="store_true", help="neither read nor write the cache")
    args = parser.parse_args(rest)
    with Context.opened(args) as context:
        report: Report = command.execute(args, context)
    return report
