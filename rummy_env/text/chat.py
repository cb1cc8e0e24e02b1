"""A model behind any server that speaks OpenAI's chat protocol."""

import functools
import hashlib
import json
import os
import queue
import random
import re
import threading
import time
from collections.abc import Mapping
from itertools import takewhile
from typing import Any, NoReturn, Self
from urllib.parse import urlsplit

from rummy_env._support.checks import whole
from rummy_env.errors import AgentUnavailableError
from rummy_env.text.exchanges import Reply

_KEY, _URL = "OPENAI_API_KEY", "OPENAI_BASE_URL"
_OPENAI = "https://api.openai.com/v1"
_SECRET_NAME = re.compile(r"(?i)(?:(?<!cache_)key|_token|secret|headers|_query|authorization)$")
_SHORTEST_SECRET = 8  # local servers are given keys such as "none", which a reply may well contain
# The values of `finish_reason` that are known. Any other is an outage.
_FINISHED = "stop", "eos", "eos_token", "end_turn", "stop_sequence"
_CUT_OFF = "length", "model_length", "max_tokens"
_WORTH_RETRYING = 408, 409, 429  # of the statuses from 400 to 499
_FIRST_WAIT, _LONGEST_WAIT, _LONGEST_ASKED_WAIT = 0.5, 8, 60  # seconds


