"""A client for any server that speaks OpenAI's chat completions, such as Ollama or vLLM."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx
import stamina

from lfs.errors import TaskError
from lfs.limits import seconds_in

_SECONDS, _ATTEMPTS, _LONGEST_WAIT_SECONDS = 120, 4, 60.0
_MAX_REPLY_BYTES = 2_000_000
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_NO_ACCESS = (401, 402, 403, 404)


class UnansweredError(Exception):
    """One request has failed. The message names the kind of failure, and holds no text."""

    def __init__(self, kind: str, retry: bool | float = False) -> None:
        super().__init__(kind)
        self.retry = retry


class _RejectedError(UnansweredError):
    pass


@dataclass(frozen=True)
class Server:
    """Where questions go. `model` is for the LFs that name none."""

    url: str
    model: str = ""
    key: str = field(default="", repr=False)

    @classmethod
    def named(cls, url: str | None = None, model: str | None = None) -> Server | None:
        """Return the server that the caller or the environment names. There is no default."""
        if not (url := (url or os.environ.get("LITSIFT_LLM_URL", "")).strip()):
            return None
        key = os.environ.get("LITSIFT_LLM_KEY", "").strip()
        try:
            address = httpx.URL(url.rstrip("/").removesuffix("/chat/completions"))
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host or address.userinfo:
            raise TaskError(
                "give the language model's server as http://HOST:PORT/v1 or https://…, "
                "and any key in LITSIFT_LLM_KEY"
            )
        if not (key.isascii() and key.isprintable()):
            raise TaskError("LITSIFT_LLM_KEY may hold only ASCII letters, digits and signs")
        address = address.copy_with(path="/v1") if address.path == "/" else address
        return cls(str(address), model or os.environ.get("LITSIFT_LLM_MODEL", "").strip(), key)

    @property
    def host(self) -> str:
        """The part of the address that is safe to print."""
        return httpx.URL(self.url).netloc.decode()


class Chat:
    """Any thread may use it. It follows no redirect, so text goes only where it was sent."""

    def __init__(self, server: Server) -> None:
        address = httpx.URL(server.url)
        self._server, self._is_plain = server, False
        self._url = address.copy_with(path=f"{address.path}/chat/completions")
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {server.key}"} if server.key else None,
            timeout=seconds_in("LITSIFT_LLM_SECONDS", _SECONDS),
            # A proxy must not see what is meant for this machine.
            trust_env=address.host not in _LOOPBACK,
        )

    def close(self) -> None:
        """Close the connections."""
        self._client.close()

    def complete(self, request: dict[str, Any], options: dict[str, Any]) -> str:
        """Return the reply's text, or raise `UnansweredError`.

        Some servers and models reject `options`, so these are left out if that helps.
        """
        if not self._is_plain:
            with suppress(_RejectedError):
                return self._retried(request | options)
        text, self._is_plain = self._retried(request), True
        return text

    def _retried(self, body: dict[str, Any]) -> str:
        for attempt in stamina.retry_context(
            on=lambda error: isinstance(error, UnansweredError) and error.retry,
            attempts=_ATTEMPTS,
            timeout=None,
            wait_initial=0.5,
            wait_max=_LONGEST_WAIT_SECONDS,
        ):
            with attempt:
                text = _content(self._post(body))
        return text

    def _post(self, body: dict[str, Any]) -> httpx.Response:
        try:
            response = self._client.post(self._url, json=body)
        except httpx.TimeoutException:
            raise UnansweredError("timed out", retry=True) from None
        except httpx.HTTPError:
            raise UnansweredError("could not reach the server", retry=True) from None
        # The server's own words are never passed on, since they may repeat the key.
        if (status := response.status_code) in _NO_ACCESS:
            raise TaskError(
                f"{self._server.host} answers {status} {httpx.codes.get_reason_phrase(status)}; "
                f"check its address, LITSIFT_LLM_KEY and the model's name, {body['model']}"
            )
        if status == 429 or status >= 500:
            wait = response.headers.get("retry-after", "")
            seconds = min(float(wait), _LONGEST_WAIT_SECONDS) if wait.isdecimal() else 0
            kind = "met a rate limit" if status == 429 else f"met a server error ({status})"
            raise UnansweredError(kind, retry=seconds or True)
        if not response.is_success:
            raise _RejectedError(f"was rejected by the server ({status})")
        return response


def _content(response: httpx.Response) -> str:
    try:
        choice = response.json()["choices"][0] if len(response.content) < _MAX_REPLY_BYTES else {}
        if choice["message"].get("refusal") or choice.get("finish_reason") == "content_filter":
            raise UnansweredError("was refused by the model")
        if isinstance(text := choice["message"]["content"], str):
            return text
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        pass
    raise UnansweredError("got a malformed answer")
