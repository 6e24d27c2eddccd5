"""Requests to NCBI: paced, retried, and with the API key kept out of every message."""

import os
import re
import time
from collections.abc import Callable, Mapping
from typing import Self

import httpx
import stamina

from lfs.plain import one_line
from streams.errors import LitsiftError

EUTILS_URL = "https://eutils.ncbi.nlm.nih.gov/entrez/eutils/"
PUBTATOR_URL = "https://www.ncbi.nlm.nih.gov/research/pubtator3-api/"
ATTEMPTS = 6
MAX_REPLY_BYTES = 500_000_000

# A tenth under NCBI's limits of 3 and 10 a second, since requests bunch up on their way.
_KEYLESS_INTERVAL, _KEYED_INTERVAL = 0.37, 0.11
_LONGEST_WAIT = 300.0
_TIMEOUT = httpx.Timeout(120, connect=15)
_ERROR = re.compile(r'<ERROR>(.*?)</ERROR>|"(?:error|ERROR|detail)"\s*:\s*"([^"]*)"', re.S)


class NcbiError(LitsiftError):
    """NCBI cannot be reached, or refuses. `status` is its HTTP status, if it sent one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class PassingError(Exception):
    """A fault that may be gone on the next try."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class _Pace:
    def __init__(self, interval: float) -> None:
        self._interval, self._next = interval, 0.0

    def wait(self) -> None:
        time.sleep(max(self._next - time.monotonic(), 0))
        self._next = time.monotonic() + self._interval


class Ncbi:
    """A client of the E-utilities and PubTator3. Settings not given come from the environment."""

    def __init__(
        self,
        api_key: str | None = None,
        email: str | None = None,
        eutils_url: str | None = None,
        pubtator_url: str | None = None,
    ) -> None:
        setting = os.environ.get
        self._key = (api_key or setting("NCBI_API_KEY", "")).strip()
        email = (email or setting("NCBI_EMAIL", "")).strip()
        identity = {"tool": "litsift", "email": email, "api_key": self._key}
        self._identity = {name: value for name, value in identity.items() if value}
        self._eutils = (eutils_url or setting("LITSIFT_EUTILS") or EUTILS_URL).rstrip("/")
        self._pubtator = (pubtator_url or setting("LITSIFT_PUBTATOR") or PUBTATOR_URL).rstrip("/")
        self._eutils_pace = _Pace(_KEYED_INTERVAL if self._key else _KEYLESS_INTERVAL)
        self._pubtator_pace = _Pace(_KEYLESS_INTERVAL)
        self._http = httpx.Client(timeout=_TIMEOUT)

    def eutils[Result](
        self, tool: str, parameters: Mapping[str, str], parse: Callable[[bytes], Result]
    ) -> Result:
        """Return the parsed reply. `parse` raises `PassingError` for one to ask for again."""

        def attempt() -> Result:
            self._eutils_pace.wait()
            # By POST, the key is in no address, and so in no log.
            form = {"db": "pubmed", **parameters, **self._identity}
            status, body = self._send("POST", f"{self._eutils}/{tool}.fcgi", data=form)
            if status == httpx.codes.OK and b"<ERROR>" not in body:
                return parse(body)
            reason = self._reason(status, body)
            # NCBI's own faults come as 200 and 400 too.
            if status in (httpx.codes.OK, httpx.codes.BAD_REQUEST) and "API key" not in reason:
                raise PassingError(reason)
            raise NcbiError(f"PubMed refused the request: {reason}", status)

        return self._retried("PubMed", attempt)

    def pubtator[Result](self, pmids: list[str], parse: Callable[[bytes], Result]) -> Result:
        """Return PubTator3's parsed documents. It answers 400 for PMIDs that it does not have."""

        def attempt() -> Result:
            self._pubtator_pace.wait()
            address = f"{self._pubtator}/publications/export/biocjson?pmids={','.join(pmids)}"
            status, body = self._send("GET", address)
            if status != httpx.codes.OK:
                raise NcbiError(f"PubTator refused: {self._reason(status, body)}", status)
            return parse(body)

        return self._retried("PubTator", attempt)

    def _retried[Result](self, service: str, attempt: Callable[[], Result]) -> Result:
        try:
            for one_try in stamina.retry_context(
                _wait_after, attempts=ATTEMPTS, timeout=None, wait_initial=1.0, wait_max=30.0
            ):
                with one_try:
                    result = attempt()
        except PassingError as error:
            raise NcbiError(f"{service} failed {ATTEMPTS} times in a row: {error}") from None
        return result

    def _send(
        self, method: str, url: str, data: Mapping[str, str] | None = None
    ) -> tuple[int, bytes]:
        body = bytearray()
        try:
            with self._http.stream(method, url, data=data) as reply:
                for chunk in reply.iter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise NcbiError(f"a reply is over the limit of {MAX_REPLY_BYTES:,} bytes")
        except httpx.InvalidURL, httpx.UnsupportedProtocol:
            raise NcbiError(f"{url[:200]} is no web address") from None
        except httpx.HTTPError as error:
            cause = self.without_key(str(error)) or type(error).__name__
            raise PassingError(f"no whole reply from {httpx.URL(url).host}: {cause}") from None
        if reply.is_server_error or reply.status_code in (408, 429):
            asked = reply.headers.get("Retry-After", "")
            wait = min(float(asked), _LONGEST_WAIT) if re.fullmatch("[0-9]+", asked) else None
            raise PassingError(self._reason(reply.status_code, bytes(body)), wait)
        return reply.status_code, bytes(body)

    def _reason(self, status: int, body: bytes) -> str:
        found = _ERROR.search(self.without_key(body.decode(errors="replace")))
        said = one_line(found[1] or found[2] or "")[:300] if found else ""
        return said if said and status == httpx.codes.OK else f"status {status} {said}".strip()

    def without_key(self, text: str) -> str:
        """Return text from NCBI without the API key, which NCBI repeats in its errors."""
        return text.replace(self._key, "[key]") if self._key else text

    def close(self) -> None:
        """Close the connections."""
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _wait_after(error: BaseException) -> bool | float:
    if not isinstance(error, PassingError):
        return False
    return True if error.wait is None else error.wait
