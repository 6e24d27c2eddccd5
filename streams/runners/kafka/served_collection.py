"""A served prefix as a collection that any machine can read: Redis, and the owners' texts."""

from collections.abc import Collection, Iterable, Iterator

import msgspec

from streams.records.text import Text
from streams.runners.kafka.services import Services
from streams.state.agreement_sums import AgreementSums
from streams.state.article_state import States
from streams.state.article_version import Stored
from streams.state.task_version import TaskVersion
from streams.steps.score import Scorer

_REPLY_SECONDS = 2
_decode_texts = msgspec.json.Decoder(list[Text]).decode


def stored_in(reply: bytes) -> dict[str, Stored]:
    """Return the articles in an owner's reply."""
    return {text.id: text.stored() for text in _decode_texts(reply)}


class StoppedError(Exception):
    """The process is stopping, so no reply is waited for."""


class ServedCollection:
    """Is a `TrainingSource`. Unlike a folder, it can change between two reads.

    It counts the texts that were `asked` for, and those that their owners were `missing`.
    """

    def __init__(self, services: Services) -> None:
        self._services, self._broker, store = services, services.broker, services.store
        self._partitions, registry = store.partitions, store.registry
        self.trained, self.training = registry.trained, registry.training
        self.progress, self.alerts_granted = registry.progress, registry.alerts_granted
        self.labelled_ids, self.audits = store.labels.decided_ids, store.alerts.audits
        self.article_count = store.partitions.article_count
        self.asked = self.missing = 0

    def totals(self, task_version: TaskVersion) -> AgreementSums:
        """Return the running sums of all partitions."""
        return AgreementSums.total(self._partitions.packed_totals().values(), task_version)

    def scorer(self) -> Scorer:
        """Return the label model as it stands."""
        task_version = self._services.task_version
        return Scorer.of(task_version, self.totals(task_version), self.training())

    def states(self, ids: Collection[str], task_version: TaskVersion) -> States:
        """Return a state for each of these distinct ids."""
        found: dict[str, bytes | None] = {}
        for home, own in self._broker.by_home(ids).items():
            found.update(zip(own, self._partitions.packed(home, own), strict=True))
        return States.unpack(list(ids), [found[one] for one in ids], task_version)

    def all_states(self, task_version: TaskVersion) -> Iterator[States]:
        """Yield every state, in chunks. A few may come twice."""
        for home in range(self._broker.homes):
            yield from self._partitions.scan(home, task_version)

    def articles(self, ids: Iterable[str]) -> dict[str, Stored]:
        """Ask these articles' owners for their texts, and wait until each has answered."""
        unanswered, found = self._broker.by_home(ids := list(ids)), dict[str, Stored]()
        while unanswered:
            if self._services.stop.is_set():
                raise StoppedError
            self._services.check()
            replies = self._services.store.text_requests.ask(unanswered, _REPLY_SECONDS)
            for home, reply in replies.items():
                found |= stored_in(reply)
                unanswered.pop(home, None)
        self.asked, self.missing = self.asked + len(ids), self.missing + len(ids) - len(found)
        return found
