"""What a process's roles have done, and when each last showed that it is alive."""

import time
from collections.abc import Mapping

from prometheus_client import CollectorRegistry, Counter, Histogram

_LATENCY_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600)


class Heartbeat:
    """Roles write here, from any thread, and the monitor reads.

    A job that is `part_of` a role is reported under that role's name.
    """

    def __init__(self, part_of: Mapping[str, str]) -> None:
        self._part_of = part_of
        self.registry = registry = CollectorRegistry()
        self._beats: dict[str, float] = {}
        self._ready: set[str] = set()
        self._records = Counter(
            "litsift_records", "Records dealt with.", ["role"], registry=registry
        )
        self._latency = Histogram(
            "litsift_latency_seconds",
            "From the broker's append until dealt with, for the oldest record of each batch.",
            ["role"],
            buckets=_LATENCY_SECONDS,
            registry=registry,
        )
        self.backfilled = Counter(
            "litsift_backfilled",
            "Articles voted on again for a new model or task.",
            registry=registry,
        )
        self.lf_failures = Counter(
            "litsift_lf_failures",
            "Articles on which an LF raised, hung or gave no vote.",
            ["lf"],
            registry=registry,
        )

    def beat(self, role: str) -> None:
        """Note that a role is getting on."""
        self._beats[role] = time.monotonic()

    def ready(self, role: str) -> None:
        """Note that a role has its share of the work, even if that is none."""
        self._ready.add(role)
        self._records.labels(self._shown(role))

    def count(self, role: str, records: int, appended_ms: int) -> None:
        """Note a finished batch, and when the broker took its oldest record."""
        self._records.labels(self._shown(role)).inc(records)
        self._latency.labels(self._shown(role)).observe(max(time.time() - appended_ms / 1000, 0))

    def silences(self) -> dict[str, float]:
        """Return the seconds since each role's last beat."""
        now, latest_first = (
            time.monotonic(),
            sorted(self._beats.copy().items(), key=lambda one: -one[1]),
        )
        return {self._shown(role): now - beat for role, beat in latest_first}

    def starting(self) -> set[str]:
        """Return the roles that are not ready yet."""
        return set(map(self._shown, self._beats.copy().keys() - self._ready))

    def _shown(self, role: str) -> str:
        return self._part_of.get(role, role)
