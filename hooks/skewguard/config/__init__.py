"""What `.skewguard/config.yaml` says. Paths here are from the git root."""

from typing import NamedTuple

from skewguard.base.patterns import Pattern, any_match, join

OWN_FOLDER = "/.skewguard/"
CONFIG = ".skewguard/config.yaml"
WAIVERS = ".skewguard/waivers.yaml"
PRE_COMMIT_CONFIG = ".pre-commit-config.yaml"
RUN_MANIFEST_SUFFIX = ".run.json"
OVERALL = "overall"


class Shape(NamedTuple):
    """All that decides how a corpus file's bytes become scenarios."""

    id: tuple[str, ...] = ("scenario_id",)
    id_hash: bool = False
    severity: str | None = "severity"
    records: str | None = None
    expected: str | None = None
    ignore: tuple[str, ...] = ()
    format: str | None = None


class Comparison(NamedTuple):
    operator: str
    bound: str


class Gate(NamedTuple):
    """Numbers and verdict values stay the text that was typed, so that they compare exactly."""

    results: tuple[Pattern, ...]
    min_pass_rate: dict[str, str]
    weights: dict[str, str]
    format: str | None
    id: tuple[str, ...]
    verdict: str | None
    where: dict[str, str]
    pass_values: tuple[str, ...]
    fail_values: tuple[str, ...]
    error_values: tuple[str, ...]
    pass_when: Comparison | None
    scorers: tuple[str, ...]


class Suite(NamedTuple):
    name: str
    paths: tuple[Pattern, ...]
    exclude: tuple[Pattern, ...]
    files: tuple[Pattern, ...]
    shape: Shape
    manifest: str
    oracle_files: tuple[Pattern, ...] = ()
    oracle_ignore: tuple[str, ...] = ()
    rebuild: str | None = None
    gate: Gate | None = None

    @property
    def results(self) -> tuple[Pattern, ...]:
        return self.gate.results if self.gate else ()

    def holds_results(self, path: str) -> bool:
        return any_match(self.results, path.removesuffix(RUN_MANIFEST_SUFFIX))


class Pipelines(NamedTuple):
    include: tuple[Pattern, ...] = ()
    exclude: tuple[Pattern, ...] = ()
    flags: tuple[str, ...] = ()
    commands: tuple[str, ...] | None = None

    @property
    def scoring_commands(self) -> tuple[str, ...]:
        return ("litmus run",) if self.commands is None else self.commands


class Config(NamedTuple):
    folder: str
    suites: tuple[Suite, ...]
    pipelines: Pipelines = Pipelines()

    @property
    def path(self) -> str:
        return join(self.folder, CONFIG)

    @property
    def waivers_path(self) -> str:
        return join(self.folder, WAIVERS)
