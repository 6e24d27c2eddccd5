"""A collection's articles: their texts and their versions."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime

import msgspec

from lfs import Article
from streams.records.text import Text
from streams.state.article_version import Stored, Version
from streams.state.copies import Origins
from streams.steps.intake import Admitted
from streams.storage.sqlite.database import AMONG, CHUNK_ROWS, Database, json_list

_PUT_ARTICLE = """INSERT INTO articles VALUES (NULL, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET version = excluded.version, body = excluded.body,
    copies = excluded.copies, imported_at = min(imported_at, excluded.imported_at),
    imported_from = iif(imported_from = '', excluded.imported_from, imported_from)"""
_decode_article = msgspec.json.Decoder(Article).decode
_decode_origins = msgspec.json.Decoder(Origins).decode
_encode = msgspec.json.Encoder().encode


class TextStore(Database):
    """Reads and writes the tables that intake uses."""

    def text_count(self) -> int:
        """Return how many articles have been stored, deleted ones and duplicates too."""
        return self._db.execute("SELECT max(position) FROM articles").fetchone()[0] or 0

    def articles(self, ids: Iterable[str]) -> dict[str, Stored]:
        """Return those of these articles that have been seen, deleted ones too."""
        rows = self._db.execute(f"SELECT * FROM articles WHERE id {AMONG}", (json_list(ids),))
        return {row[1]: _stored(row) for row in rows}

    def all_copies(self) -> Iterator[tuple[str, Version, str, bytes]]:
        """Yield each id with its version, where it first came from, and its packed `Copies`."""
        rows = self._db.execute("SELECT id, version, imported_from, copies FROM articles")
        return ((key, Version.from_bytes(one), source, copies) for key, one, source, copies in rows)

    def articles_after(
        self, position: int, decode: Callable[[bytes], Article] = _decode_article
    ) -> tuple[list[Stored], int]:
        """Return the next chunk of articles in order of first arrival, and its last position."""
        rows = self._db.execute(
            "SELECT * FROM articles WHERE position > ? ORDER BY position LIMIT ?",
            (position, CHUNK_ROWS // 4),
        ).fetchall()
        return [_stored(row, decode) for row in rows], rows[-1][0] if rows else position

    def all_articles(
        self, decode: Callable[[bytes], Article] = _decode_article
    ) -> Iterator[list[Stored]]:
        """Yield every such chunk."""
        chunk, position = self.articles_after(0, decode)
        while chunk:
            yield chunk
            chunk, position = self.articles_after(position, decode)

    def latest_ids(self, count: int) -> Iterator[list[str]]:
        """Yield the ids that arrived last, in chunks."""
        rows = self._db.execute("SELECT id FROM articles ORDER BY position DESC LIMIT ?", (count,))
        while chunk := rows.fetchmany(CHUNK_ROWS):
            yield [article_id for (article_id,) in chunk]

    def import_times(self) -> tuple[str, ...]:
        """Return when the first article and the last one arrived, if there are any."""
        rows = self._db.execute(
            """SELECT imported_at FROM articles WHERE position IN (
            (SELECT min(position) FROM articles), (SELECT max(position) FROM articles))"""
        )
        return tuple(time for (time,) in rows)

    def imported_since(self, milliseconds: int) -> set[str]:
        """Return the ids whose first copy came at or after a time, to the second."""
        since = datetime.fromtimestamp(milliseconds // 1000, UTC).isoformat()
        rows = self._db.execute("SELECT id FROM articles WHERE imported_at >= ?", (since,))
        return {article_id for (article_id,) in rows}

    def titles(self, ids: Iterable[str] | None) -> Iterator[tuple[str, str]]:
        """Yield each of these ids that has a title, or each of all ids, with that title."""
        query = "SELECT id, json_extract(CAST(body AS TEXT), '$.title') FROM articles"
        asked = (query, ()) if ids is None else (f"{query} WHERE id {AMONG}", (json_list(ids),))
        return (row for row in self._db.execute(*asked) if row[1])

    def extra_fields(self) -> list[str]:
        """Return the names of the fields that are not ours, the most used first."""
        rows = self._db.execute(
            """SELECT key FROM articles, json_each(CAST(body AS TEXT), '$.extra')
            GROUP BY key ORDER BY count(*) DESC, key"""
        )
        return [name for (name,) in rows]

    def put_articles(self, admitted: Iterable[Admitted], imported_from: str) -> None:
        """Store current versions."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self._db.executemany(
            _PUT_ARTICLE,
            (
                (article.id, version.to_bytes(), imported_from, now, _encode(article), copies)
                for article, version, copies in admitted
            ),
        )

    def put_sources(self, sources: Mapping[str, str]) -> None:
        """Replace where articles first came from. An empty name is filled by the next copy."""
        query = "UPDATE articles SET imported_from = ? WHERE id = ?"
        self._db.executemany(query, ((source, key) for key, source in sources.items()))

    def texts(self, ids: Iterable[str]) -> list[Text]:
        """Return these articles' current versions, without decoding them."""
        origins = self.origins(ids := list(ids))
        rows = self._db.execute(f"SELECT * FROM articles WHERE id {AMONG}", (json_list(ids),))
        return [
            Text.packed(key, Version.from_bytes(version), source, at, origins.get(key, {}), *parts)
            for _, key, version, source, at, *parts in rows
        ]

    def put_texts(self, texts: Iterable[Text]) -> None:
        """Store records of the texts topic."""
        texts = list(texts)
        self._db.executemany(
            _PUT_ARTICLE,
            (
                (
                    one.id,
                    one.version.to_bytes(),
                    one.imported_from,
                    one.imported_at,
                    bytes(one.article),
                    one.packed_copies,
                )
                for one in texts
            ),
        )
        self.put_origins({one.id: one.origins for one in texts})

    def origins(self, ids: Iterable[str]) -> dict[str, Origins]:
        """Return the origins of those of these articles that were merged from several copies."""
        rows = self._db.execute(f"SELECT * FROM origins WHERE id {AMONG}", (json_list(ids),))
        return {article_id: _decode_origins(stamps) for article_id, stamps in rows}

    def put_origins(self, origins: Mapping[str, Origins]) -> None:
        """Replace these articles' origins."""
        self._db.execute(f"DELETE FROM origins WHERE id {AMONG}", (json_list(origins),))
        rows = ((article_id, _encode(stamps)) for article_id, stamps in origins.items() if stamps)
        self._db.executemany("INSERT INTO origins VALUES (?, ?)", rows)

    def versions(self, ids: Iterable[str]) -> dict[str, Version]:
        """Return the versions of those of these ids that have been seen."""
        rows = self._db.execute(
            f"SELECT id, version FROM articles WHERE id {AMONG}", (json_list(ids),)
        )
        return {article_id: Version.from_bytes(version) for article_id, version in rows}


def _stored(
    row: tuple[int, str, bytes, str, str, bytes, bytes],
    decode: Callable[[bytes], Article] = _decode_article,
) -> Stored:
    _, _, version, imported_from, imported_at, body, copies = row
    return Stored(decode(body), Version.from_bytes(version), imported_from, imported_at, copies)
