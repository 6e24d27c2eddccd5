"""Who may use the page: the holder of the collection's token, and reviewers with personal links."""

import hashlib
import os
import secrets
import stat
import threading
from pathlib import Path
from typing import NamedTuple

from litsift.review.errors import ForbiddenError
from litsift.review.schemas import Link, Reviewer
from litsift.review.session_store import SessionStore
from streams.errors import LitsiftError
from streams.records.opinions import identity

TOKEN_FILE = "review-token"  # noqa: S105
MIN_TOKEN_LENGTH = 16


class Caller(NamedTuple):
    """Who sent a request. With the collection's own token, they may give any `name`."""

    name: str | None
    lead: bool

    def signed[Request: Reviewer](self, request: Request) -> Request:
        """Return a request in the caller's own name, if their link has one."""
        return request if self.name is None else request.model_copy(update={"reviewer": self.name})

    def check_lead(self) -> None:
        """Raise unless the caller is a lead."""
        if not self.lead:
            raise ForbiddenError("only a lead may do this")


class Access:
    """Keeps only hashes of personal tokens, so a link is shown once. Any thread may use it."""

    def __init__(self, directory: Path, token: str) -> None:
        self._store, self._lock = SessionStore(directory), threading.Lock()
        self._reader, self._reading = SessionStore(directory), threading.Lock()
        self._owner = _hashed(token)
        self._store.wait_for_disk()

    def caller(self, token: str) -> Caller | None:
        """Return who has a token, if anyone does."""
        if secrets.compare_digest(hashed := _hashed(token), self._owner):
            return Caller(None, lead=True)
        # A reader waits for no writer, so this is quick enough for the event loop.
        with self._reading, self._reader.reading():
            found = self._reader.links(hashed)
        return Caller(*found[0]) if found else None

    def links(self) -> list[Link]:
        """Return the reviewers who have a link."""
        with self._lock, self._store.reading():
            return [Link(name=name, lead=lead) for name, lead in self._store.links()]

    def grant(self, link: Link) -> str:
        """Return a reviewer's new token. Any earlier one of theirs stops working."""
        token = secrets.token_urlsafe()
        with self._lock, self._store.writing():
            self._store.put_link(identity(link.name), link.name, _hashed(token), lead=link.lead)
        return token

    def revoke(self, name: str) -> None:
        """End a reviewer's access. Their decisions stay."""
        with self._lock, self._store.writing():
            self._store.remove_link(identity(name))


def check_token(token: str) -> None:
    """Raise unless a token that someone has chosen is fit for use."""
    if not _is_fit(token):
        raise LitsiftError(
            f"a token needs {MIN_TOKEN_LENGTH} or more ASCII letters, digits or signs, and no space"
        )


def own_token(directory: Path) -> str:
    """Return the collection's token. One that others may have read is replaced."""
    path = directory / TOKEN_FILE
    if path.is_file() and not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        token = path.read_text("ascii", "replace").strip()
        if _is_fit(token):
            return token
    write_private(path, token := secrets.token_urlsafe())
    return token


def write_private(path: Path, text: str) -> None:
    """Write a file that only its owner can read, from its first moment."""
    path.unlink(missing_ok=True)
    with open(
        path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)
    ) as file:
        file.write(f"{text}\n")


def _is_fit(token: str) -> bool:
    return len(token) >= MIN_TOKEN_LENGTH and all("!" <= character <= "~" for character in token)


def _hashed(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
