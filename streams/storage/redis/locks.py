"""Leases, claims and the lock of a rebuild. Each ends by itself if its holder dies."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from streams.storage.redis import scripts
from streams.storage.redis.keyspace import Keyspace

_LOCK_SECONDS = 8


class Locks:
    """They keep two processes from doing the same work at once."""

    def __init__(self, keys: Keyspace) -> None:
        self._keys = keys

    def hold_lease(self, name: str, holder: str, seconds: float) -> bool:
        """Take or extend a lease, unless another holds it."""
        milliseconds = max(round(1000 * seconds), 1)
        return bool(self._keys.run(scripts.HOLD_LEASE, [f"lease:{name}"], holder, milliseconds))

    def is_leased(self, name: str) -> bool:
        """Tell whether anyone holds a lease."""
        return bool(self._keys.redis.exists(self._keys.key(f"lease:{name}")))

    def claim(self, names: Iterable[str], seconds: int) -> list[bool]:
        """Claim pieces of work for a time, and tell which of them nobody else had claimed."""
        keys = (self._keys.key(f"claim:{name}") for name in names)
        claims = (("SET", key, "1", "NX", "EX", str(seconds)) for key in keys)
        return list(map(bool, self._keys.execute(claims)))

    def renew_claims(self, names: Iterable[str], seconds: int) -> None:
        """Have claims last this long from now."""
        self._keys.execute(
            ("EXPIRE", self._keys.key(f"claim:{one}"), str(seconds)) for one in names
        )

    @contextmanager
    def rebuilding(self) -> Iterator[None]:
        """Wait until no one else rebuilds or migrates the prefix. The key outlasts a discard."""
        name = f"{self._keys.prefix}/rebuilding"
        lock = self._keys.redis.lock(name, _LOCK_SECONDS, thread_local=False)
        with lock, repeating(lock.reacquire, _LOCK_SECONDS / 4):
            yield


@contextmanager
def repeating(call: Callable[[], object], seconds: float) -> Iterator[None]:
    """Make a call at intervals, in another thread, for as long as the block lasts."""
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(seconds):
            call()

    with ThreadPoolExecutor(1) as thread:
        repetition = thread.submit(repeat)
        try:
            yield
        finally:
            done.set()
        repetition.result()
