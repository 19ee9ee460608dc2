"""The texts of a recorded input, which may be a string or a list of chat messages."""

import re
from collections.abc import Iterator
from typing import Any


def texts(holder: str, value: Any) -> Iterator[tuple[str, str]]:
    """Each text, after what holds it. Messages of one role are one holder."""
    if isinstance(value, str):
        yield holder, value
    elif isinstance(value, list):
        for message in value:
            if isinstance(message, str):
                yield holder, message
            elif isinstance(message, dict):
                role = f"{holder}.{message.get('role')}"
                yield from ((role, text) for text in _content(message.get("content")))


def _content(content: Any) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    elif isinstance(content, list):
        for part in content:
            text = part.get("text") if isinstance(part, dict) else None
            # An Inspect summary has "(Image)" and the like in place of media.
            if isinstance(text, str) and not re.fullmatch(r"\(\w+\)", text):
                yield text
