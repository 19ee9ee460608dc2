"""A suite as one snapshot has it."""

from collections.abc import Sequence
from functools import cached_property

from skewguard.base import dotted, hashing, progress
from skewguard.base.errors import CannotCheck
from skewguard.base.findings import Finding
from skewguard.base.patterns import any_match, exactly
from skewguard.config import Config, Suite
from skewguard.formats import Document
from skewguard.lockstep import corpus_files, manifest_file
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.manifest import Manifest
from skewguard.repo.cache import Cache
from skewguard.repo.changes import Change
from skewguard.repo.snapshot import Snapshot


class SuiteState:
    def __init__(self, snapshot: Snapshot, config: Config, suite: Suite, cache: Cache) -> None:
        self.snapshot = snapshot
        self.config = config
        self.suite = suite
        self._cache = cache
        self._corpora: dict[str, Corpus] = {}

    @cached_property
    def _manifest(self) -> tuple[Manifest, Document]:
        path = self.suite.manifest
        progress.doing(f"reading {path}")
        if not self.snapshot.has(path):
            raise CannotCheck(f"the manifest is not in {self.snapshot.name}", path)
        return manifest_file.read(self.snapshot.read(path), path)

    def use_manifest(self, data: bytes) -> None:
        """In place of the snapshot's."""
        self._manifest = manifest_file.read(data, self.suite.manifest)

    @property
    def manifest(self) -> Manifest:
        return self._manifest[0]

    @property
    def corpus(self) -> Corpus:
        return self.corpus_hashed_with(self.manifest.algorithm)

    def corpus_hashed_with(self, algorithm: str) -> Corpus:
        if algorithm not in self._corpora:
            loaded = corpus_files.load(
                self.snapshot, self.suite, self.config, self._cache, algorithm
            )
            self._corpora[algorithm] = loaded
        return self._corpora[algorithm]

    @cached_property
    def oracle_files(self) -> dict[str, str]:
        return corpus_files.file_pins(
            self.snapshot, self.suite.oracle_files, self.suite, self.config, self._cache
        )

    @cached_property
    def oracle_hash(self) -> str:
        fields = dotted.without(self.manifest.fields, self.suite.oracle_ignore)
        return hashing.oracle_hash(self.manifest.algorithm, fields, self.oracle_files)

    def with_lines(self, findings: Sequence[Finding]) -> list[Finding]:
        """Fills in the lines that take a second pass to find."""
        if not findings:
            return []
        homes = self.corpus.paths
        in_corpus = {
            f.path for f in findings if not f.line and f.path == homes.get(f.scenario or "")
        }
        located = corpus_files.located(self.snapshot, self.suite, sorted(filter(None, in_corpus)))
        lines = {id_: line for id_, _, line in located}

        def line_of(finding: Finding) -> int | None:
            if finding.path != self.suite.manifest:
                return lines.get(finding.scenario or "") if finding.path in in_corpus else None
            trail = ("expectations", finding.scenario) if finding.scenario else ("corpus_hash",)
            return self._manifest[1].line(trail)

        return [f if f.line else f._replace(line=line_of(f)) for f in findings]

    def is_touched_by(self, change: Change) -> bool:
        suite, config = self.suite, self.config
        whole = [exactly(suite.manifest), exactly(config.path), *suite.files, *suite.oracle_files]
        whole += self.snapshot.link_targets([*whole, *suite.paths])
        if any(p.may_reach(link) for link in change.links for p in (*whole, *suite.paths)):
            return True
        paths = [path for path in change.paths if not any_match(suite.exclude, path)]
        return any(any_match(whole, path) for path in change.paths) or any(
            corpus_files.scenarios_among(
                list(filter(pattern.matches, paths)), pattern, suite, config
            )
            for pattern in suite.paths
        )
