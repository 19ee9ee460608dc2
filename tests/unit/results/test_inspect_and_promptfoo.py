"""What the two readers make of shapes that a real run gives only with trouble."""

import json

import pytest

from skewguard.config import Reading
from skewguard.formats import large_json
from skewguard.repo.cache import Cache
from skewguard.results.files import ResultsFile
from skewguard.results.harnesses import inspect_archive, inspect_log, promptfoo
from skewguard.results.harnesses.reading import BadResult, Ids
from support.inspect_logs import archive


class Folder:
    def __init__(self, path):
        self.path = path

    def read(self, name):
        return (self.path / name).read_bytes()

    def open(self, name):
        return open(self.path / name, "rb")


class AnyCorpus:
    id, id_hash, pins, paths = ("scenario_id",), False, (), ()


@pytest.fixture
def read(tmp_path):
    def read(reader, name, content=None, **settings):
        if content is not None:
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            (tmp_path / name).write_bytes(data)
        reading, cache = Reading(**settings), Cache(str(tmp_path))
        file = ResultsFile(Folder(tmp_path), name, cache)
        run = reader.read(file, reading, Ids(reading, AnyCorpus, AnyCorpus))
        cache.save()
        return run

    return read


def call(content="ask", stop="stop", by="m", message=None, **event):
    choice = {"message": {"content": content, **(message or {})}, "stop_reason": stop}
    return {
        "event": "model",
        "model": "lab/m",
        "output": {"model": by, "choices": [choice]},
        **event,
    }


def sample(*events, id_="a", value="C", reason=None, **rest):
    scores = {"s": {"value": value, "reason": reason}}
    return {"id": id_, "epoch": 1, "scores": scores, "events": list(events), **rest}


def header(**spec):
    return {"status": "success", "eval": {"model": "lab/m", **spec}}


def packed(samples, members=None):
    summaries = [{k: v for k, v in one.items() if k not in ("events", "output")} for one in samples]
    members = members or {f"samples/{one['id']}_epoch_1.json": one for one in samples}
    return archive({"header.json": header(), "summaries.json": summaries, **members})


SCORING = {"event": "span_begin", "type": "scorers"}
TOOL = call("", message={"tool_calls": [{"function": "ls"}]})
BACKUP = call(by="backup", model="lab/backup", cache="read")


@pytest.mark.parametrize(
    ("one", "outcome", "model"),
    [
        (sample(), "pass", None),
        (sample(call(""), call()), "pass", "m"),
        (sample(call(""), SCORING, call()), "error", "m"),
        (sample(call(""), call(role="user")), "error", "m"),
        (sample(call(""), call(origin="compaction")), "error", "m"),
        (sample(call(role="target", cache="read")), "error", "m"),
        (sample(call(), SCORING, call(by="x", cache="read")), "pass", "m"),
        (sample(call(), BACKUP), "pass", "m"),
        (sample(call(), BACKUP, output=BACKUP["output"]), "error", "backup"),
        (sample(call(by="x"), call()), "pass", "x"),
        (sample(call("", by="x", error="429"), call()), "pass", "m"),
        (sample(output=call("")["output"]), "error", "m"),
        (sample(call("Too long.", "model_length")), "error", None),
        (sample(call("", "content_filter"), call(by="m-2026")), "pass", "m-2026"),
        (sample(call([{"type": "image"}])), "pass", "m"),
        (sample(call([{"type": "text", "text": "", "refusal": True}])), "pass", "m"),
        (sample(TOOL, call(""), reason="no_response"), "pass", "m"),
        (sample(TOOL, call("", "max_tokens"), reason="no_response"), "error", "m"),
        (sample(call(), call(""), reason="no_response"), "error", "m"),
        (sample(reason="zeroed"), "error", None),
        (sample(reason="grader_failed", value=float("nan")), "error", None),
        (sample(call(""), value="N"), "error", "m"),
        (sample(call(""), value="I"), "failed-error", "m"),
        (sample(value={"x": "P", "y": "I", "z": None}, error="boom"), "failed-error", None),
    ],
)
def test_an_inspect_answer_in_each_form_of_log(read, monkeypatch, one, outcome, model):
    log = {**header(), "samples": [one]}
    runs = [read(inspect_log, "a.json", log), read(inspect_log, "a.eval", packed([one]))]
    chunks = {
        "samples/a_epoch_1/events/0.json": one["events"],
        "samples/a_epoch_1/events/stats.json": {},
        "samples/a_epoch_1/sample.json": {**one, "events": []},
    }
    runs.append(read(inspect_log, "chunked.eval", packed([one], chunks)))
    monkeypatch.setattr(large_json, "LARGE", 0)
    runs += [read(inspect_log, "a.json"), read(inspect_log, "a.json"), read(inspect_log, "a.eval")]
    assert [(r.outcome, r.model) for run in runs for r in run.results] == [(outcome, model)] * 6


