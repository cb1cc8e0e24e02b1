"""The server: on loopback alone, and only for its own page."""

import secrets
import signal
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import WSGIRequestHandler, make_server

from rummy_env._support.checks import whole
from rummy_training.play.page_data import render
from rummy_training.play.web.host import Host

_LOOPBACK, _PORT = "127.0.0.1", 8500
_POLICY = (
    "default-src 'none'; script-src 'nonce-{}'; style-src 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
)


def make_app(host: Host) -> Flask:
    app = Flask(__name__, static_folder=None)
    # Another name that resolves here would make another site's page our own origin.
    app.config.update(TRUSTED_HOSTS=[_LOOPBACK, "localhost"], MAX_CONTENT_LENGTH=1 << 16)
    app.json.sort_keys = False  # type: ignore[attr-defined]

    @app.get("/")
    def page() -> Response:
        nonce = secrets.token_urlsafe()
        headers = {"Content-Security-Policy": _POLICY.format(nonce), "Cache-Control": "no-store"}
        return Response(render("web/play.html", nonce=nonce), headers=headers)

    @app.post("/<action>")
    def ask(action: str) -> dict[str, Any]:
        if request.headers.get("Origin", own := request.host_url.rstrip("/")) != own:
            abort(403, "only the game's own page may ask")
        return host.answer(action, request.get_json())  # no other site may send JSON unasked

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> tuple[dict[str, Any], int]:
        return {"error": error.description}, error.code or 500

    return app


class _Quiet(WSGIRequestHandler):
    def log_request(self, *_: Any) -> None:
        pass


def serve(host: Host, port: int | None, browser: bool, begin: Callable[[], None] | None) -> None:
    """Until Ctrl-C. `begin` starts a game, once it is known that the port can be had."""
    port = whole("--port", _PORT if port is None else port, 0, 65535)
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise OSError(f"port {port} is not free ({error.strerror}); try --port 0") from None
    with listener, ExitStack() as stack:
        if begin:
            begin()
        server = make_server(
            _LOOPBACK, port, make_app(host), True, request_handler=_Quiet, fd=listener.fileno()
        )
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        if threading.current_thread() is threading.main_thread():
            usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, usual)
        with suppress(KeyboardInterrupt):
            print(f"The table is at {address}\nCtrl-C stops the server.", flush=True)
            if browser:  # a browser in the terminal returns only when it is closed
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            server.serve_forever()
