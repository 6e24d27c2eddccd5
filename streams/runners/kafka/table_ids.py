"""Remembers which articles the tables' own ids were published with, as a folder's texts would."""

from collections.abc import Collection, Iterable
from functools import cached_property

import orjson

from lfs import Article
from streams.storage.redis.store import RedisStore

_KEPT_CHARACTERS = 300
_KEY = "table-ids"


class TableIds:
    """Connects to Redis only when a table with ids of its own turns up."""

    def __init__(self, prefix: str) -> None:
        self._prefix, self._asked = prefix, set[str]()

    def holdings(self, ids: Collection[str]) -> dict[str, Article]:
        """Return the title, the opening and the DOI that these ids last had."""
        self._asked.update(ids)
        with self._store.explained():
            stored = self._store.found(_KEY, ids)
        return {key: Article(key, **orjson.loads(row)) for key, row in stored.items()}

    def note(self, articles: Iterable[Article]) -> None:
        """Remember those of these articles whose ids were asked about."""
        rows = {
            one.id: orjson.dumps(
                {
                    name: getattr(one, name)[:_KEPT_CHARACTERS]
                    for name in ("title", "abstract", "doi")
                }
            )
            for one in articles
            if one.id in self._asked and one.title
        }
        if rows:
            with self._store.explained():
                self._store.redis.hset(self._store.key(_KEY), mapping=rows)

    def close(self) -> None:
        """Close the connection, if there is one."""
        if store := self.__dict__.pop("_store", None):
            store.close()

    @cached_property
    def _store(self) -> RedisStore:
        return RedisStore(self._prefix)
