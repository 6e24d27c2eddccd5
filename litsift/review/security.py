"""Keeps other sites and, where there is a token, other people away from the collection."""

import hmac
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streams.errors import LitsiftError

MIN_TOKEN_LENGTH = 16
# Trusted types make the browser refuse any script that would turn text into markup.
_POLICY = (
    "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "object-src 'none'; require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


def check_token(host: str, token: str | None) -> None:
    """Raise unless it is safe to listen on this address."""
    if token is None and not _is_loopback(host):
        raise LitsiftError(
            f"others could reach {host or 'every address'}, so it needs a token: set LITSIFT_TOKEN "
            f"to a secret of {MIN_TOKEN_LENGTH} characters or more"
        )
    if token is not None and not (
        len(token) >= MIN_TOKEN_LENGTH and all("!" <= character <= "~" for character in token)
    ):
        raise LitsiftError(
            f"a token needs {MIN_TOKEN_LENGTH} or more ASCII letters, digits or signs, and no space"
        )


class SecurityMiddleware:
    """Refuses requests from other sites, and those without the token if there is one.

    The token travels in a header, never a cookie, so a browser adds it to no other request.
    """

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a request that must be refused, and pass on the others."""

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # Another site can point its own name at 127.0.0.1, and would then be of the same origin.
        if self._token is None and not _is_loopback(_name_in(host)):
            return _refuse(403, "without a token, the address must be 127.0.0.1 or localhost")
        if not scope["path"].startswith("/api/"):
            return None
        site, origin = headers.get("sec-fetch-site"), headers.get("origin")
        if site not in (None, "none", "same-origin") or (
            site is None and origin is not None and origin.partition("://")[2] != host
        ):
            return _refuse(403, "requests from other sites are refused")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self._token is not None and not (
            scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), self._token.encode())
        ):
            return _refuse(401, "the token is missing or wrong")
        return None


def _refuse(status: int, reason: str) -> JSONResponse:
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"detail": reason}, status, challenge)


def _name_in(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_loopback(name: str) -> bool:
    try:
        return name.lower() == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False
