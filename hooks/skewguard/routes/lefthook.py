"""lefthook, which regenerates git's hooks from its config.

skewguard is a script there. lefthook skips a `run:` command when it sees no changed file, as for a
commit that only deletes, or a push of another branch than the one checked out.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from skewguard.base.errors import CannotCheck
from skewguard.formats import json_file, toml_file, yaml_blocks, yaml_file
from skewguard.repo import hook_stage
from skewguard.repo.disk import write_file
from skewguard.repo.git import Repo
from skewguard.routes import hook_scripts
from skewguard.routes.hook_manager import HookManager

SCRIPT = "skewguard.sh"

_YAML = (".yml", ".yaml")
_EXTENSIONS = (*_YAML, ".json", ".jsonc", ".toml")
_NAMES = ("lefthook", ".lefthook", ".config/lefthook")
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.S)


class Lefthook(HookManager):
    name = "lefthook"

    def __init__(self, repo: Repo, configs: list[str]) -> None:
        super().__init__(repo)
        self.configs = configs  # the main one, then the local one that overrides it
        self.main = configs[0]

    def install(self, stage: str) -> list[str]:
        # lefthook runs Git LFS itself.
        hook_scripts.install_committed(self._script(stage), stage, with_lfs=False)
        text = None if self._entry(stage) else self._with_entry(stage)
        if text is not None:
            write_file(self.main, self.main, os.fsencode(text))
        return [self._script(stage), *([self.main] if self._entry(stage) else [])]

    def uninstall(self, stage: str) -> list[str]:
        before, changed = hook_scripts.script(self.main), []
        if self._entry(stage):
            keys = (stage, "scripts", SCRIPT)
            after = yaml_blocks.dropped(before, keys) if self.main.endswith(_YAML) else before
            if after == before or not _differ_by_entry_alone(before, after, stage, self.main):
                problem = f"remove {SCRIPT} from the scripts of each hook, then run this again"
                raise CannotCheck(problem, self.main)
            write_file(self.main, self.main, os.fsencode(after))
            changed.append(self.main)
        if hook_scripts.uninstall(self._script(stage)):
            changed.append(self._script(stage))
            with suppress(OSError):
                os.removedirs(os.path.dirname(self._script(stage)))
        return changed

    def runs_skewguard(self, stage: str) -> bool:
        return bool(self._entry(stage)) and f"hook {stage}" in hook_scripts.script(
            self._script(stage)
        )

    def is_called(self, stage: str) -> bool:
        hook = self.git_hook(stage)
        return os.access(hook, os.X_OK) and "call_lefthook" in hook_scripts.script(hook)

    def activation(self) -> str:
        return self.command("install")

    def edits(self, stage: str) -> list[str]:
        changes = list(self._hindrances(stage))
        entry = self._entry(stage)
        if not entry and self._with_entry(stage) is None:
            changes.append((self.main, f"add to {stage}: {self._snippet(stage)}"))
        elif entry and stage == hook_stage.PUSH and entry.get("use_stdin") is not True:
            # Without the refs, the push hook has nothing to judge.
            changes.append((self.main, f"give {SCRIPT} `use_stdin: true` under {stage}"))
        return [f"# in {os.path.relpath(path, self.repo.folder)}: {what}" for path, what in changes]

    def _hindrances(self, stage: str) -> Iterator[tuple[str, str]]:
        for path in self.configs:
            hook = _at(_load(path), stage)
            if hook.get("skip") is True:
                yield path, f"remove `skip: true` from {stage}"
            for key in ("skip", "only"):
                if _at(hook, "scripts", SCRIPT).get(key):
                    yield path, f"remove `{key}` from {SCRIPT} under {stage}"

    def _entry(self, stage: str) -> dict[str, Any]:
        entries = (_at(_load(path), stage, "scripts", SCRIPT) for path in self.configs)
        return {key: value for entry in entries for key, value in entry.items()}

    def _script(self, stage: str) -> str:
        folders = (_load(path).get("source_dir") for path in reversed(self.configs))
        folder = str(next(filter(None, folders), ".lefthook"))
        return os.path.normpath(os.path.join(self.repo.folder, folder, stage, SCRIPT))

    def _with_entry(self, stage: str) -> str | None:
        """The main config's new text, if it can be edited safely."""
        if not self.main.endswith(_YAML):
            return None
        before = hook_scripts.script(self.main)
        entry = [f"{SCRIPT}: {_as_yaml(stage)}"]
        after = yaml_blocks.added(before, (stage, "scripts"), entry, yaml_blocks.FIRST)
        return after if _differ_by_entry_alone(after, before, stage, self.main) else None

    def _snippet(self, stage: str) -> str:
        if self.main.endswith(_YAML):
            return f"scripts: {{{SCRIPT}: {_as_yaml(stage)}}}"
        settings = json.dumps(_settings(stage))
        if self.main.endswith(".toml"):
            return f'scripts."{SCRIPT}" = {settings.replace(":", " =")}'
        return f'"scripts": {{"{SCRIPT}": {settings}}}'


def find(repo: Repo) -> Lefthook | None:
    configs = []
    for kind in ("", "-local"):
        paths = (repo.on_disk(name + kind + end) for end in _EXTENSIONS for name in _NAMES)
        configs += list(filter(os.path.isfile, paths))[:1]
    return Lefthook(repo, configs) if configs else None


def _settings(stage: str) -> dict[str, Any]:
    return {"runner": "sh", **({"use_stdin": True} if stage == hook_stage.PUSH else {})}


def _as_yaml(stage: str) -> str:
    return json.dumps(_settings(stage)).replace('"', "")


def _load(path: str) -> dict[str, Any]:
    return _parse(hook_scripts.script(path), path)


def _parse(text: str, path: str) -> dict[str, Any]:
    if not re.search(r"(?m)^\s*[^\s#]", text):  # the config that lefthook starts with
        return {}
    if path.endswith(_YAML):
        return _at(yaml_file.read_one(os.fsencode(text), path).value)
    if path.endswith(".toml"):
        return _at(toml_file.read(os.fsencode(text), path).value)
    if path.endswith(".jsonc"):
        text = re.sub(r",(\s*[}\]])", r"\1", _STRING_OR_COMMENT.sub(r"\1", text))
    return _at(json_file.read(os.fsencode(text), path).value)


def _at(value: Any, *keys: str) -> dict[str, Any]:
    """The mapping there, or an empty one."""
    if not isinstance(value, dict):
        return {}
    return _at(value.get(keys[0]), *keys[1:]) if keys else value


def _differ_by_entry_alone(with_it: str, without: str, stage: str, path: str) -> bool:
    try:
        more, less = _parse(with_it, path), _parse(without, path)
    except CannotCheck:
        return False
    has_it = [SCRIPT in _at(config, stage, "scripts") for config in (more, less)]
    return has_it == [True, False] and _rest(more, stage) == _rest(less, stage)


def _rest(config: dict[str, Any], stage: str) -> dict[str, Any]:
    scripts = {**_at(config, stage, "scripts"), SCRIPT: None}
    return {**config, stage: {**_at(config, stage), "scripts": scripts}}
