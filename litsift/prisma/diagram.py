"""The boxes of the PRISMA 2020 diagram, which the page, the pictures and the terminal all show."""

from collections.abc import Iterator
from typing import NamedTuple

from litsift.prisma.sources import Kind, kind_of
from streams.steps.score import Record

PREVIOUS, MAIN, ASIDE, OTHER_MAIN, OTHER_ASIDE = range(5)
HEADING, IDENTIFIED, SCREENED, SOUGHT, ASSESSED, INCLUDED, TOTAL = range(7)
PHASES = {
    "Identification": (IDENTIFIED, IDENTIFIED),
    "Screening": (SCREENED, ASSESSED),
    "Included": (INCLUDED, TOTAL),
}


class Line(NamedTuple):
    """A line of a box. One with a count `n` opens the articles of a `box` of the flow."""

    text: str
    n: int | None = None
    box: str = ""
    indent: int = 0

    def __str__(self) -> str:
        return self.text if self.n is None else f"{self.text} (n = {self.n:,})"


class Box(NamedTuple):
    """A box at a row and a column of the diagram's grid."""

    row: int
    column: int
    lines: list[Line]


def boxes_of(flow: Record) -> list[Box]:
    """Lay out a flow's counts. An update adds the previous studies, and other methods a column."""
    is_update, has_others = flow["round"] > 1, "other_methods" in flow
    new = "new " * is_update
    main, prefix = (flow["databases"], "databases/") if has_others else (flow, "")
    boxes = [
        Box(HEADING, MAIN, [Line(f"Identification of {new}studies via databases and registers")]),
        Box(IDENTIFIED, MAIN, [Line("Records identified from:"), *_sources(main, prefix)]),
        Box(IDENTIFIED, ASIDE, _removed(main, prefix)),
        Box(SCREENED, MAIN, _lines(main, prefix, screened="Records screened")),
        Box(SCREENED, ASIDE, _lines(main, prefix, excluded="Records excluded")),
        *_reports(main, prefix, MAIN),
        Box(
            INCLUDED,
            MAIN,
            _lines(
                flow,
                "",
                included_studies=f"{new}studies included in review".capitalize(),
                included_reports=f"Reports of {new}included studies",
            ),
        ),
    ]
    if has_others:
        boxes += _other_methods(flow["other_methods"], new)
    return boxes + (_previous(flow) if is_update else [])


def _lines(counts: Record, prefix: str, indent: int = 0, **texts: str) -> list[Line]:
    return [Line(text, counts[key], prefix + key, indent) for key, text in texts.items()]


def _if_any(counts: Record, prefix: str, indent: int = 0, **texts: str) -> list[Line]:
    return [line for line in _lines(counts, prefix, indent, **texts) if line.n]


def _sources(counts: Record, prefix: str) -> Iterator[Line]:
    for kind in Kind:
        own = {name: n for name, n in counts["identified"].items() if kind_of(name) == kind}
        named = [Line(name, n, f"identified:{name}", 2) for name, n in own.items()]
        if kind in (Kind.DATABASE, Kind.REGISTER) and prefix != "other_methods/":
            yield from [Line(kind.value, sum(own.values()), f"kind:{kind.name}", 1), *named]
        else:
            yield from (line._replace(indent=1) for line in named)
    yield from _if_any(counts, prefix, carried_over="Carried over from earlier rounds")


def _removed(counts: Record, prefix: str) -> list[Line]:
    return [
        Line("Records removed before screening:"),
        *_lines(
            counts,
            prefix,
            1,
            duplicates="Duplicate records removed",
            excluded_by_automation="Records marked as ineligible by automation tools",
            excluded_in_bulk="Records removed for other reasons",
        ),
        *_if_any(counts, prefix, awaiting_screening="Records awaiting screening"),
    ]


def _reports(counts: Record, prefix: str, column: int) -> list[Box]:
    reasons = counts["excluded_reports"]
    excluded = [
        Line("Reports excluded", sum(reasons.values()), f"{prefix}excluded_reports"),
        *(Line(one, n, f"{prefix}excluded_reports:{one}", 1) for one, n in reasons.items()),
    ]
    missing = _lines(counts, prefix, not_retrieved="Reports not retrieved")
    missing += _if_any(counts, prefix, awaiting_assessment="Reports awaiting assessment")
    return [
        Box(SOUGHT, column, _lines(counts, prefix, sought="Reports sought for retrieval")),
        Box(SOUGHT, column + 1, missing),
        Box(ASSESSED, column, _lines(counts, prefix, assessed="Reports assessed for eligibility")),
        Box(ASSESSED, column + 1, excluded),
    ]


def _other_methods(counts: Record, new: str) -> list[Box]:
    """PRISMA has no box for what this column loses before retrieval, so one is added if needed."""
    prefix = "other_methods/"
    lost = [line._replace(indent=0) for line in _removed(counts, prefix) if line.n]
    lost += _if_any(counts, prefix, excluded="Records excluded")
    return [
        Box(HEADING, OTHER_MAIN, [Line(f"Identification of {new}studies via other methods")]),
        Box(IDENTIFIED, OTHER_MAIN, [Line("Records identified from:"), *_sources(counts, prefix)]),
        *([Box(IDENTIFIED, OTHER_ASIDE, lost)] if lost else []),
        *_reports(counts, prefix, OTHER_MAIN),
    ]


def _previous(flow: Record) -> list[Box]:
    earlier = _lines(
        flow,
        "",
        previous_studies="Studies included in previous version of review",
        previous_reports="Reports of studies included in previous version of review",
    )
    earlier += _if_any(flow, "", 1, no_longer_included="Of these, no longer included")
    total = _lines(
        flow,
        "",
        total_studies="Total studies included in review",
        total_reports="Reports of total included studies",
    )
    return [
        Box(HEADING, PREVIOUS, [Line("Previous studies")]),
        Box(IDENTIFIED, PREVIOUS, earlier),
        Box(TOTAL, MAIN, total),
    ]
