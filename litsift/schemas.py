"""The records' JSON Schemas. Fields may be added, so every schema allows unknown ones."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from lfs.article import Article
from streams.records.alert import Alert
from streams.records.article import Id, Rejection, Revision
from streams.records.label import ABSTRACT, MAX_NOTE_LENGTH, MAX_REVIEWER_LENGTH, Keys, Stage
from streams.records.lf_output import MAX_TITLE_LENGTH
from streams.records.pair import Answer
from streams.records.prediction import Prediction
from streams.records.votes import Vote

_Title = Annotated[str, Meta(max_length=MAX_TITLE_LENGTH)]
_Given = Literal[0, 1, "retract"]

_ArticleRecord = msgspec.defstruct(
    "Article",
    [
        ("id", Id | int),
        *(
            (field.name, field.type | None, None)
            for field in msgspec.structs.fields(Article)
            if field.name not in ("id", "date")
        ),
        ("date", str | int | None, None),
        ("revision", Revision | None, None),
        ("deleted", bool | None, None),
    ],
    namespace={"__doc__": "An article, or its deletion. Null, empty and absent mean unknown."},
)


class Label(Struct):
    """A person's decision: `label` for the whole article, or `labels` for some criteria.

    With `pair`, it merges the article with `other_id`, or splits them.
    """

    id: Id | int
    label: Literal[0, 1, "maybe", "not retrieved", "retract"] | None = None
    labels: dict[str, _Given] = {}
    reviewer: Annotated[str, Meta(max_length=MAX_REVIEWER_LENGTH)] = ""
    note: Annotated[str, Meta(max_length=MAX_NOTE_LENGTH)] = ""
    stage: Stage = ABSTRACT
    reason: str = ""
    conflicts_with: str = ""
    key: str = ""
    undoes: Keys = ()
    claims: Keys = ()
    informed: bool = False
    bulk: str = ""
    other_id: Id | int | None = None
    pair: Answer | None = None


class LFOutputs(Struct):
    """Votes on an article. The fields after `model` are for litsift's own workers."""

    id: Id | int
    votes: dict[str, Vote]
    revision: Revision | None = None
    model: int | None = None
    title: _Title | None = None
    duplicate_of: str | None = None
    retracted: bool = False
    deleted: bool = False
    decision: dict[str, Any] | None = None


_OF_TOPIC: dict[str, type] = {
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
