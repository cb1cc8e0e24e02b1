"""A stand-in for a chat server, on loopback."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789abcdef"


def legal_in(prompt):
    return re.search("Legal moves: (.*)", prompt)[1].split(", ")


def last_legal(prompt):
    return f"Let me see.\nMove: {legal_in(prompt)[-1]}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True  # connections are kept open

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.latest = self.path, self.headers, self.client_address
        answer = self.server.answer(request["messages"][-1]["content"])
        status, body = 200, answer
        if isinstance(answer, int):  # as real servers do, it repeats the key that it was given
            status, body = answer, {"error": {"message": f"no: {self.path} {self.headers}"}}
        elif isinstance(answer, str | list | tuple):
            text, finish = answer if isinstance(answer, tuple) else (answer, "stop")
            message = {"role": "assistant", "content": text}
            choice = {"index": 0, "message": message, "finish_reason": finish}
            body = {"id": "1", "object": "chat.completion", "created": 1, "choices": [choice]}
            body |= {"model": self.server.model or request["model"], "usage": self.server.usage}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        if answer is None:
            self.end_headers()
            with suppress(OSError):
                while not self.server.is_done.wait(0.01):
                    self.wfile.write(b"\n")
            self.close_connection = True
            return
        content = json.dumps(body).encode()
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def serving(monkeypatch):
    """Its `answer` gives a reply, a reply and why it ended, an HTTP status or a whole body.

    For None, it sends blank lines for ever.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.answer, server.model = [], last_legal, None
        server.usage = {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107}
        server.is_done = threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.is_done.set()
            server.shutdown()