class ChatModel:
    """A function from a prompt to a `Reply`, for `TextAgent`.

    The key is read from OPENAI_API_KEY at each call, so no pickle or result holds it.

    Args:
        base_url: By default OPENAI_BASE_URL; without that, OpenAI's own server if there is a key.
        max_retries: How often to try again, with growing waits, after a rate limit or an outage.
        timeout: The seconds that one whole try may take.
        extra_headers, extra_query: As for the `openai` client. They are kept secret, so a model
            that has any cannot be pickled.
        extra_body, **request: Sent in the body of each call, such as `temperature=0`.
    """

    _secrets: Mapping[str, Mapping[str, Any]] = {}

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        *,
        max_retries: int = 8,
        timeout: float = 600,
        extra_headers: Mapping[str, str] | None = None,
        extra_query: Mapping[str, Any] | None = None,
        extra_body: Mapping[str, Any] | None = None,
        **request: Any,
    ) -> None:
        if not isinstance(model, str) or not model.strip():
            raise ValueError("name the model, as in llm:Qwen/Qwen3-8B")
        if not isinstance(timeout, int | float) or not 0 < timeout < threading.TIMEOUT_MAX:
            raise ValueError(f"timeout must be a number of seconds above 0, not {timeout!r}")
        if not all(isinstance(e or {}, Mapping) for e in (extra_headers, extra_query, extra_body)):
            raise TypeError("extra_headers, extra_query and extra_body must be dicts")
        self.name, self._model = f"llm:{model}", model
        self._request = {**request, **(extra_body or {})}
        _check_request(self._request)
        base_url = _checked_url(base_url, model)
        self._server = base_url, whole("max_retries", max_retries, 0, 1000), float(timeout)
        if extra_headers or extra_query:
            self._secrets = _Secrets(
                extra_headers=extra_headers or {}, extra_query=extra_query or {}
            )
        # Servers give one name, such as "default", to different weights.
        server = _digest(base_url.rstrip("/"))
        if extra_body:  # a key could lie anywhere within it
            request["extra_body"] = _digest(json.dumps(extra_body, sort_keys=True))
        self.identity = f"{self.name} at server {server}, {dict(sorted(request.items()))}"
        _client(base_url, "", os.getpid())  # says at once if the extra is missing

    def __call__(self, prompt: str) -> Reply:
        if not isinstance(prompt, str):
            raise TypeError(f"{self.name} answers text: to make it an agent, give it to TextAgent")
        url, max_retries, _ = self._server
        for retries in range(max_retries + 1):
            status, headers, body = self._try(prompt)
            if status == 200:
                reply, status = _read(body)
                if reply is not None:
                    text, model = (
                        self._hide(t, _SHORTEST_SECRET) for t in (reply.text, reply.model)
                    )
                    return reply._replace(text=text, model=model)
            if retries == max_retries or (status // 100 == 4 and status not in _WORTH_RETRYING):
                break
            time.sleep(_wait(headers, retries))
        problem = f"it sent {status}: {body}" if headers else body
        raise AgentUnavailableError(
            f"{self.name} got no answer from {urlsplit(url).netloc}: {self._hide(problem)[:500]}"
        )

    def _try(self, prompt: str) -> tuple[int, Mapping[str, str], str]:
        """One response's status, headers and body; or 0, no headers and why there was none.

        The client's timeout is for each read, so a thread reads while this one watches the clock.
        """
        url, _, timeout = self._server
        chat = _client(url, os.environ.get(_KEY, "").strip(), os.getpid()).chat.completions
        is_late = threading.Event()
        results: queue.SimpleQueue[tuple[int, Mapping[str, str], str]] = queue.SimpleQueue()

        def fetch() -> None:
            try:
                with chat.with_streaming_response.create(
                    model=self._model,
                    messages=[{"role": "user", "content": prompt}],
                    extra_body=self._request,
                    timeout=timeout,
                    **self._secrets,
                ) as response:
                    parts = takewhile(lambda _: not is_late.is_set(), response.iter_text())
                    results.put((200, response.headers, "".join(parts)))
            except Exception as error:  # it holds the key, so only its text goes on
                if (refusal := getattr(error, "response", None)) is not None:
                    results.put((refusal.status_code, refusal.headers, str(error)))
                else:
                    results.put((0, {}, f"{type(error).__name__}: {error}"))

        threading.Thread(target=fetch, daemon=True).start()
        try:
            return results.get(timeout=timeout)
        except queue.Empty:
            is_late.set()
            return 0, {}, f"it timed out after {timeout:g} s"

    def _hide(self, text: str, shortest: int = 4) -> str:
        """The text without the key, or any word of an extra header or query."""
        values = [value for each in self._secrets.values() for value in each.values()]
        words = " ".join(map(str, [os.environ.get(_KEY, ""), *values])).split()
        for word in sorted(words, key=len, reverse=True):
            text = text.replace(word, "[key]") if len(word) >= shortest else text
        return text


class _Secrets(dict[str, Mapping[str, Any]]):
    def __repr__(self) -> str:
        return "[key]"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("a pickle would hold the extra headers or query: use threads, not workers")


def _check_request(request: Mapping[str, Any]) -> None:
    for name, value in request.items():
        if _SECRET_NAME.search(name):
            raise ValueError(
                f"{name} would be shown in results; put the key in {_KEY}, or in extra_headers"
            )
        if name in ("model", "messages") or (name == "stream" and value):
            raise ValueError(
                f"{name} cannot be set: each call awaits this model's reply to a prompt"
            )
    json.dumps(request)  # raises now what every call would


def _checked_url(base_url: str | None, model: str) -> str:
    base_url = base_url or os.environ.get(_URL) or (os.environ.get(_KEY) and _OPENAI)
    if not base_url:
        raise ValueError(
            f"say where {model} is served, as in {_URL}=http://127.0.0.1:8000/v1, "
            f"or set {_KEY} for OpenAI's own server"
        )
    url = urlsplit(base_url.strip())
    if url.scheme not in ("http", "https") or not url.hostname or "@" in url.netloc or url.query:
        raise ValueError(
            f"{_URL} must be like http://127.0.0.1:8000/v1, with any key in {_KEY} instead"
        )
    return base_url.strip()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _read(body: str) -> tuple[Reply | None, int]:
    """Any reply in a response, and the true status: some servers send an error as a 200."""
    try:
        answer = json.loads(body)
        choice = (answer.get("choices") or [{}])[0]
        if error := answer.get("error") or choice.get("error"):
            return None, int(error["code"])
        ending = str(choice["finish_reason"]).lower()
        if ending not in _FINISHED + _CUT_OFF:
            return None, 200
        text = choice["message"].get("content") or ""
        if not isinstance(text, str):  # in parts, some of them thoughts
            text = "".join(part["text"] for part in text if part["type"] == "text")
        tokens = _tokens(answer.get("usage") or {})
        return Reply(text, *tokens, ending in _CUT_OFF, str(answer.get("model") or "")), 200
    except (ValueError, TypeError, LookupError, AttributeError):  # not the protocol
        return None, 200


def _tokens(usage: Mapping[str, Any]) -> tuple[int, int]:
    """Those of the prompt and of the reply. Some servers count thinking apart from the reply."""
    counts = {**usage, **(usage.get("completion_tokens_details") or {})}
    kinds = "prompt", "completion", "total", "reasoning"
    prompt, reply, total, thinking = (int(counts.get(f"{kind}_tokens") or 0) for kind in kinds)
    return prompt, max(reply + thinking if thinking > reply else reply, total - prompt)


def _wait(headers: Mapping[str, str], retries: int) -> float:
    """The seconds that the server asks for, or else exponential backoff with jitter."""
    for name, unit in ("retry-after-ms", 0.001), ("retry-after", 1):
        if re.fullmatch(r"[0-9]+(\.[0-9]*)?", asked := headers.get(name, "")):
            return min(float(asked) * unit, _LONGEST_ASKED_WAIT)
    return min(_FIRST_WAIT * 2.0**retries, _LONGEST_WAIT) * random.Random().uniform(0.75, 1)


@functools.lru_cache(maxsize=8)
def _client(base_url: str, key: str, process: int) -> Any:
    """Each process has its own, since a fork would share its parent's connections."""
    try:
        import openai
    except ImportError:
        raise ImportError("this needs the extra [llm]: pip install openai") from None
    return openai.OpenAI(base_url=base_url, api_key=key or "none", max_retries=0)
