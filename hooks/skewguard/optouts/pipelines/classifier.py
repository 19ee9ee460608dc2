"""Says what a call is: a scoring command, a check, an opt-out, or nothing of interest."""

import re
from collections.abc import Iterable, Sequence

from skewguard.config import Pipelines
from skewguard.optouts.pipelines.prefilter import program_name
from skewguard.optouts.pipelines.source import Call, Word
from skewguard.optouts.steps import Role, Step

_OPT_OUT = "--no-fail-on-skew"
_FALSE = r"(?:false|0|no|off|f|n)"
_TRUE = r"(?:true|1|yes|on)"
_END = r"(?![\w-])"
_PRINTS = {"echo", "printf", "print", "write-host", "write-output", "write-warning", "write-error"}
_TAKE_PROSE = {"-m", "--message", "--body", "--title"}
# These take a program's name without running it.
_HANDLES_NAMES = {
    *_PRINTS,
    *(":", "[", "cat", "cd", "chmod", "cp", "git", "grep", "ls", "man", "mkdir", "mv", "rm"),
    *("shellcheck", "test", "touch", "type", "which"),
}


def _spellings(flag: str) -> str:
    """A regex for a flag with `-`, `_` or nothing between its words."""
    dashes = flag[: len(flag) - len(flag.lstrip("-"))]
    words = re.split("[-_]", flag[len(dashes) :])
    body = "[-_]?".join(re.sub(r"\\ |=", "[ =]", re.escape(word)) for word in words)
    return rf"(?<![a-z0-9]){dashes}{body}{_END}"


class Vocabulary:
    def __init__(self, pipelines: Pipelines) -> None:
        self._flags = [_OPT_OUT, *(flag.strip() for flag in pipelines.flags)]
        strict = _spellings("--fail-on-skew")
        opt_outs = [rf"{_spellings(flag)}(?!={_FALSE}{_END})" for flag in self._flags]
        self._opt_out = re.compile("|".join([*opt_outs, rf"{strict}[= ]{_FALSE}(?!\S)"]), re.I)
        self._strict = re.compile(rf"{strict}(?:={_TRUE}{_END}|(?!=))", re.I)
        scorers = map(str.split, pipelines.scoring_commands)
        self._programs: list[tuple[list[str], Role]] = [
            (["skewguard", "gate"], "gate"),
            (["skewguard", "check"], "check"),
            *(([program_name(first), *rest], "scorer") for first, *rest in scorers),
        ]

    def commands(self, calls: Iterable[Call], path: str) -> list[Step]:
        found = [(call, command) for call in calls if (command := self._command(call, path))]
        # A flag in a variable, or a command in a template, is reported where it is put to use.
        in_use = [command for call, command in found if call.runs and not _is_template(command)]
        used_flags = {command.opt_out_line for command in in_use} - {None}
        used_commands = {(command.line, command.text) for command in in_use}
        return [
            command
            for call, command in found
            if (call.runs or command.opt_out_line not in used_flags)
            and not (_is_template(command) and (command.line, command.text) in used_commands)
        ]

    def _command(self, call: Call, path: str) -> Step | None:
        texts = [word.text for word in call.words]
        role, arguments_start = self._role(texts)
        arguments = call.words[arguments_start:] if role in ("gate", "scorer") else ()
        meant = _meant(call)
        opt_out = self.opt_out_line(meant, arguments if meant else ())
        masked_by, statement = None, call.text
        if any(re.match(r"(PREK_)?SKIP=.*\bskewguard-", text, re.S) for text in texts):
            role, masked_by = "skip", "it skips a skewguard hook"
        elif not call.runs:
            role, arguments = "other", ()
        elif role != "other":
            statement, lost_by = call.fate() if call.fate else (call.text, None)
            masked_by = call.scope.masked_by or lost_by
        if role == "other" and opt_out is None:
            return None
        files = (word.text[1:] for word in arguments if re.match(r"@\S+$", word.text))
        job = call.scope.job
        return Step(
            path=path,
            line=call.line,
            job=None if job is None else str(job),
            text=call.text,
            statement=statement,
            role=role,
            opt_out_line=opt_out,
            declares_mode=self.declares_mode(arguments),
            masked_by=masked_by,
            argument_files=tuple(files),
            needs=tuple(map(str, call.scope.needs)),
        )

    def _role(self, texts: Sequence[str]) -> tuple[Role, int]:
        """The role of a call behind any launcher, and where its own arguments start."""
        if not texts or texts[0].lower() in _HANDLES_NAMES or {"--help", "-h"} & {*texts[-1:]}:
            return "other", 0
        for position, text in enumerate(texts):
            if text in ("install", "uninstall") and position < 4:
                break
            for (program, *subcommand), role in self._programs:
                is_program = program in text and program_name(text) == program
                if is_program and _leads_with(texts[position + 1 : position + 50], subcommand):
                    return role, position + 1
        return "other", 0

    def opt_out_line(self, words: Sequence[Word], scoring_arguments: Sequence[Word]) -> int | None:
        """The full flag counts among any words, and an abbreviation among a scorer's arguments."""
        if match := self._opt_out.search(" ".join(word.text for word in words)):
            offset = match.start()
            for word in words:
                if offset <= len(word.text):
                    return word.line + word.text.count("\n", 0, offset)
                offset -= len(word.text) + 1
        for word in scoring_arguments:
            typed = re.sub(f"={_TRUE}$", "", word.text.lower().replace("_", "-"))
            if (
                len(typed) > 2
                and typed[:2] == "--"
                and any(f.startswith(typed) for f in self._flags)
            ):
                return word.line
        return None

    def declares_mode(self, arguments: Sequence[Word]) -> bool:
        return any(self._strict.search(word.text) for word in arguments)


def _is_template(command: Step) -> bool:
    return (command.job or "").startswith((".", "x-"))


def _leads_with(texts: Sequence[str], subcommand: Sequence[str]) -> bool:
    """Whether the subcommand comes next, after any options that the program itself takes."""
    for position, text in enumerate(texts):
        if list(texts[position : position + len(subcommand)]) == subcommand:
            return True
        if not text.startswith(("-", "?")) and not (
            position and texts[position - 1].startswith("-")
        ):
            return False
    return not subcommand


def _meant(call: Call) -> Sequence[Word]:
    """The words that can reach a program: no printed sentence, no mere mention of a variable."""
    if not call.runs:
        return [word for word in call.words if not word.borrowed]
    if call.words and call.words[0].text.lower() in _PRINTS and not call.captured:
        printed = [word for word in call.words[1:] if not word.borrowed]
        is_sentence = re.search(r"(?<!\S)[^\W\d]+[:,.]?(?!\S)", " ".join(w.text for w in printed))
        return () if is_sentence else printed
    before = ["", *(word.text for word in call.words)]
    return [
        word
        for option, word in zip(before, call.words, strict=False)
        if not (option in _TAKE_PROSE and re.match(r"[^-].* ", word.text))
    ]
