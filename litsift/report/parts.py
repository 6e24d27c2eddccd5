"""What a report is made of. Every string in these parts is text, and never markup."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Row = dict[str, Any]


@dataclass(frozen=True)
class Figure:
    """A table, and its chart as SVG if there is one. `name` is that of its files."""

    name: str
    title: str
    caption: str
    rows: Sequence[Row]
    chart: bytes | None = None


@dataclass
class Section:
    """Findings in words, figures, and a line for each thing that it `needs` to say more."""

    name: str
    title: str
    findings: list[str] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Report:
    """All that the page shows."""

    task: str
    description: str
    model: int
    made: str
    sections: list[Section]

    @property
    def figures(self) -> dict[str, Figure]:
        """Every figure, by name."""
        return {figure.name: figure for section in self.sections for figure in section.figures}


def share_of(part: int, whole: int) -> str:
    """Return a count with its share.

    >>> share_of(1200, 4800), share_of(0, 0)
    ('1,200 of 4,800 (25.0%)', '0 of 0')
    """
    return f"{part:,} of {whole:,}" + (f" ({part / whole:.1%})" if whole else "")
