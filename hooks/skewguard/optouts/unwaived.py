"""Has every way around the gate been put before its code owners?"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from skewguard.base.findings import Finding
from skewguard.base.wording import Fixes, shell_word
from skewguard.config import Config
from skewguard.optouts.steps import Step
from skewguard.optouts.waivers import Waiver

FLAG_RULE = "unwaived-flag"
CURES = {
    FLAG_RULE: "remove the flag",
    "undeclared-mode": "add --fail-on-skew",
    "gate-masked": "let the failure fail the job",
}
OWNER_PLACEHOLDER = "@your-org/safety-owners"


class OptOut(NamedTuple):
    rule: str
    line: int
    command: Step

    @property
    def text(self) -> str:
        return self.command.statement if self.rule == "gate-masked" else self.command.text


class Review(NamedTuple):
    waived: list[tuple[OptOut, Waiver]]
    expired: list[tuple[OptOut, Waiver]]
    unwaived: list[OptOut]
    unmatched: list[Waiver]


def opt_outs(commands: Sequence[Step]) -> Iterator[OptOut]:
    """`commands` are in the order of their files."""
    last_gate = {(c.path, c.job): at for at, c in enumerate(commands) if c.role == "gate"}
    gated_later = {(c.path, job) for c in commands if c.role == "gate" for job in c.needs}
    for position, command in enumerate(commands):
        if command.opt_out_line is not None:
            yield OptOut(FLAG_RULE, command.opt_out_line, command)
        elif command.role in ("gate", "scorer") and not command.declares_mode:
            yield OptOut("undeclared-mode", command.line, command)
        job = (command.path, command.job)
        gate_follows = last_gate.get(job, -1) > position or job in gated_later
        must_fail_job = command.role != "other" and not (command.role == "scorer" and gate_follows)
        if command.masked_by and must_fail_job:
            yield OptOut("gate-masked", command.line, command)


def review(commands: Sequence[Step], waivers: Sequence[Waiver], today: str) -> Review:
    """Pairs each opt-out with at most one waiver, and each waiver with at most one opt-out."""

    def is_expired(waiver: Waiver) -> bool:
        return waiver.expires is not None and waiver.expires < today

    unused: dict[tuple[str, str | None, str], list[Waiver]] = defaultdict(list)
    for waiver in sorted(waivers, key=lambda waiver: (is_expired(waiver), waiver.rule is None)):
        unused[waiver.path, waiver.job, waiver.command].append(waiver)
    result = Review([], [], [], [])
    for opt_out in opt_outs(commands):
        command = opt_out.command
        lists = (
            unused[command.path, command.job, text]
            for text in (opt_out.text, command.text, command.statement)
        )
        fitting = ((w, among) for among in lists for w in among if w.rule in (None, opt_out.rule))
        if match := next(fitting, None):
            waiver, among = match
            among.remove(waiver)
            (result.expired if is_expired(waiver) else result.waived).append((opt_out, waiver))
        else:
            result.unwaived.append(opt_out)
    result.unmatched.extend(waiver for among in unused.values() for waiver in among)
    return result


def waive_command(opt_out: OptOut, fixes: Fixes, *options: str) -> str:
    place = f"{opt_out.command.path}:{opt_out.line}"
    return fixes.command("waive", [place], "--reason", "why this is safe", *options)


def check(reviewed: Review, config: Config, owners: tuple[str, ...], fixes: Fixes) -> list[Finding]:
    """`owners` are those of the waivers file."""
    findings = [
        _finding(opt_out, owners, fixes)
        for opt_out in (*reviewed.unwaived, *(opt_out for opt_out, _ in reviewed.expired))
    ]
    stale = [
        (
            waiver,
            f"expired on {waiver.expires}",
            waive_command(opt_out, fixes, "--expires", "YYYY-MM-DD"),
        )
        for opt_out, waiver in reviewed.expired
    ]
    prune = fixes.command("waive", (), "--prune")
    stale += [(waiver, "matches nothing", prune) for waiver in reviewed.unmatched]
    for waiver, why, fix in stale:
        message = f"the waiver for `{waiver.command}` in {waiver.path} {why}"
        findings.append(Finding("stale-waiver", message, config.waivers_path, waiver.line, fix))
    return findings


def _finding(opt_out: OptOut, owners: tuple[str, ...], fixes: Fixes) -> Finding:
    command = opt_out.command
    what = f"`{opt_out.text}`" + (f" in job {command.job}" if command.job else "")
    if opt_out.rule == "gate-masked":
        detail = f"{what}: {command.masked_by}"
        message = f"a failure cannot fail the job: {detail}"
    else:
        detail = what
        is_flag = opt_out.rule == FLAG_RULE
        message = f"{what} {'opts out without a waiver' if is_flag else 'lacks --fail-on-skew'}"
    if owners:
        message += f"; a waiver goes to {' '.join(owners)}"
    fix = waive_command(opt_out, fixes)
    return Finding(
        opt_out.rule, message, command.path, opt_out.line, fix, detail=detail, owners=owners
    )


def unowned(
    paths: Sequence[str],
    codeowners_path: str,
    owners_of: Callable[[str], tuple[str, ...]],
    rule: str,
) -> list[Finding]:
    """A finding for each of `paths` whose change nobody has to review."""
    owner = " ".join(next(filter(None, map(owners_of, paths)), [OWNER_PLACEHOLDER]))
    findings = []
    for path in paths:
        if not owners_of(path):
            line = f"{codeowners_pattern(path)} {owner}"
            fix = f"printf '\\n%s\\n' {shell_word(line)} >> {shell_word(codeowners_path)}"
            message = f"{path} has no code owner; add to {codeowners_path}: {line}"
            findings.append(Finding(rule, message, path, 1, fix, detail="has no code owner"))
    return findings


def codeowners_pattern(path: str) -> str:
    return "/" + path.replace(" ", "\\ ")
