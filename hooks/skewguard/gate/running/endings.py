"""Whether a harness finished, as far as its exit status tells."""

import re
from collections.abc import Sequence

from skewguard.gate.binding import Ending
from skewguard.gate.launching import Exit

KILLED = Ending(None, "`skewguard run` was killed")

_TIMED_OUT = 124  # the status of `timeout`
_PYTEST = r"\b(pytest|py\.test|deepeval test)\b"
_STOPS_EARLY = (
    r"\b(pytest|py\.test|deepeval|jest|vitest|mocha)\b.*\s"
    r"(-[qvsl]*x[qvsl]*|--(exitfirst|maxfail|bail|stepwise|sw))\b(?![= ]0)"
)


def of(exit_: Exit, command: Sequence[str]) -> Ending:
    status, line = exit_.status, " ".join(command)
    if exit_.was_killed:
        return Ending(status, "the harness was killed or interrupted")
    if status == _TIMED_OUT:
        return Ending(status, f"the harness timed out, with the status {status}")
    if status and re.search(_STOPS_EARLY, line):
        return Ending(status, "the harness was told to stop at a failure, and one came")
    if 2 <= status <= 4 and re.search(_PYTEST, line):
        return Ending(status, f"pytest broke off, with the status {status}")
    return Ending(status)
