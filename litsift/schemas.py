"""The records' JSON Schemas. Fields may be added, so every schema allows unknown ones."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from lfs.article import MAX_ID_LENGTH, Article
from streams.records.alert import Alert
from streams.records.article import MAX_REVISION, Rejection
from streams.records.label import MAX_NOTE_LENGTH, MAX_REVIEWER_LENGTH
from streams.records.lf_output import MAX_TITLE_LENGTH

_Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)]
_Revision = Annotated[int, Meta(ge=0, lt=MAX_REVISION)]
_Share = Annotated[float, Meta(ge=0, le=1)]
_Title = Annotated[str, Meta(max_length=MAX_TITLE_LENGTH)]
_Votes = dict[str, _Share | None]
_Given = Literal[0, 1, "retract"]

_ArticleRecord = msgspec.defstruct(
    "Article",
    [
        ("id", _Id | int),
        *(
            (field.name, field.type | None, None)
            for field in msgspec.structs.fields(Article)
            if field.name not in ("id", "date")
        ),
        ("date", str | int | None, None),
        ("revision", _Revision | None, None),
        ("deleted", bool | None, None),
    ],
    namespace={"__doc__": "An article, or its deletion. Null, empty and absent mean unknown."},
)


class Label(Struct):
    """A person's decision: `label` for the whole article, or `labels` for some criteria."""

    id: _Id | int
    label: _Given | None = None
    labels: dict[str, _Given] = {}
    reviewer: Annotated[str, Meta(max_length=MAX_REVIEWER_LENGTH)] = ""
    note: Annotated[str, Meta(max_length=MAX_NOTE_LENGTH)] = ""


class LFOutputs(Struct):
    """Votes on an article. The fields after `model` are for litsift's own workers."""

    id: _Id | int
    votes: _Votes
    revision: _Revision | None = None
    model: int | None = None
    title: _Title | None = None
    duplicate_of: str | None = None
    retracted: bool = False
    deleted: bool = False
    decision: dict[str, Any] | None = None


class Criterion(Struct):
    """How an article stands on one criterion."""

    probability: _Share
    met: bool


class Prediction(Struct):
    """Of an id's predictions, the one with the highest `sequence` is the newest."""

    id: _Id
    revision: _Revision
    sequence: _Revision
    task: str
    model: int
    probability: _Share
    relevant: bool
    source: Literal["model", "human"]
    uncertainty: _Share
    evidence: bool
    criteria: dict[str, Criterion]
    votes: _Votes
    failed: list[str] = []
    votes_model: int | None = None
    label: Literal[0, 1] | None = None
    labels: dict[str, Literal[0, 1]] = {}
    model_probability: _Share | None = None
    provisional: bool = False
    change: Literal["entered", "left"] | None = None
    duplicate_of: _Id | None = None
    retracted: bool = False
    deleted: bool = False


_OF_TOPIC: dict[str, type[Struct]] = {
    "articles": _ArticleRecord,
    "lf-outputs": LFOutputs,
    "predictions": Prediction,
    "alerts": Alert,
    "labels": Label,
    "dead-letters": Rejection,
}


def schemas() -> dict[str, dict[str, Any]]:
    """Return the schema of each topic's records."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {topic: dialect | msgspec.json.schema(record) for topic, record in _OF_TOPIC.items()}
