import pytest

from skewguard.results import conditions
from skewguard.results.table import Sheet


@pytest.mark.parametrize(
    ("asked", "served", "is_same"),
    [
        ("openai/gpt-4o", "gpt-4o-2024-08-06", True),
        ("anthropic/Claude-X-latest", "claude-x-20250101", True),
        ("ollama/llama3", "llama3:latest", True),
        ("openai/gpt-4o", "gpt-4o-mini", False),
        ("openai/gpt-4o-2024-08-06", "gpt-4o", False),
        ("openai/gpt-4", "gpt-4.1", False),
        ("azure/prod", "gpt-4o-2024-08-06", True),
        ("azure/prod", "gpt-5", False),
        ("gpt-4", "gpt-4-0613", True),
        ("gemini-1.5-pro", "gemini-1.5-pro-002", True),
        ("claude-3-5-sonnet", "claude-3-5-sonnet@20240620", True),
        ("claude-sonnet-4-5", "claude-sonnet-4-5-20250929", True),
        ("gemini-2.5-pro-preview", "gemini-2.5-pro-preview-05-06", True),
        ("command-r", "command-r-08-2024", True),
        ("claude-sonnet-4", "claude-sonnet-4-5-20250929", False),
        ("claude-sonnet-4", "claude-sonnet-4-5", False),
        ("claude-opus", "claude-opus-4-1", False),
        ("llama", "llama-3-70", False),
        ("gpt-4-0613", "gpt-4-0613-1106-2", False),
    ],
)
def test_the_names_under_which_a_model_may_answer(asked, served, is_same):
    assert conditions.is_same_model(asked, served, {"azure/prod": "gpt-4o"}) is is_same


def test_secrets_and_what_cannot_change_an_answer_are_not_noted():
    run = Sheet("r")
    kept = {"model_path": "step-1", "max_tokens": 9, "temperature": 1.0, "model_id": "m"}
    left = ["api_key", "apiKey", "hf_token", "base_url", "max_connections", "maxRetries", "seed"]
    values = {"server": "https://example.org", "other": "sk-abc", "unset": None}
    conditions.note(run, "args", kept | dict.fromkeys(left, "x") | values)
    assert run.conditions == {f"args.{name}": value for name, value in kept.items()}
