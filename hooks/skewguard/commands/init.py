"""Adopts a corpus as it is: writes the config, and a first manifest unless you have one.

It finds the records, the id and the severity where the data leave one reading, and otherwise says
which option to pass. It overwrites nothing.
"""

import os
import posixpath
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from skewguard.adoption import next_steps, survey
from skewguard.adoption.layout import Layout, lay_out
from skewguard.base import hashing
from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import is_outside, join, relative
from skewguard.base.report import Advice, Report, Section
from skewguard.base.wording import count, some
from skewguard.commands import Parser, filled
from skewguard.config import Shape, config_file, settings
from skewguard.config.context import Context
from skewguard.formats import yaml_text
from skewguard.lockstep import acceptance, manifest_file, manifest_text
from skewguard.lockstep.manifest import Manifest, is_blank
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.disk import write_file
from skewguard.routes import judging

_MANIFEST = "oracle/manifest.json"


def add_arguments(parser: Parser) -> None:
    parser.add_argument("corpus", nargs="*", metavar="CORPUS", help="files or folders")
    parser.add_argument(
        "--id",
        action="append",
        default=[],
        metavar="F",
        help="the id field; repeat it for an id of several",
    )
    parser.add_argument("--severity", metavar="F", help="the severity field, or none")
    parser.add_argument(
        "--records", metavar="F", help="the field that holds each file's scenarios, or ."
    )
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="F",
        help="a field to leave out of the hash",
    )
    oracle = parser.add_mutually_exclusive_group(required=True)
    oracle.add_argument(
        "--expected", type=filled, metavar="F", help="the field that holds each expectation"
    )
    oracle.add_argument(
        "--expect", type=filled, metavar="VALUE", help="one expectation for every scenario"
    )
    oracle.add_argument(
        "--manifest", type=filled, metavar="PATH", help="the manifest that your own builder writes"
    )


def execute(args: Namespace, context: Context) -> Report:
    repo, snapshot, folder = context.repo, context.worktree(), context.repo.prefix
    config_path = config_file.path_in(folder)
    manifest_path = repo.from_root(args.manifest) if args.manifest else join(folder, _MANIFEST)
    if os.path.lexists(repo.on_disk(config_path)):
        raise CannotCheck("exists already; to add a suite, edit it", config_path)
    if not args.manifest and os.path.lexists(repo.on_disk(manifest_path)):
        raise CannotCheck(
            f"exists already; to adopt it, pass --manifest {_MANIFEST}", manifest_path
        )
    named = [repo.from_root(path) for path in args.corpus]
    if outside := next(filter(is_outside, [*named, manifest_path]), None):
        raise CannotCheck("is outside the repository", outside)

    layout = lay_out(snapshot, folder, named, manifest_path)
    contents = dict(zip(layout.files, snapshot.read_all(layout.files), strict=True))
    shape = survey.survey(
        contents, survey.Asked(tuple(args.id), args.severity, args.records), layout.format
    )
    del contents
    shape = shape._replace(
        expected=args.expected,
        ignore=tuple(dict.fromkeys([*shape.ignore, *args.ignore])),
        id_hash=shape.id_hash and not args.manifest,  # the team's entries have the team's ids
    )
    name = (
        context.suite
        or posixpath.basename(join(folder, layout.paths[0]).partition("/*")[0]).partition(".")[0]
        or "default"
    )
    text = _config_text(name, layout, shape, relative(manifest_path, folder)).encode()
    config = config_file.read(settings.of(text, config_path), folder)
    state = SuiteState(snapshot, config, config.suites[0], context.cache)

    written = {} if args.manifest else {manifest_path: _first_manifest(state, args.expect)}
    findings = judging.skew(context, state)
    for path, data in {**written, config_path: text}.items():
        write_file(repo.on_disk(path), path, data)
    advice = [
        *judging.skew_advice(context, state, findings),
        *_about_timestamps(state),
        *next_steps.after_init(context, state),
    ]
    return Report(
        f"Wrote {' and '.join([config_path, *written])}.",
        findings=findings,
        sections=[Section("Found", list(_choices(state, layout)))],
        advice=advice,
        data={"suite": name, "scenarios": len(state.corpus.pins), "corpus": shape._asdict()},
        informs=True,
    )


def _first_manifest(state: SuiteState, expect: str | None) -> bytes:
    corpus, suite = state.corpus_hashed_with(hashing.BLAKE3), state.suite
    if corpus.expected is not None and all(map(is_blank, corpus.expected.values())):
        raise CannotCheck(f"--expected: no scenario has the field {suite.shape.expected!r}")
    empty = Manifest(suite.manifest, {"version": 1, "corpus_hash": None, "expectations": {}})
    first = acceptance.accept(
        corpus, empty, suite.shape, corpus.pins, corpus.files, expect
    ).manifest
    data = manifest_text.render(first)
    state.use_manifest(data)
    return data


def _config_text(name: str, layout: Layout, shape: Shape, manifest_path: str) -> str:
    corpus: dict[str, Any] = {"paths": layout.paths, "exclude": layout.exclude, **shape._asdict()}
    corpus |= {
        "id": shape.id[0] if len(shape.id) == 1 else list(shape.id),
        "ignore": list(shape.ignore),
    }
    lines = [
        "version: 1",
        "suites:",
        f"  {yaml_text.flow(name)}:",
        "    corpus:",
        *(
            f"      {key}: {yaml_text.flow(value)}"
            for key, value in corpus.items()
            if value or key == "severity"
        ),
        "    oracle:",
        f"      manifest: {yaml_text.flow(manifest_path)}",
        "    # gate:",
        "    #   results: [results/latest.json]",
        "    #   min_pass_rate: {overall: 0.9}",
    ]
    return "\n".join(lines) + "\n"


def _choices(state: SuiteState, layout: Layout) -> Iterator[tuple[str, str]]:
    shape = state.suite.shape
    files = f"{count(len(layout.files), 'file')} ({some(layout.paths)})"
    yield "corpus", f"{count(len(state.corpus.pins), 'scenario')} in {files}"
    if shape.records:
        yield "records", shape.records
    yield (
        "id",
        " + ".join(shape.id)
        + (", hashed so that its text stays out of logs" if shape.id_hash else ""),
    )
    yield "severity", shape.severity or "none"
    for title, names in (
        ("format", [shape.format or ""]),
        ("ignored", shape.ignore),
        ("left out", layout.left_out),
    ):
        if any(names):
            yield title, some(names)


def _about_timestamps(state: SuiteState) -> list[Advice]:
    fields = manifest_file.timestamps(state.manifest)
    why = f"{some(fields)} looks like a timestamp, so each rebuild would void all results."
    return (
        [Advice(f"{why} Add under `oracle:`", [f"ignore: {yaml_text.flow(fields)}"])]
        if fields
        else []
    )
