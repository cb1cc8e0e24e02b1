"""A model behind any server that speaks OpenAI's chat protocol."""

import functools
import hashlib
import os
from typing import Any
from urllib.parse import urlsplit

from rummy_env._support.checks import whole
from rummy_env.errors import AgentUnavailableError
from rummy_env.text.exchanges import Reply

_KEY, _URL = "OPENAI_API_KEY", "OPENAI_BASE_URL"
_OPENAI = "https://api.openai.com/v1"
_FAILURES = "abort", "error"  # with which a server ends a reply that it could not finish
_SHORTEST_SECRET = 8  # local servers are given keys such as "none", which a reply may well contain


class ChatModel:
    """A function from a prompt to a `Reply`, for `TextAgent`.

    The key is read from OPENAI_API_KEY at each call, so no pickle or result holds it.

    Args:
        base_url: By default OPENAI_BASE_URL; without that, OpenAI's own server if there is a key.
        max_retries: How often to try again, with growing waits, after a rate limit or an outage.
        timeout: The seconds that one try may take.
        **request: Sent with each call, such as `temperature=0` or `max_tokens=200`.
    """

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        *,
        max_retries: int = 8,
        timeout: float = 600,
        **request: Any,
    ) -> None:
        if not isinstance(model, str) or not model.strip():
            raise ValueError("name the model, as in llm:Qwen/Qwen3-8B")
        if secret := [name for name in request if name.lower().endswith(("key", "_token"))]:
            raise ValueError(f"{secret[0]} would be shown in results; put the key in {_KEY}")
        base_url = base_url or os.environ.get(_URL) or (os.environ.get(_KEY) and _OPENAI)
        if not base_url:
            raise ValueError(
                f"say where {model} is served, as in {_URL}=http://127.0.0.1:8000/v1, "
                f"or set {_KEY} for OpenAI's own server"
            )
        url = urlsplit(base_url := base_url.strip())
        if url.scheme not in ("http", "https") or not url.hostname or url.username or url.query:
            raise ValueError(
                f"{_URL} must be like http://127.0.0.1:8000/v1, with any key in {_KEY} instead"
            )
        self.name, self._model, self._request = f"llm:{model}", model, request
        self._server = base_url, whole("max_retries", max_retries, 0, 1000), float(timeout)
        # Servers give one name, such as "default", to different weights.
        server = hashlib.sha256(base_url.rstrip("/").encode()).hexdigest()[:8]
        self.identity = f"{self.name} at server {server}, {dict(sorted(request.items()))}"
        _client(*self._server, "")

    def __call__(self, prompt: str) -> Reply:
        key = os.environ.get(_KEY, "").strip()

        def without_key(text: str) -> str:
            return text.replace(key, "[key]") if len(key) >= _SHORTEST_SECRET else text

        try:
            answer = _client(*self._server, key).chat.completions.create(
                model=self._model,
                messages=[{"role": "user", "content": prompt}],
                extra_body=self._request,
            )
            if answer.choices and answer.choices[0].finish_reason not in _FAILURES:
                reply = _reply_in(answer)
                return reply._replace(text=without_key(reply.text))
            problem = f"it sent {answer.to_json(indent=None, warnings=False)}"
        except Exception as error:
            problem = f"{type(error).__name__}: {error}"
        # Raised out here, since the first error and its request hold the key.
        server, problem = urlsplit(self._server[0]).netloc, without_key(problem)[:500]
        raise AgentUnavailableError(f"{self.name} got no answer from {server}: {problem}")


def _reply_in(answer: Any) -> Reply:
    choice, usage = answer.choices[0], answer.usage
    tokens = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else (0, 0)
    text = choice.message.content or ""
    if isinstance(text, list):  # in parts, some of them thoughts
        text = "\n".join(part["text"] for part in text if part["type"] == "text")
    return Reply(text, *tokens, cut_off=choice.finish_reason == "length")


@functools.lru_cache(maxsize=8)
def _client(base_url: str, max_retries: int, timeout: float, key: str) -> Any:
    try:
        import openai
    except ImportError:
        raise ImportError("this needs the extra [llm]: pip install openai") from None
    return openai.OpenAI(
        base_url=base_url, api_key=key or "none", max_retries=max_retries, timeout=timeout
    )
