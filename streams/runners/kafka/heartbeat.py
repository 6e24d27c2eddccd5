"""What a process's roles have done, and when each last showed that it is alive."""

import time

from prometheus_client import CollectorRegistry, Counter, Histogram

_LATENCY_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600)


class Heartbeat:
    """Roles write here, from any thread, and the monitor reads."""

    def __init__(self) -> None:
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
        self._records.labels(role)

    def count(self, role: str, records: int, appended_ms: int) -> None:
        """Note a finished batch, and when the broker took its oldest record."""
        self._records.labels(role).inc(records)
        self._latency.labels(role).observe(max(time.time() - appended_ms / 1000, 0))

    def silences(self) -> dict[str, float]:
        """Return the seconds since each role's last beat."""
        now = time.monotonic()
        return {role: now - beat for role, beat in self._beats.copy().items()}

    def starting(self) -> set[str]:
        """Return the roles that are not ready yet."""
        return self._beats.copy().keys() - self._ready
