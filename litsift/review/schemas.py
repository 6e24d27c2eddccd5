"""What the JSON API takes and gives. Its OpenAPI description is made from these."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, Field

from lfs.article import MAX_ID_LENGTH
from litsift.api.collection import ImportCounts
from litsift.defaults import Strategy
from litsift.review.duplicate_schemas import Citation
from streams.records.label import MAX_NOTE_LENGTH, MAX_REVIEWER_LENGTH

MAX_SEARCH_LENGTH = 500
MAX_ROWS = 200

Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH)]
Probability = Annotated[float, Field(ge=0, le=1)]
Answer = Annotated[
    int | str | None, Field(description="1 or 0, yes or no, include or exclude, or retract")
]
Date = Annotated[str, Field(max_length=50, description="A year, a month or a day")]
Withheld = Literal["audit", "second_opinion"]
Show = Literal[
    "all",
    "relevant",
    "irrelevant",
    "undecided",
    "decided",
    "included",
    "excluded",
    "skipped",
    "alerts",
    "retracted",
]


class Reviewer(BaseModel):
    """Who asks. Names that differ only in case or spacing are one reviewer."""

    reviewer: Annotated[str, Field(max_length=MAX_REVIEWER_LENGTH)] = ""


class NextRequest(Reviewer):
    """A reviewer, and the order in which they read."""

    strategy: Strategy = Strategy.RELEVANT


class OneArticle(Reviewer):
    """A reviewer and an article."""

    id: Id


class Skip(OneArticle):
    """An article to put aside, with the note that was begun."""

    note: Annotated[str, Field(max_length=MAX_NOTE_LENGTH)] = ""


class Visit(Reviewer):
    """A poll from the page. `since` ends the previous visit, as this one's first poll said."""

    since: AwareDatetime | None = None


class Decision(Reviewer):
    """A label record. With `settle`, it is the team's last word on the article."""

    id: str | int
    label: Answer = None
    labels: dict[str, Answer] = {}
    note: Annotated[str, Field(max_length=MAX_NOTE_LENGTH)] = ""
    settle: bool = False


class PairAnswer(OneArticle):
    """Says that a record is the same article as some others, or is not, or takes that back."""

    other_ids: Annotated[list[Id], Field(min_length=1, max_length=MAX_ROWS)]
    pair: Literal["merge", "split", "retract"]


class ImportNumber(BaseModel):
    """An import, as the list numbers it."""

    number: int


class Filter(Reviewer):
    """The conditions that a listed or exported article must all meet."""

    text: Annotated[str, Field(max_length=MAX_SEARCH_LENGTH)] = ""
    show: Show = "all"
    min_probability: Probability = 0
    max_probability: Probability = 1
    published_from: Date = ""
    published_to: Date = ""
    since: Annotated[AwareDatetime | None, Field(description="Added at or after this")] = None


class Search(Filter):
    """One page of the articles that meet a filter."""

    sort: Literal["score", "published", "added"] = "score"
    offset: Annotated[int, Field(ge=0, le=10**9)] = 0
    limit: Annotated[int, Field(ge=1, le=MAX_ROWS)] = 25


class Export(Filter):
    """What to export, and in which format. With no condition, duplicates are exported too."""

    format: Literal["jsonl", "csv", "xlsx", "ris", "bib", "xml"] = "jsonl"


class Settings(BaseModel):
    """What holds for the whole team."""

    double_screening: bool


class Span(BaseModel):
    """A run of text. `lfs` matched it; `side` is the vote of the strongest of them."""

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


class Card(BaseModel):
    """An article as a reviewer sees it. What could sway them is `withheld` until they decide."""

    id: str
    title: list[Span]
    abstract: list[Paragraph]
    authors: list[str]
    journal: str
    date: str
    terms: list[str]
    links: dict[str, str]
    records: Annotated[list[Citation], Field(description="If it has several ids")] = []
    merge_conflict: Annotated[str, Field(description="How its parts were decided")] = ""
    retracted: bool = False
    withheld: Withheld | None = None
    why: Why | None = None
    decision: Opinion | None = None
    opinions: list[Opinion] = []
    in_conflict: bool = False
    own_labels: dict[str, int] = {}
    own_note: str = ""


class Next(BaseModel):
    """The article, or null if none is left. The counts are of this reviewer's undecided ones."""

    article: Card | None
    skipped: int
    with_others: int


class Recorded(BaseModel):
    """How many decisions were new. The labels of `unknown` ids wait for their articles."""

    recorded: int
    unknown: list[str]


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


class Found(BaseModel):
    """A page of articles, and how many there are in all."""

    total: int
    articles: list[Row]


class Task(BaseModel):
    """The collection's task. `criteria` maps their names to their descriptions."""

    name: str
    description: str
    guidelines: str
    criteria: dict[str, str]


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
    since: datetime
    new: int = 0
    unindexed: int = 0
    unlogged: Annotated[int, Field(description="Sent to Kafka, and not yet in this folder")]
    problem: str = ""


class Tally(BaseModel):
    """One reviewer's decisions."""

    reviewer: str
    decided: int
    relevant: int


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


class Team(BaseModel):
    """The reviewers, their agreement, and the oldest conflicts. The overview counts them all."""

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
    problems: list[str] = field(default_factory=list)
