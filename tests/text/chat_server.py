"""A stand-in for a chat server, on loopback."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789abcdef"


def legal_in(prompt):
    return re.search("Legal moves: (.*)", prompt)[1].split(", ")


def last_legal(prompt):
    return f"Let me see.\nMove: {legal_in(prompt)[-1]}"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        answer = self.server.answer(request["messages"][-1]["content"])
        if isinstance(answer, int):  # as real servers do, it repeats the key that it was given
            status, body = answer, {"error": {"message": f"no: {self.headers['Authorization']}"}}
        else:
            text, finish = answer if isinstance(answer, tuple) else (answer, "stop")
            message = {"role": "assistant", "content": text}
            usage = {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107}
            choice = {"index": 0, "message": message, "finish_reason": finish}
            body = {"id": "1", "object": "chat.completion", "created": 1, "model": request["model"]}
            status, body = 200, body | {"choices": [choice], "usage": usage}
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def serving(monkeypatch):
    """Its `answer` gives a reply, a reply and why it ended, or an HTTP status."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.answer = [], last_legal
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
