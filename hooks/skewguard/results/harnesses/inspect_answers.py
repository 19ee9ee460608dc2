"""What an Inspect sample's transcript shows of its answer."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from skewguard.results.harnesses.reading import Fields, mapping, mappings

_AT_THE_LIMIT = ("max_tokens", "model_length")
_NO_ANSWER = ("reasoning", "data")  # among the kinds of content


class Answer(NamedTuple):
    models: tuple[str, ...] = ()  # that gave its turns
    is_cached: bool = False
    is_empty: bool = False
    needs_no_text: bool = False  # it is a provider's refusal, or the work of tools
    is_cut_off: bool = False


def answer_of(sample: Fields, asked: Any) -> Answer:
    """`asked` is the log's model. A solver that calls no model may set the output itself."""
    final = mapping(sample.get("output") or {}, "a sample's output")
    calls = _calls_that_answer(sample, asked, final)
    outputs = [call["output"] for call in calls] or [final] * bool(final.get("choices"))
    attachments = mapping(sample.get("attachments") or {}, "a sample's attachments")
    turns = [
        (_kind(choice, output, attachments), choice.get("stop_reason") in _AT_THE_LIMIT)
        for output in outputs
        for choice in mappings(output.get("choices"), "choices")
    ]
    kinds = {kind for kind, _ in turns}
    return Answer(
        models=tuple(dict.fromkeys(filter(None, map(_served_by, outputs)))),
        is_cached=any(call.get("cache") == "read" for call in calls),
        is_empty=bool(outputs) and kinds <= {None},
        needs_no_text="other" in kinds and turns[-1] != (None, True),
        is_cut_off=("text", True) in turns,
    )


def _served_by(output: Fields) -> str | None:
    """For a request that the provider rejects, Inspect fills in the name that it asked for."""
    stops = [choice.get("stop_reason") for choice in mappings(output.get("choices"), "choices")]
    is_rejected = not output.get("usage") and stops in (["content_filter"], ["model_length"])
    return None if is_rejected else str(output.get("model") or "")


def _calls_that_answer(sample: Fields, asked: Any, final: Fields) -> list[Fields]:
    """Those of the model under test, and of any other from which the output comes."""
    calls = list(_calls_before_scoring(sample))
    own = [call for call in calls if call.get("model") == asked]
    # The same model may also play the user, or compact the conversation.
    turns = [call for call in own if not call.get("role") and call.get("origin") in (None, "agent")]
    own = turns or own
    if final.get("choices") and all(
        call["output"].get("model") != final.get("model") for call in own
    ):
        own += [call for call in calls if call["output"].get("model") == final.get("model")]
    return own


def _calls_before_scoring(sample: Fields) -> Iterator[Fields]:
    for event in mappings(sample.get("events"), "events"):
        kind = event.get("event")
        if kind == "model":
            is_over = not (event.get("pending") or event.get("error"))
            if (
                is_over
                and event.get("origin") != "scorer"
                and isinstance(event.get("output"), dict)
            ):
                yield event
        elif (kind, event.get("type")) in (("span_begin", "scorers"), ("step", "scorer")):
            return


def _kind(choice: Fields, output: Fields, attachments: Fields) -> str | None:
    """`text`, `other` for an answer that needs none, or None."""
    message, stop = mapping(choice.get("message") or {}, "a message"), choice.get("stop_reason")
    if stop == "model_length" and not output.get("usage"):
        return None  # the prompt did not fit, and the text is the provider's error
    content = message.get("content")
    parts = [{"text": content}] if isinstance(content, str) else mappings(content, "content")
    if (
        stop == "content_filter"
        or message.get("tool_calls")
        or choice.get("prompt_logprobs")
        or any(part.get("refusal") for part in parts)
        or any(part.get("type", "text") not in ("text", *_NO_ANSWER) for part in parts)
    ):
        return "other"
    for text in (str(part.get("text") or "") for part in parts):
        if str(attachments.get(text.removeprefix("attachment://"), text)).strip():
            return "text"
    return None
