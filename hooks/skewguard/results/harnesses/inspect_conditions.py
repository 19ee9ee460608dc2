"""The conditions that an Inspect log's header records."""

from collections import Counter
from typing import Any

from skewguard.base.dotted import get
from skewguard.config import Reading
from skewguard.results.conditions import MODEL, note
from skewguard.results.harnesses.reading import Fields, Ids, mappings
from skewguard.results.harnesses.settings import fields, note_given, note_settings
from skewguard.results.table import Run

_NO_MODEL = "none/none"  # the solver brings its own
# Of a model, these cannot change an answer. A fallback that did answer shows in its sample.
_IDLE = (
    *("logprobs", "top_logprobs", "fallback_models", "models", "fail_on_refusal"),
    *("reasoning_summary", "stream", "streaming", "background", "service_tier"),
    *("user", "safety_identifier", "project", "location", "gpu_memory_utilization"),
)


def note_header(run: Run, log: Fields, reading: Reading, ids: Ids) -> None:
    spec = log["eval"]
    run.task = str(spec.get("task") or "")
    run.is_stand_in = str(spec.get("model")).startswith("mockllm/")
    if spec.get("model") != _NO_MODEL:
        note(run, MODEL, spec.get("model"))
    if "model_args" in spec:
        note_given(run, "model_args", spec["model_args"], _IDLE)
    if "model_generate_config" in spec:  # the plan adds the task's own settings
        generate = {**fields(spec["model_generate_config"]), **fields(get(log, "plan.config"))}
        note_given(run, "generate", generate, _IDLE)
        _note_roles(run, fields(spec.get("model_roles")))
    steps = mappings(get(log, "plan.steps"), "plan's steps")
    note(run, "solver", " ".join(str(step.get("solver")) for step in steps) or None)
    note_settings(run, "solver_args", spec.get("solver_args"))
    _note_task_args(run, fields(spec.get("task_args")), ids)
    for kind in reading.allow_limits:  # a sample that any other limit stops is an error
        note(run, f"{kind}_limit", get(spec, f"config.{kind}_limit") or "none")
    _note_scorers(run, mappings(spec.get("scorers"), "scorers"))


def _note_task_args(run: Run, arguments: Fields, ids: Ids) -> None:
    """Less those that select samples. They include the defaults, so None is a value."""
    scenarios = {result.scenario for result in run.results}
    for name, value in arguments.items():
        parts = value if isinstance(value, list) else str(value).split(",")
        named = {ids.scenario(str(part)) for part in parts}
        if "ids" in name.lower().split("_") or named >= scenarios:
            continue
        note_settings(run, "task_args", {name: "none" if value is None else value})
        if isinstance(value, list | dict):
            note(run, "task_args", {name: "given"})


def _note_roles(run: Run, roles: Fields) -> None:
    # Where a role is not given, the model under test plays it.
    note(run, "scorer.roles", " ".join(sorted(roles)) or "none")
    for role, models in roles.items():
        _note_graders(run, role, models)


def _note_scorers(run: Run, scorers: list[Fields]) -> None:
    seen = Counter[str]()
    for scorer in scorers:
        kind = str(scorer.get("name"))
        name = f"{kind}{seen[kind] or ''}"  # as Inspect numbers them
        seen[kind] += 1
        if "options" in scorer:
            options = dict(fields(scorer["options"]))
            if graders := options.get("model"):
                _note_graders(run, name, graders)
                options["model"] = "given"
            note_given(run, f"scorer.{name}", options)


def _note_graders(run: Run, role: str, models: Any) -> None:
    """Each is a name, or a model with its settings."""
    for number, model in enumerate(models if isinstance(models, list) else [models]):
        name, own = f"grader.{role}{number or ''}", fields(model)
        note(run, name, own.get("model") if own else model)
        settings = {**fields(own.get("args") or own.get("model_args")), **fields(own.get("config"))}
        note_given(run, name, settings, _IDLE)
    if isinstance(models, list):
        note(run, f"scorer.{role}.graders", len(models))
