"""Resolves a manifest that git left with conflict markers, in memory."""

from skewguard import formats
from skewguard.base.errors import CannotCheck
from skewguard.base.report import Section
from skewguard.base.wording import brief
from skewguard.lockstep import manifest_file, manifest_text, merging
from skewguard.lockstep.manifest import Manifest
from skewguard.lockstep.merging import Fields
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.stored import conflict_stages

_BASE, _OURS, _THEIRS = 1, 2, 3


def resolve(state: SuiteState) -> list[Section]:
    """Gives `state` the merged manifest, and says what needs a decision. Empty if no conflict."""
    path, snapshot = state.suite.manifest, state.snapshot
    line = snapshot.has(path) and formats.conflict_line(snapshot.read(path))
    if not line:
        return []
    stages = conflict_stages(snapshot.repo, path)
    if _OURS not in stages or _THEIRS not in stages:
        problem = "has conflict markers, and git no longer has both sides; resolve it by hand"
        raise CannotCheck(problem, path, line)
    sides = {n: manifest_file.read(data, path).manifest.fields for n, data in stages.items()}
    ours, theirs = sides[_OURS], sides[_THEIRS]
    merged = merging.merge(sides.get(_BASE, {}), ours, theirs)
    state.use_manifest(manifest_text.render(Manifest(path, merged.fields)))

    entries = [
        (id_, f"ours {_says(ours, id_)}", f"theirs {_says(theirs, id_)}")
        for id_ in merged.contested
    ]
    fields = [[key] for key in merged.contested_fields]
    return [
        Section("Changed on both sides of the merge", entries, complete=True),
        Section("Fields that both sides changed, left as ours", fields),
    ]


def _says(side: Fields, id_: str) -> str:
    entry = side["expectations"].get(id_)
    if entry is None:
        return "dropped it"
    return f"expects {brief(entry.get('expected'))}"
