"""What a manifest vouches for in a corpus, and what it does not."""

from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.manifest import Manifest


def agrees(pin: str | None, actual: str | None, hash_matches: bool) -> bool:
    """Without a pin, only the declared hash can vouch for a scenario or a file."""
    if pin:
        return pin.lower() == actual
    return hash_matches


def changed_files(corpus: Corpus, manifest: Manifest) -> list[str]:
    # A manifest that pins files must pin them all, or a pasted hash would bless a new one.
    vouched = manifest.declares(corpus.hash) and "files" not in manifest.fields
    pins, actual = manifest.files, corpus.files
    paths = sorted({*pins, *actual})
    return [path for path in paths if not agrees(pins.get(path), actual.get(path), vouched)]


def lost_required(corpus: Corpus, manifest: Manifest) -> list[str]:
    entries = manifest.entries
    gone = entries.keys() - corpus.pins.keys()
    return sorted(id_ for id_ in gone if entries[id_].get("required"))


def lost(corpus: Corpus, manifest: Manifest) -> list[str]:
    """The entries whose scenario is missed. Where the pins are the hash, each pin needs one."""
    if not manifest.declares_pins:
        return lost_required(corpus, manifest)
    entries = manifest.entries
    gone = entries.keys() - corpus.pins.keys()
    return sorted(
        id_ for id_ in gone if entries[id_].get("required") or entries[id_].get("scenario_hash")
    )


def undecided(corpus: Corpus, manifest: Manifest) -> list[str]:
    """The scenarios that the manifest does not vouch for as they are now."""
    entries, hash_matches = manifest.entries, manifest.declares(corpus.hash)
    return [
        id_
        for id_, pin in corpus.pins.items()
        if id_ not in entries or not agrees(entries[id_].get("scenario_hash"), pin, hash_matches)
    ]
