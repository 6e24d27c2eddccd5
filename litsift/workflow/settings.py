"""What holds for a whole review: double screening, the exclusion reasons and known articles."""

from collections.abc import Iterable
from typing import NamedTuple

from lfs.text import encodable
from streams.errors import BadRequestError
from streams.records.events import Settings
from streams.records.label import ABSTRACT, MAX_REASON_LENGTH, Stage, means_not_retrieved
from streams.records.opinions import identity
from streams.storage.sqlite.archive import Archive

MAX_REASONS, MAX_KNOWN = 50, 200
DEFAULT_REASONS = (
    "Wrong population",
    "Wrong intervention or exposure",
    "Wrong comparator",
    "Wrong outcome",
    "Wrong study design",
    "Wrong publication type",
)


class ReviewSettings(NamedTuple):
    """`reasons` are in the order in which they count. `known` articles are ids, DOIs or titles."""

    double_abstract: bool = False
    double_full_text: bool = False
    reasons: tuple[str, ...] = DEFAULT_REASONS
    known: tuple[str, ...] = ()

    @classmethod
    def of(cls, archive: Archive) -> ReviewSettings:
        """Return the latest value of each setting."""
        return cls(
            **{
                name: value
                for event in archive.events(Settings)
                for name in cls._fields
                if (value := getattr(event, name)) is not None
            }
        )

    def is_double(self, stage: Stage) -> bool:
        """Tell whether two reviewers decide each article at a stage."""
        return self.double_abstract if stage == ABSTRACT else self.double_full_text


def checked_reasons(reasons: Iterable[str]) -> tuple[str, ...]:
    """Return a list of reasons as it is stored, or raise `BadRequestError`.

    >>> checked_reasons([" Not a  trial", "", "not a trial", "Not retrieved", "Children"])
    ('Not a trial', 'Children')
    """
    # That a report was not retrieved has a box of its own.
    given = distinct_lines(reasons, "reasons", MAX_REASONS)
    if not (checked := tuple(one for one in given if not means_not_retrieved(one))):
        raise BadRequestError("give at least one reason for excluding a full text")
    return checked


def distinct_lines(lines: Iterable[str], what: str, limit: int) -> tuple[str, ...]:
    """Return short texts without blanks and repeats, or raise `BadRequestError`."""
    distinct: dict[str, str] = {}
    for line in [lines] if isinstance(lines, str) else lines:
        if len(text := " ".join(encodable(line).split())) > MAX_REASON_LENGTH:
            raise BadRequestError(f"{what} may have at most {MAX_REASON_LENGTH} characters each")
        if text:
            distinct.setdefault(identity(text), text)
    if len(distinct) > limit:
        raise BadRequestError(f"give at most {limit:,} {what}")
    return tuple(distinct.values())
