"""A vote worker's copy of the texts of its articles, which follows the texts topic."""

import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from itertools import count
from pathlib import Path

from streams.errors import LockedError
from streams.records.text import Text
from streams.state.article_version import Stored
from streams.steps.intake import Admitted, Intake, arrivals_of, intake
from streams.storage.sqlite.text_store import TextStore


class OwnedTexts(TextStore):
    """A cache: all that it holds was confirmed by the topic first."""

    file_name = "texts.sqlite"
    exclusive = True

    @classmethod
    def in_folder(cls, directory: Path) -> OwnedTexts:
        """Open the first store in a folder that no other process has open."""
        for number in count():
            try:
                return cls(directory / str(number), create=True)
            except LockedError:
                continue
        raise AssertionError

    def belong_to(self, topic: str) -> None:
        """Forget all texts, unless they are from the topic with this description."""
        with self.writing():
            if self.get("topic") != topic:
                self._db.execute("DELETE FROM articles")
                self._db.execute("DELETE FROM origins")
                self.forget("*")
                self.put("topic", topic)

    def position(self, home: int) -> int:
        """Return the offset before which a partition of the texts topic is in this store."""
        return self.get(f"position:{home}") or 0

    def put_position(self, home: int, position: int) -> None:
        """Note that a partition of the texts topic is in this store, up to an offset."""
        self.put(f"position:{home}", position)

    def take(self, texts: Sequence[Text], outdated: set[str]) -> None:
        """Store records of the topic, and note the ids whose last record is `outdated`.

        Such a record comes from an earlier release's folder, or from a worker that owned the
        article at the same time as another. It is merged like copies that come late.
        """
        held, latest = self.versions({text.id for text in texts}), dict[str, Text]()
        origins = self.origins(held)
        for text in texts:
            if text.id not in held or (
                text.replaces(held[text.id])
                and not text.has_older_part(held[text.id], origins.get(text.id, {}))
            ):
                outdated.discard(text.id)
                latest[text.id] = text
            else:
                outdated.add(text.id)
                self.put_texts([latest.pop(text.id)] if text.id in latest else [])
                taken = intake(list(arrivals_of(Admitted.of(text.stored()), text.origins)), self)
                latest.update((one.id, one) for one in texts_of(taken.admitted.values(), taken, ""))
            if text.id in latest:
                held[text.id], origins[text.id] = latest[text.id].version, latest[text.id].origins
        self.put_texts(latest.values())

    def as_intake(self, ids: Iterable[str]) -> Intake:
        """Return these articles as if each had just been confirmed by a copy."""
        held = self.articles(ids)
        admitted = {key: Admitted.of(one) for key, one in held.items()}
        return Intake(admitted, self.origins(held), held)


def texts_of(admitted: Iterable[Admitted], taken: Intake, source: str) -> list[Text]:
    """Return the records of current versions. A new article is dated by its copy."""
    now, texts = int(time.time()), []
    for article, version, copies in admitted:
        if earlier := taken.before.get(article.id):
            stored = earlier._replace(article=article, version=version, copies=copies)
        else:
            date = _date(min(version.stamp.time // 1000, now))
            stored = Stored(article, version, source, date, copies)
        texts.append(Text.of(stored, taken.origins.get(article.id, {})))
    return texts


@lru_cache(maxsize=16)
def _date(seconds: int) -> str:
    return datetime.fromtimestamp(max(seconds, 0), UTC).isoformat(timespec="seconds")
