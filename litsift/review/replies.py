"""What the JSON API gives. Its OpenAPI description is made from these."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from litsift.api.summary import ImportCounts
from streams.records.label import ABSTRACT, Stage

Withheld = Literal["audit", "second_opinion"]
Assessment = Literal["included", "excluded", "not_retrieved", "conflict"]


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


class Span(BaseModel):
    """A run of text. `lfs` matched it; `side` is the strongest one's vote, a rule's first."""

    text: str
    lfs: list[str] = []
    side: Literal["for", "against"] | None = None
    learned: bool = False


class Paragraph(BaseModel):
    """One part of an abstract."""

    heading: str
    spans: list[Span]


class Reason(BaseModel):
    """An LF that voted, with the log-odds that it added to its criterion."""

    lf: str
    criterion: str
    description: str
    weight: float
    words: list[str]
    absent: Annotated[bool, Field(description="It voted because it found none of its words")] = (
        False
    )


class Why(BaseModel):
    """The model's own score, whatever people have decided."""

    model: int
    probability: float
    provisional: bool = False
    criteria: dict[str, float]
    reasons: list[Reason]


class Opinion(BaseModel):
    """What one reviewer says, or what stands. `label` is null where nothing is decided."""

    label: int | None
    labels: dict[str, int]
    reviewer: str
    note: str
    labelled_at: str
    maybe: bool = False
    reason: str = ""


class Pdf(BaseModel):
    """An article's attached file."""

    name: str
    pages: int
    digest: str


class Card(BaseModel):
    """An article as a reviewer sees it. What could sway them is `withheld` until they decide."""

    id: str
    stage: Stage = ABSTRACT
    title: list[Span]
    abstract: list[Paragraph]
    authors: list[str]
    journal: str
    date: str
    terms: list[str]
    links: dict[str, str]
    records: Annotated[list[Citation], Field(description="If it has several ids")] = []
    tags: list[str] = []
    pdf: Pdf | None = None
    sections: Annotated[list[tuple[str, str]], Field(description="At the full-text stage")] = []
    same_study: Annotated[dict[str, str], Field(description="Other reports' titles, by id")] = {}
    full_text: Assessment | None = None
    merge_conflict: Annotated[str, Field(description="How its parts were decided")] = ""
    retracted: bool = False
    withheld: Withheld | None = None
    why: Why | None = None
    decision: Opinion | None = None
    opinions: list[Opinion] = []
    in_conflict: bool = False
    final: Annotated[bool, Field(description="The decision is a settlement, or has no name")] = (
        False
    )
    has_own_opinion: bool = False
    own_labels: dict[str, int] = {}
    own_note: str = ""
    state: Annotated[
        str, Field(description="Names the decisions shown; a save gives it as `seen`")
    ] = ""


class Next(BaseModel):
    """The article, or null if none is left. The counts are of this reviewer's undecided ones."""

    article: Card | None
    skipped: int
    with_others: int


class Recorded(BaseModel):
    """How many decisions were new. The labels of `unknown` ids wait for their articles.

    Reviewers now disagree on the `conflicts`. On the `overruled`, a settlement still stands.
    """

    recorded: int
    unknown: list[str]
    conflicts: list[str]
    overruled: list[str]


class Row(BaseModel):
    """An article in a list. `probability` is null where it is withheld."""

    id: str
    title: str
    journal: str
    date: str
    probability: float | None
    decision: int | None
    in_conflict: bool
    retracted: bool
    maybe: bool = False
    full_text: Assessment | None = None
    tags: list[str] = []


class BulkDone(BaseModel):
    """A bulk action, by the `key` that undoes it."""

    key: str
    description: str


class FullTexts(BaseModel):
    """How the second stage stands for a reviewer."""

    decided: int
    included: int
    left: int
    conflicts: int
    double_screening: bool
    can_undo: bool


class Found(BaseModel):
    """A page of articles, and how many there are in all."""

    total: int
    articles: list[Row]


class Task(BaseModel):
    """The collection's task. `criteria` maps their names to their descriptions.

    They are `independent` if they are topics.
    """

    name: str
    description: str
    guidelines: str
    criteria: dict[str, str]
    independent: bool = False


class Overview(BaseModel):
    """How things stand. `version` changes whenever the collection has."""

    task: Task
    version: str
    model: int
    learning: Annotated[bool, Field(description="The ranking lags behind the decisions")]
    articles: int
    decided: int
    included: int
    left: Annotated[int, Field(description="For this reviewer, skipped articles too")]
    retracted: int
    conflicts: int
    possible_duplicates: int
    double_screening: bool
    can_undo: bool
    full_texts: FullTexts
    reasons: list[str]
    tags: list[str]
    last_bulk: BulkDone | None
    round: int
    stopped: Annotated[bool, Field(description="Screening of this round's abstracts")]
    needs_setup: bool
    since: datetime
    new: int = 0
    unindexed: int = 0
    unlogged: Annotated[int, Field(description="Sent to Kafka, and not yet in this folder")]
    problem: str = ""
    reviewer: Annotated[str | None, Field(description="The name that the link fixes")] = None
    lead: bool = True


class Tally(BaseModel):
    """One reviewer's decisions. The `hidden` ones await the viewer, and are not `relevant`."""

    reviewer: str
    decided: int
    relevant: int
    hidden: int


class Agreement(BaseModel):
    """Two reviewers on the articles that both decided. `kappa` is Cohen's."""

    reviewers: tuple[str, str]
    articles: int
    agreed: int
    kappa: float | None


class Conflict(BaseModel):
    """An article on which reviewers disagree."""

    id: str
    title: str
    opinions: list[Opinion]
    merge_conflict: str = ""


class Team(BaseModel):
    """The reviewers, their agreement, and a page of conflicts. The overview counts them all."""

    reviewers: list[Tally]
    agreements: list[Agreement]
    conflicts: list[Conflict]


class Progress(BaseModel):
    """The Progress page. `curve` holds pairs of read and found; the rest is as in the commands."""

    curve: list[tuple[int, int]]
    stopping: dict[str, Any]
    status: dict[str, Any]
    evaluation: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Uploaded(ImportCounts):
    """What a file did. On Kafka its records are `published`, and are counted a moment later."""

    published: int = 0
    decisions: int = 0
    repeats: str = ""
    disputed: int = 0
    replaced: int = 0
    unknown: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class Flow(BaseModel):
    """A round's `counts` as in `litsift prisma --json`, its diagram, and its methods."""

    counts: dict[str, Any]
    boxes: list[dict[str, Any]]
    methods: str
    status: Annotated[dict[str, Any] | None, Field(description="Unless the round is closed")]


class Protocol(BaseModel):
    """The task file's `text`, or the `problem` with editing it, and what each known name finds."""

    text: str = ""
    digest: str = ""
    problem: str = ""
    known: dict[str, list[str]]
