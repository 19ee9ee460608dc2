"""Finds the consumers that a program in Python or the like starts under `skewguard promote`."""

from collections.abc import Iterator

from skewguard.config import Config
from skewguard.optouts.pipelines import needles
from skewguard.optouts.pipelines.callees import FILE
from skewguard.optouts.pipelines.readers import reader_for
from skewguard.optouts.pipelines.tracked_files import TrackedFiles
from skewguard.optouts.steps import Step
from skewguard.repo.cache import Cache


def noted(
    steps: list[Step], tracked: TrackedFiles, config: Config, remembered: Cache
) -> list[Step]:
    """That such a program names a consumer is all that can be told, so it excuses no finding."""
    seen = {step.consumer for step in steps}
    missing = [consumer for consumer in config.pipelines.consumers if consumer not in seen]

    def with_drives(step: Step) -> Step:
        programs = sorted(path for path in set(_programs(step, tracked)) if not reader_for(path))
        drives = (
            consumer
            for consumer in missing
            if remembered.search(needles.for_consumer(consumer), tracked.snapshot, programs)
        )
        return step._replace(drives=tuple(drives))

    return [with_drives(step) if missing and step.role == "promote" else step for step in steps]


def _programs(promote: Step, tracked: TrackedFiles) -> Iterator[str]:
    """The one that runs `promote`, and those that it runs."""
    yield promote.path
    for runner, place, _ in promote.callees:
        if runner == FILE:
            as_module = place.replace(".", "/") + ".py"
            yield from tracked.find(place, promote.path) or tracked.find(as_module, promote.path)