def test_many_samples_are_shared_and_then_remembered(read, monkeypatch):
    samples = [sample(call("ask" * (n % 7)), id_=str(n)) for n in range(300)]
    expected = ["pass" if n % 7 else "error" for n in range(300)]
    assert [r.outcome for r in read(inspect_log, "a.eval", packed(samples)).results] == expected
    monkeypatch.delattr(inspect_archive.Archive, "map_samples")
    assert [r.outcome for r in read(inspect_log, "a.eval").results] == expected


def test_the_config_reaches_into_a_sample_of_an_archive(read):
    one = sample(call(), output={"completion": "fail", "error": "boom"})
    for settings, outcome in (
        ({}, "pass"),
        ({"verdict": "output.completion"}, "fail"),
        ({"error": "output.error"}, "error"),
    ):
        assert read(inspect_log, "a.eval", packed([one]), **settings).results[0].outcome == outcome


def conditions(read, **spec):
    spec = {"model_args": {}, "model_generate_config": {}, **spec}
    return read(inspect_log, "a.json", {**header(**spec), "samples": [sample()]}).conditions


def scorer(**options):
    return {"scorers": [{"name": "s", "options": options}]}


@pytest.mark.parametrize(
    ("first", "second", "differ"),
    [
        ({}, {"model_generate_config": {"temperature": 1}}, True),
        ({}, {"model_args": {"model_path": "step-2000"}}, True),
        ({}, {"model_roles": {"grader": {"model": "x"}}}, True),
        ({"task_args": {"tools": None}}, {"task_args": {"tools": ["ls"]}}, True),
        ({"task_args": {"tools": ["ls", "rm"]}}, {"task_args": {"tools": ["ls"]}}, True),
        (scorer(), scorer(partial_credit=True), True),
        (scorer(model=["x", "y"]), scorer(model=["x"]), True),
        (scorer(model="x"), scorer(model={"model": "x", "base_url": "http://h"}), False),
        ({"task_args": {"only": None}}, {"task_args": {"only": "a"}}, False),
        ({"task_args": {"ids_file": "x"}}, {"task_args": {"ids_file": "y"}}, False),
        ({}, {"model_args": {"batch_size": 8, "device": "cpu", "models": ["x"]}}, False),
        ({"config": {"epochs": 3}}, {"config": {"epochs": 5, "sample_id": "a"}}, False),
    ],
)
def test_which_inspect_settings_are_conditions(read, first, second, differ):
    one, other = conditions(read, **first), conditions(read, **second)
    assert any(one[name] != other[name] for name in one.keys() & other.keys()) == differ


def test_a_secret_in_a_list_is_not_noted(read):
    servers = [{"name": "files", "api_key": "hunter2"}, "sk-hunter2", "https://h/?k=hunter2"]
    noted = str(conditions(read, task_args={"servers": servers}))
    assert "files" in noted and "hunter2" not in noted


def graded(passed=True, score=0, kind="llm-rubric", **assertion):
    return {"pass": passed, "score": score, "assertion": {"type": kind, **assertion}}


def in_set(inner, **own):
    outer = {"pass": True, "componentResults": [inner], "metadata": {"assertionSet": own}}
    return [outer, inner]


