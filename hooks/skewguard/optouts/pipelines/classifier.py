"""Turns calls into steps: a scoring command, a check, an opt-out, or nothing of interest."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skewguard.config import Pipelines
from skewguard.optouts.pipelines.calls import Call, Outcome
from skewguard.optouts.pipelines.flags import Flags
from skewguard.optouts.pipelines.programs import PRINTERS, UNRELATED, Programs
from skewguard.optouts.pipelines.text import Word
from skewguard.optouts.steps import Role, Step

_SKIPS_HOOK = re.compile(r"(PREK_)?SKIP=.*\bskewguard\b", re.S)
_PLAIN_WORD = r"(?<!\S)[^\W\d]+[:,.]?(?!\S)"
_TAKE_PROSE = {"-m", "--message", "--body", "--title"}


class _Found(NamedTuple):
    step: Step
    runs: bool


class Classifier:
    def __init__(self, settings: Pipelines) -> None:
        self._flags = Flags(settings)
        self._programs = Programs(settings)

    def steps(self, calls: Iterable[Call], path: str) -> list[Step]:
        found = []
        for call in calls:
            if step := self._step(call, path):
                found.append(_Found(step, call.runs))
        return _where_used(found)

    def _step(self, call: Call, path: str) -> Step | None:
        role, arguments = self._programs.invocation(call.words)
        opt_out_line = self._opt_out_line(call, arguments)
        if any(_SKIPS_HOOK.match(word.text) for word in call.words):
            role = "skip"
        elif not call.runs:
            role, arguments = UNRELATED
        if role == "other" and opt_out_line is None:
            return None
        outcome = _outcome(call, role)
        return Step(
            path=path,
            line=call.line,
            job=_storable(call.scope.job),
            text=call.text,
            statement=outcome.statement,
            role=role,
            opt_out_line=opt_out_line,
            declares_mode=self._flags.declares_mode(arguments),
            masked_by=outcome.lost_by,
            argument_files=_argument_files(arguments),
            needs=tuple(map(str, call.scope.needs)),
        )

    def _opt_out_line(self, call: Call, scoring_arguments: Sequence[Word]) -> int | None:
        words = _words_passed_on(call)
        if not words:
            return None
        return self._flags.opt_out_line(words, scoring_arguments)


def _outcome(call: Call, role: Role) -> Outcome:
    """What becomes of the call's failure, in its job as well as in its script."""
    if role == "skip":
        return Outcome(call.text, "it skips a skewguard hook")
    if role == "other":
        return Outcome(call.text)
    in_script = call.outcome()
    return Outcome(in_script.statement, call.scope.masked_by or in_script.lost_by)


def _storable(job: str | None) -> str | None:
    """The cache cannot store a subclass of str."""
    if job is None:
        return None
    return str(job)


def _argument_files(arguments: Sequence[Word]) -> tuple[str, ...]:
    return tuple(word.text[1:] for word in arguments if re.match(r"@\S+$", word.text))


def _where_used(found: Sequence[_Found]) -> list[Step]:
    """A flag in a variable, or a step in a template, is reported only where it is put to use."""
    in_use = [step for step, runs in found if runs and not _is_template(step)]
    used_flags = {step.opt_out_line for step in in_use} - {None}
    used_steps = {(step.line, step.text) for step in in_use}

    def is_reported_elsewhere(step: Step, runs: bool) -> bool:
        if not runs and step.opt_out_line in used_flags:
            return True
        return _is_template(step) and (step.line, step.text) in used_steps

    return [step for step, runs in found if not is_reported_elsewhere(step, runs)]


def _is_template(step: Step) -> bool:
    return step.job is not None and step.job.startswith((".", "x-"))


def _words_passed_on(call: Call) -> Sequence[Word]:
    """The words that can reach a program: no printed sentence, no mere mention of a variable."""
    if not call.runs:
        return _written_here(call.words)
    if not _only_prints(call):
        return _without_messages(call.words)
    printed = _written_here(call.words[1:])
    if re.search(_PLAIN_WORD, " ".join(word.text for word in printed)):
        return ()
    return printed


def _written_here(words: Sequence[Word]) -> list[Word]:
    return [word for word in words if not word.borrowed]


def _only_prints(call: Call) -> bool:
    return bool(call.words) and call.words[0].text.lower() in PRINTERS and not call.captured


def _without_messages(words: Sequence[Word]) -> list[Word]:
    """Drops the sentence after `-m` and its kin."""
    kept = []
    previous = ""
    for word in words:
        if not (previous in _TAKE_PROSE and re.match(r"[^-].* ", word.text)):
            kept.append(word)
        previous = word.text
    return kept
