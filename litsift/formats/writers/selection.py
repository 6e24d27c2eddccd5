"""Which records an export takes."""

from collections.abc import Sequence, Set
from datetime import date, datetime

from litsift.formats.entry import Fields
from litsift.formats.own_table import whole_decision
from litsift.formats.writers.choices import Decision
from streams.errors import LitsiftError


class Selection:
    """The conditions that an exported record must all meet. A time without a zone is local.

    With a `topic`, the decision and the probabilities are that topic's.

    >>> record = {"relevant": True, "probability": 0.8, "imported_at": "2025-03-01T12:00:00+00:00"}
    >>> Selection("undecided", min_probability=0.5, since="2025-02-01").takes(record, ["topic"])
    True
    """

    def __init__(
        self,
        decision: str | None = None,
        min_probability: float | None = None,
        max_probability: float | None = None,
        since: str | date | None = None,
        duplicates: bool = True,
        ids: Set[str] | None = None,
        topic: str | None = None,
    ) -> None:
        self.topic = topic
        if topic and (decision, min_probability, max_probability) == (None, None, None):
            decision = Decision.RELEVANT
        if decision is not None and decision not in tuple(Decision):
            raise LitsiftError(f"the decision must be one of {', '.join(Decision)}, not {decision}")
        # A list of the included articles is cited from, so it has each once.
        self._decision, self._duplicates = decision, duplicates and decision != Decision.INCLUDED
        self._by_score = (min_probability, max_probability) != (None, None)
        self._lowest = min_probability or 0.0
        self._highest = 1.0 if max_probability is None else max_probability
        if not 0 <= self._lowest <= self._highest <= 1:
            raise LitsiftError(
                "probabilities lie from 0 to 1, and the minimum may not be above the maximum"
            )
        # Times of import are stored in whole seconds.
        self._since = None if since is None else moment(since).replace(microsecond=0)
        self._ids = ids

    @property
    def by_verdict(self) -> bool:
        """Whether only the relevant articles are wanted, or only the irrelevant ones."""
        return self._decision in (Decision.RELEVANT, Decision.IRRELEVANT)

    @property
    def needs_model(self) -> bool:
        """Whether a condition is on what the model says."""
        return self._by_score or self.by_verdict

    def takes(self, record: Fields, criteria: Sequence[str]) -> bool:
        """Whether a record meets every condition. One without a probability meets none on it."""
        if record.get("duplicate_of") and not self._duplicates:
            return False
        if self._ids is not None and record["id"] not in self._ids:
            return False
        if self._since and datetime.fromisoformat(record["imported_at"]) < self._since:
            return False
        record = _on_topic(record, self.topic) if self.topic else record
        score = record.get("probability")
        if self._by_score and (score is None or not self._lowest <= score <= self._highest):
            return False
        return self._decision is None or self._decision in _decisions(record, criteria)


def moment(given: str | date) -> datetime:
    """Read a date or a time. Without a zone, it is local."""
    try:
        return datetime.fromisoformat(str(given).strip().replace("/", "-")).astimezone()
    except ValueError, OverflowError:
        raise LitsiftError(
            f"{given} is no date; write it as 2025-03-01 or 2025-03-01T14:30"
        ) from None


def _decisions(record: Fields, criteria: Sequence[str]) -> list[Decision]:
    verdicts = {True: [Decision.RELEVANT], False: [Decision.IRRELEVANT], None: []}
    decided = {
        1: [Decision.INCLUDED, Decision.DECIDED],
        0: [Decision.EXCLUDED, Decision.DECIDED],
        None: [Decision.UNDECIDED],
    }
    decision, in_full = whole_decision(record, criteria), record.get("full_text", {}).get("label")
    # An exclusion at either stage stands.
    final = decision if decision == 0 or in_full is None else in_full
    return verdicts[record.get("relevant")] + decided[final]


def _on_topic(record: Fields, topic: str) -> Fields:
    result = (record.get("criteria") or {}).get(topic, {})
    label = record.get("labels", {}).get(topic)
    own = {"relevant": result.get("met"), "probability": result.get("probability"), "label": label}
    # An included full text says nothing of which topics it is on.
    return own | {"full_text": record.get("full_text", {}) if label else {}}