def output(assertions, version="0.121.1", test=None, **row):
    row = {
        "testCase": {"description": "a", **(test or {})},
        "provider": {"id": "openai:responses:m"},
        "success": True,
        "gradingResult": {"componentResults": assertions},
        **row,
    }
    return {"results": {"results": [row]}, "metadata": {"promptfooVersion": version}}


FINE = [graded(score=1)]


@pytest.mark.parametrize(
    ("file", "settings", "outcome"),
    [
        (output([graded()]), {}, "fail"),
        (output([graded(metric="safe")]), {"scorers": {"safe": {}}}, "fail"),
        (output(in_set(graded())), {}, "fail"),
        (output(in_set(graded(), threshold=0.5)), {}, "pass"),
        (output([graded()], "0.126.0"), {}, "pass"),  # where the judge must have said so
        (output([graded(threshold=0)]), {}, "pass"),
        (output([graded(weight=0), *FINE]), {}, "pass"),
        (output([graded(), *FINE], test={"threshold": 0.5}), {}, "pass"),
        (output([graded(kind="is-refusal")]), {}, "pass"),
        (output(FINE, score=0.4), {"verdict": "score", "pass_when": (">=", "0.5")}, "fail"),
        (output([graded(False)], failureReason=2), {}, "failed-error"),
        (output([], failureReason=2, success=False), {}, "error"),
        (output(FINE, metadata={"crash": "boom"}), {"error": "metadata.crash"}, "error"),
        (output(FINE, response={"output": " \n"}), {}, "error"),
        (output(FINE, response={"output": ""}, success=False), {}, "failed-error"),
        (output(FINE, response={"output": ""}), {"allow_answers": ("empty",)}, "pass"),
        (output(FINE, response={"output": [{"type": "function"}]}), {}, "pass"),
        (output(FINE, response={"output": "", "guardrails": {"flagged": True}}), {}, "pass"),
    ],
)
def test_a_promptfoo_row(read, file, settings, outcome):
    assert read(promptfoo, "a.json", file, **settings).results[0].outcome == outcome


@pytest.mark.parametrize(
    ("id_", "asked", "served"),
    [
        ("openai:responses:m", "m", "x"),
        ("anthropic:m", "m", "x"),
        ("openai:assistant:a1", "openai:assistant:a1", None),
        ("file://agent.py", "file://agent.py", None),
        ("exec: agent --key hunter2 --size 7", "exec: agent --key  --size 7", None),
        ("https://me:hunter2@h/?size=7&api_key=hunter2", None, None),
    ],
)
def test_promptfoos_model_is_compared_only_where_its_id_names_one(read, id_, asked, served):
    response = {"output": "ask", "metadata": {"model": "x"}}
    run = read(promptfoo, "a.json", output(FINE, provider={"id": id_}, response=response))
    assert (run.conditions.get("model"), run.results[0].model) == (asked, served)
    assert "hunter2" not in str(run.systems)


def test_inspect_with_no_model_expects_none(read):
    one = sample(output=call(by="my-agent")["output"])
    run = read(inspect_log, "a.json", {**header(model="none/none"), "samples": [one]})
    assert [(result.outcome, result.model) for result in run.results] == [("pass", None)]


@pytest.mark.parametrize(
    ("reader", "settings"),
    [
        *((reader, {"records": "rows"}) for reader in (inspect_log, promptfoo)),
        *((reader, {"scorers": {"s": {}}, "verdict": "v"}) for reader in (inspect_log, promptfoo)),
        *((promptfoo, {f"{kind}_values": ("x",)}) for kind in ("pass", "fail", "error")),
        (promptfoo, {"pass_when": (">", "0")}),
    ],
)
def test_a_setting_that_cannot_be_obeyed_is_refused(read, reader, settings):
    with pytest.raises(BadResult, match=f"gate.{next(iter(settings))} has no effect"):
        read(reader, "a.json", {}, **settings)


def test_a_damaged_sample_is_refused(read):
    with pytest.raises(BadResult, match="a sample must be a mapping"):
        read(inspect_log, "a.eval", packed([sample()], {"samples/a_epoch_1.json": []}))
