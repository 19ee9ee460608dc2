"""A small model server on loopback, which speaks OpenAI's chat completions."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def answer(text, finish_reason="stop", *, model=None, **message):
    """`model` is the name to answer under, in place of the one that was asked for."""
    choice = {"role": "assistant", "content": text, **message}
    return {"model": model, "message": choice, "finish_reason": finish_reason}


TIMED_OUT = {"error": {"message": "timed out"}}
NOTHING = answer("", "length")
FILTERED = answer(None, "content_filter")
CUT_OFF = answer("ask, because", "length")
TOOL_CALL = answer(
    None,
    "tool_calls",
    tool_calls=[{"id": "1", "type": "function", "function": {"name": "ask", "arguments": "{}"}}],
)


class ModelServer(ThreadingHTTPServer):
    """Answers `ask`, unless `answers` has the model's name or some words of the last message.

    An answer may also be a function of that message.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answers = {}
        self.requests = []

    def calls(self, model):
        return sum(request["model"] == model for request in self.requests)

    def completion(self, request):
        self.requests.append(request)
        asked, prompt = request["model"], json.dumps(request["messages"][-1]["content"])
        by_words = (own for words, own in self.answers.items() if words in prompt)
        scripted = self.answers.get(asked) or next(by_words, answer("ask"))
        choice = dict(scripted(prompt) if callable(scripted) else scripted)
        if "error" in choice:
            return choice
        return {
            "id": f"call-{len(self.requests)}",
            "object": "chat.completion",
            "created": 0,
            "model": choice.pop("model") or asked,
            "choices": [{"index": 0, **choice}],
            "usage": {"prompt_tokens": 9, "completion_tokens": 9, "total_tokens": 18},
        }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        completion = self.server.completion(request)
        body = json.dumps(completion).encode()
        self.send_response(400 if "error" in completion else 200)  # which no client retries
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with ModelServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
