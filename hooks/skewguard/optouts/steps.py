"""What the pipeline analyser finds."""

from typing import Literal, NamedTuple

Role = Literal["gate", "integrity", "check", "scorer", "skip", "other"]

DEFAULT_TASK = "(default)"  # the job that a task runner starts when it is given none


class Step(NamedTuple):
    """A command or value in a pipeline that scores, checks or opts out."""

    path: str
    line: int
    job: str | None
    text: str
    statement: str  # the text with its `|| true` and the like
    role: Role
    opt_out_line: int | None  # of its opt-out flag, which a variable may hold
    declares_mode: bool
    masked_by: str | None  # what keeps its failure from failing the job
    argument_files: tuple[str, ...]
    needs: tuple[str, ...]  # jobs that finish before its own
