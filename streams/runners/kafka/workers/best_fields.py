"""Gives an owner's canonical articles the best fields of their duplicates, whoever owns those."""

import asyncio
from collections.abc import Container, Iterable

from streams.runners.kafka.served_collection import stored_in
from streams.runners.kafka.services import Services
from streams.runners.kafka.workers.owned_texts import OwnedTexts
from streams.state.article_version import Stored
from streams.steps.best_fields import all_with_best_fields
from streams.steps.deduplicate import group
from streams.steps.intake import Admitted, Intake

_REPLY_SECONDS = 1


class BestFields:
    """Is a `MergedTexts`: the owner's texts, and those that other owners have just sent."""

    def __init__(self, services: Services, texts: OwnedTexts) -> None:
        self._broker, self._store, self._texts = services.broker, services.store, texts
        self._sent: dict[str, Stored] = {}
        self.origins = texts.origins

    def articles(self, ids: Iterable[str]) -> dict[str, Stored]:
        """Return those of these articles that are at hand."""
        return self._texts.articles(ids) | self._sent

    async def of(
        self, taken: Intake, homes: Container[int]
    ) -> tuple[dict[str, Admitted], list[str]]:
        """Return the articles that their duplicates change, and those that wait for an owner."""
        grouped = group(taken.admitted.values(), self._store.versions)
        wanted = self._broker.by_home(one for own in grouped.duplicates.values() for one in own)
        asked = {home: ids for home, ids in wanted.items() if home not in homes}
        ask = self._store.text_requests.ask
        replies = await asyncio.to_thread(ask, asked, _REPLY_SECONDS) if asked else {}
        self._sent = {
            key: one for reply in replies.values() for key, one in stored_in(reply).items()
        }
        unanswered = {one for home, ids in asked.items() if home not in replies for one in ids}
        waiting = [key for key, own in grouped.duplicates.items() if unanswered.intersection(own)]
        changed = {
            new.article.id: new._replace(
                version=new.version._replace(signature=b"", duplicate_of="")
            )
            for new, old in zip(
                all_with_best_fields(grouped, self, ""), grouped.admitted, strict=True
            )
            if new != old
        }
        return {key: one for key, one in changed.items() if key not in waiting}, waiting
