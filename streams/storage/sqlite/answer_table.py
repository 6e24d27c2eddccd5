"""Language models' answers, with their quotations."""

from collections.abc import Iterable, Iterator
from itertools import starmap

import msgspec

from lfs.models.answers import Answer
from streams.storage.sqlite.database import AMONG, Database, json_list


class AnswerTable(Database):
    """Holds each article's latest answer to each LF."""

    def put_answers(self, answers: Iterable[Answer]) -> None:
        """Store answers."""
        rows = map(msgspec.structs.astuple, answers)
        self._db.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?, ?)", rows)

    def answers(self, ids: Iterable[str]) -> list[Answer]:
        """Return the answers on these articles, even those to an earlier text or question."""
        rows = self._db.execute(f"SELECT * FROM answers WHERE id {AMONG}", (json_list(ids),))
        return [Answer(*row) for row in rows]

    def all_answers(self) -> Iterator[Answer]:
        """Yield every answer."""
        return starmap(Answer, self._db.execute("SELECT * FROM answers"))

    def answering_models(self, lfs: Iterable[str]) -> dict[str, int]:
        """Return how many articles each model has answered these LFs on."""
        query = f"SELECT model, count(DISTINCT id) FROM answers WHERE lf {AMONG} GROUP BY model"
        return dict(self._db.execute(query, (json_list(lfs),)))
