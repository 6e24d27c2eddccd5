"""What the JSON API says of duplicates."""

from pydantic import BaseModel


class Citation(BaseModel):
    """One record's own fields, and the sources that brought it."""

    id: str
    title: str
    authors: list[str]
    journal: str
    date: str
    volume: str
    issue: str
    pages: str
    doi: str
    abstract: str
    sources: list[str]


class PossiblePair(BaseModel):
    """Two records that may be one article, and the fields in which they `differ`."""

    records: list[Citation]
    differ: list[str]


class Undecided(BaseModel):
    """An article that a merge or a split has left without a decision."""

    id: str
    title: str
    reason: str


class Duplicates(BaseModel):
    """The first of the `total` pairs that wait for an answer."""

    total: int
    pairs: list[PossiblePair]
    look_again: list[Undecided]
