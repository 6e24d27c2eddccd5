"""The choices of an export. The command line imports them for its help, so they import little."""

from enum import StrEnum
from pathlib import Path


class ExportFormat(StrEnum):
    """The formats that `export` writes."""

    JSONL = "jsonl"
    CSV = "csv"
    XLSX = "xlsx"
    RIS = "ris"

    @classmethod
    def of_file(cls, path: Path | None) -> "ExportFormat":
        """Return the format that a file's suffix names, or else JSON Lines."""
        suffix = path.suffix[1:].lower() if path else ""
        return cls(suffix) if suffix in tuple(cls) else cls.JSONL


class Decision(StrEnum):
    """`relevant` and `irrelevant` are the current verdict, whoever's. The rest are people's."""

    RELEVANT = "relevant"
    IRRELEVANT = "irrelevant"
    INCLUDED = "included"
    EXCLUDED = "excluded"
    DECIDED = "decided"
    UNDECIDED = "undecided"
