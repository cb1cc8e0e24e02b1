"""The server: on loopback alone, and only for whoever has the address that it printed."""

import secrets
import signal
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from flask import Flask, Response, abort, redirect, request
from werkzeug.serving import WSGIRequestHandler, make_server

from rummy_env._support.checks import whole
from rummy_training.play.page import render
from rummy_training.play.web.host import Host

_LOOPBACK, _PORT = "127.0.0.1", 8500
_POLICY = (
    "default-src 'none'; script-src 'nonce-{}'; style-src 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
)


def make_app(host: Host, token: str, ticket: str = "") -> Flask:
    """Every path starts with `token`. The path `ticket` leads there, once."""
    app = Flask(__name__, static_folder=None)
    # Another name that resolves here would make another site's page our own origin.
    app.config.update(TRUSTED_HOSTS=[_LOOPBACK, "localhost"], MAX_CONTENT_LENGTH=1 << 16)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    tickets = [ticket] if ticket else []

    @app.before_request
    def admit() -> Any:
        given = request.path.split("/")[1].encode()
        if tickets and secrets.compare_digest(given, ticket.encode()):
            tickets.pop()
            return redirect(f"/{token}/")
        if not secrets.compare_digest(given, token.encode()):
            abort(403, "Open the address that `rummy play --web` printed when it last started.")
        return None

    @app.get(f"/{token}/")
    def page() -> Response:
        nonce = secrets.token_urlsafe()
        headers = {"Content-Security-Policy": _POLICY.format(nonce), "Cache-Control": "no-store"}
        return Response(render("web/play.html", nonce=nonce), headers=headers)

    @app.post(f"/{token}/<action>")
    def ask(action: str) -> dict[str, Any]:
        if request.headers.get("Origin", own := request.host_url.rstrip("/")) != own:
            abort(403, "only the game's own page may ask")
        return host.answer(action, request.get_json())  # no other site may send JSON unasked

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
        # New at each start: an open page goes on sending its token to whoever takes the port next.
        token = secrets.token_urlsafe(16)
        # Other users can read a browser's command line, so that gets an address that works once.
        ticket = secrets.token_urlsafe(16) if browser else ""
        app, fd = make_app(host, token, ticket), listener.fileno()
        server = make_server(_LOOPBACK, port, app, True, request_handler=_Quiet, fd=fd)
        site = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
        if threading.current_thread() is threading.main_thread():
            usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, usual)
        with suppress(KeyboardInterrupt):
            print(f"The table is at {site}/{token}/\nCtrl-C stops the server.", flush=True)
            if browser:  # a browser in the terminal returns only when it is closed
                address = f"{site}/{ticket}"
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            server.serve_forever()
