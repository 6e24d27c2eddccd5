"""A collection's imports."""

import msgspec

from streams.records.imports import Import
from streams.storage.sqlite.database import Database

_decode = msgspec.json.Decoder(Import).decode


class ImportList(Database):
    """Holds what describes each import. Its rows are among their articles' `Copies`."""

    def imports(self) -> list[Import]:
        """Return all imports, oldest first, undone ones too."""
        rows = self._db.execute("SELECT record FROM imports")
        return sorted((_decode(one) for (one,) in rows), key=lambda one: (one.time, one.key))

    def put_import(self, record: Import) -> None:
        """Add an import, or replace its description."""
        row = record.key, msgspec.json.encode(record)
        self._db.execute("INSERT OR REPLACE INTO imports VALUES (?, ?)", row)
