"""Writes the config for a corpus as it is, and a first manifest unless the team has one."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from skewguard.adoption import config_text, next_steps, severity_order, survey, timestamps
from skewguard.adoption.layout import Layout, lay_out
from skewguard.base import hashing
from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import is_outside, join, relative
from skewguard.base.report import Report, Section
from skewguard.base.wording import count, some
from skewguard.config import Shape, config_file, settings
from skewguard.config.context import Context
from skewguard.lockstep import acceptance, checking, manifest_text
from skewguard.lockstep.manifest import PINS, Manifest, is_blank
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.disk import write_file
from skewguard.repo.git import Repo
from skewguard.repo.snapshot import Snapshot

_MANIFEST = "oracle/manifest.json"


class Request(NamedTuple):
    corpus: Sequence[str]  # paths from the git root, as is `manifest`
    asked: survey.Asked
    ignore: Sequence[str]
    expected: str | None
    expect: str | None
    manifest: str | None
    declares_pins: bool


def adopt(context: Context, request: Request) -> Report:
    repo, snapshot, folder = context.repo, context.worktree(), context.repo.prefix
    config_path = config_file.path_in(folder)
    manifest_path = request.manifest or join(folder, _MANIFEST)
    _check_paths(repo, request, config_path, manifest_path)

    layout = lay_out(snapshot, folder, request.corpus, manifest_path)
    shape = _shape(snapshot, layout, request)
    name = context.suite or _suite_name(folder, layout)
    render = partial(config_text.render, name, layout, shape, relative(manifest_path, folder))
    config = config_file.read(settings.of(render(), config_path), folder, context.harnesses)
    state = SuiteState(snapshot, config, config.suites[0], context.cache)
    severities = _severities(state)
    state.suite = state.suite._replace(severities=tuple(severities))
    text = render(severities)

    files = {config_path: text}
    if not request.manifest:
        files[manifest_path] = _first_manifest(state, request)
    findings = checking.skew_findings(context, state)
    for path, data in reversed(files.items()):  # the config last, so that it never stands alone
        write_file(repo.on_disk(path), path, data)
    return Report(
        f"Wrote {' and '.join(files)}.",
        findings=findings,
        sections=[Section("Found", list(_choices(state, layout)))],
        advice=[
            *checking.skew_advice(context, state, findings),
            *timestamps.advice(state.manifest),
            *next_steps.after_init(context, state),
        ],
        data={"suite": name, "scenarios": len(state.corpus.pins), "corpus": shape._asdict()},
        informs=True,
    )


def _check_paths(repo: Repo, request: Request, config_path: str, manifest_path: str) -> None:
    if os.path.lexists(repo.on_disk(config_path)):
        raise CannotCheck("exists already; to add a suite, edit it", config_path)
    if not request.manifest and os.path.lexists(repo.on_disk(manifest_path)):
        problem = f"exists already; to adopt it, pass --manifest {_MANIFEST}"
        raise CannotCheck(problem, manifest_path)
    for path in (*request.corpus, manifest_path):
        if is_outside(path):
            raise CannotCheck("is outside the repository", path)


def _shape(snapshot: Snapshot, layout: Layout, request: Request) -> Shape:
    contents = dict(zip(layout.files, snapshot.read_all(layout.files), strict=True))
    shape = survey.survey(contents, request.asked, layout.format)
    return shape._replace(
        expected=request.expected,
        ignore=tuple(dict.fromkeys([*shape.ignore, *request.ignore])),
        id_hash=shape.id_hash and not request.manifest,  # the team's entries have the team's ids
    )


def _severities(state: SuiteState) -> list[str]:
    if not state.suite.shape.severity:
        return []
    return severity_order.of(state.corpus_hashed_with(hashing.BLAKE3).severities.values())


def _suite_name(folder: str, layout: Layout) -> str:
    first = join(folder, layout.paths[0]).partition("/*")[0]
    return posixpath.basename(first).partition(".")[0] or "default"


def _first_manifest(state: SuiteState, request: Request) -> bytes:
    corpus, suite = state.corpus_hashed_with(hashing.BLAKE3), state.suite
    if corpus.expected is not None and all(map(is_blank, corpus.expected.values())):
        raise CannotCheck(f"--expected: no scenario has the field {suite.shape.expected!r}")
    declared, expect = PINS if request.declares_pins else None, request.expect
    empty = Manifest(suite.manifest, {"version": 1, "corpus_hash": declared, "expectations": {}})
    accepted = acceptance.accept(corpus, empty, suite.shape, corpus.pins, corpus.files, expect)
    data = manifest_text.render(accepted.manifest)
    state.use_manifest(data)
    return data


def _choices(state: SuiteState, layout: Layout) -> Iterator[tuple[str, str]]:
    shape = state.suite.shape
    files = f"{count(len(layout.files), 'file')} ({some(layout.paths)})"
    yield "corpus", f"{count(len(state.corpus.pins), 'scenario')} in {files}"
    if shape.records:
        yield "records", shape.records
    id_ = " + ".join(shape.id)
    if shape.id_hash:
        id_ += ", hashed so that its text stays out of logs"
    yield "id", id_
    yield "severity", shape.severity or "none"
    if state.suite.severities:
        yield "worst first", ", ".join(state.suite.severities)
    if shape.format:
        yield "format", shape.format
    if shape.ignore:
        yield "ignored", some(shape.ignore)
    if layout.left_out:
        yield "left out", some(layout.left_out)
