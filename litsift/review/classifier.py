"""Scores articles that are not stored, for `POST /api/classify`."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from lfs import InvalidRecordError
from litsift.api.collection import Collection
from streams.errors import LitsiftError
from streams.records.article import Rejection
from streams.steps.score import Record


class Classifier:
    """Loads the collection's LFs once, and again when another command has changed its task."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._collection: Collection | None = None
        # A `Collection` may be used only by the thread that opened it.
        self._thread = ThreadPoolExecutor(1)

    def classify(self, articles: list[dict[str, Any]]) -> list[Record]:
        """Return a prediction for each article, or refuse them all if one is invalid."""
        results = self._thread.submit(self._results, articles).result()
        for one in results:
            if isinstance(one, Rejection):
                raise InvalidRecordError(f"{one.place}: {one.reason}")
        return [one for one in results if not isinstance(one, Rejection)]

    def _results(self, articles: list[dict[str, Any]]) -> list[Record | Rejection]:
        earlier = self._collection = self._collection or Collection(self._directory)
        try:
            return list(earlier.classify(articles))
        except LitsiftError:
            self._collection = Collection(self._directory)
            earlier.close()
            return list(self._collection.classify(articles))
