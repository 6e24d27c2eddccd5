"""A prefix's alert budget, and the alerts that are known to be published."""

from collections.abc import Iterable

from streams.records.alert import Alert
from streams.storage.redis import scripts
from streams.storage.redis.keyspace import Keyspace


class RaisedAlerts:
    """An article is alerted once for each revision, and once if it is retracted."""

    def __init__(self, keys: Keyspace) -> None:
        self._keys = keys

    def grant(self, wanted: int, budget: int) -> int:
        """Take up to `wanted` alerts from the whole collection's budget."""
        return int(self._keys.run(scripts.GRANT, ["settings", "raised"], wanted, budget))

    def not_raised(self, alerts: Iterable[Alert]) -> list[Alert]:
        """Return those of these alerts that are not known to be published."""
        alerts = list(alerts)
        known = self._keys.execute(("SISMEMBER", *self._entry(one)) for one in alerts)
        return [one for one, is_known in zip(alerts, known, strict=True) if not is_known]

    def note_raised(self, alerts: Iterable[Alert]) -> None:
        """Note that these alerts are in their topic."""
        entries = list(map(self._entry, alerts := list(alerts)))
        entries += [
            (self._keys.key("audits"), one["id"]) for one in alerts if one["kind"] == "audit"
        ]
        self._keys.execute(("SADD", *entry) for entry in entries)

    def audits(self) -> set[str]:
        """Return the ids of the audit sample."""
        return {one.decode() for one in self._keys.redis.smembers(self._keys.key("audits"))}

    def _entry(self, alert: Alert) -> tuple[str, str]:
        if alert["kind"] == "retracted":
            return self._keys.key("retractions"), alert["id"]
        return self._keys.key("raised"), f"{alert['revision']} {alert['id']}"
