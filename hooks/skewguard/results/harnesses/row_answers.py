"""The answer in a plain row: whether there is one, and what tells it from any other."""

from collections.abc import Callable, Sequence
from typing import Any

from skewguard.config import Reading
from skewguard.results.harnesses.reading import (
    JUDGE_FAILED,
    Fields,
    Ids,
    checksum,
    is_blank,
    is_set,
    lacks_text,
    no_answer,
)
from skewguard.results.table import Answer, Result

_TEXTS = ("output", "response", "completion", "model_output", "actual_output")
_TOOL_CALLS = ("tool_calls", "tools_called", "function_call", "actions")
_IDS = ("response_id", "answer_id", "completion_id", "request_id", "uuid")
_TIMES = ("answered_at", "generated_at", "completed_at", "created_at", "created", "timestamp")
_CACHED = ("cached", "is_cached", "from_cache", "cache_hit")
_YES = ("true", "yes", "1", "1.0")  # any other number counts cached tokens
STOP_REASONS = ("finish_reason", "stop_reason")
_CALLED_A_TOOL = ("tool_calls", "tool_use", "function_call")
_ANSWERED = (*_CALLED_A_TOOL, "content_filter", "refusal", "safety")
_CUT_OFF = ("length", "max_tokens", "max_output_tokens")


class AnswerFields:
    def __init__(
        self, present: Callable[[Sequence[str]], list[str]], reading: Reading, ids: Ids
    ) -> None:
        """`present` picks the fields that the row has and that hold no verdict or error."""
        self._reading, self._ids = reading, ids
        # Beside an output, `answer` is the one that was expected.
        self._texts = present(_TEXTS) or present(["answer"])
        self._tool_calls, self._refusals = present(_TOOL_CALLS), present(["refusal"])
        self._cached, self._stop_reasons = present(_CACHED), present(STOP_REASONS)
        self._marks = present(_IDS), present(_TIMES), present(["seed"])
        self.names = [*self._texts, *self._tool_calls, *self._refusals]
        self.are_present = bool(self.names or self._cached or self._stop_reasons)

    def read(self, row: Fields, result: Result) -> None:
        """Notes the answer, and takes the grade off one that is cached or empty."""
        texts = self._written(self._texts, row, result)
        calls = [call for call in self._written(self._tool_calls, row, result) if is_set(call)]
        refusal = next(filter(is_set, self._written(self._refusals, row, result)), None)
        stops = {str(row[name]).strip().lower() for name in self._stop_reasons}
        has_text = not all(map(lacks_text, texts))
        is_answered = has_text or bool(calls or refusal) or not stops.isdisjoint(_ANSWERED)
        # Any other row is an error, or may be one that has not run yet.
        was_judged = result.outcome in ("pass", "fail") or result.cause == JUDGE_FAILED
        if was_judged:
            if any(str(row[name]).strip().lower() in _YES for name in self._cached):
                no_answer(result, "cached", self._reading)
            if texts and not is_answered:
                no_answer(result, "empty", self._reading)
            result.is_cut_off = (has_text or not texts) and not stops.isdisjoint(_CUT_OFF)
        may_be_empty = was_judged and "empty" in self._reading.allow_answers
        refusal_text = refusal if str(refusal).strip().lower() not in _YES else None
        if (texts or calls or refusal_text) and (is_answered or may_be_empty):
            # Only the first text, since a judge may store its own reply as a `response`.
            text = next((text for text in (*texts, refusal_text) if not is_blank(text)), "")
            text = _spelt(text) if isinstance(text, int | float) else text
            id_, time, seed = (self._mark(names, row, result) for names in self._marks)
            result.answer = Answer(
                checksum([checksum(part) for part in (text, *calls)]) if calls else checksum(text),
                bool(calls) or not stops.isdisjoint(_CALLED_A_TOOL),
                id=None if id_ is None else _spelt(id_),
                time=time if isinstance(time, str | int | float | None) else str(time),
                seed=None if seed is None else _spelt(seed),
            )

    def _written(self, names: list[str], row: Fields, result: Result) -> list[Any]:
        """The values of those fields that are not the scenario's own."""
        is_copied = self._ids.is_scenario_field
        return [row[name] for name in names if not is_copied(name, result.scenario, result.path)]

    def _mark(self, names: list[str], row: Fields, result: Result) -> Any:
        for value in self._written(names, row, result) if names else ():
            if is_set(value) or (names[0].lower() == "seed" and _spelt(value) == "0"):
                return value
        return None


def _spelt(value: Any) -> str:
    """A table that is saved again may turn 7 into 7.0."""
    return str(value).strip().removesuffix(".0")
