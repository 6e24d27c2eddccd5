"""Decides or tags all the articles of a filtered list, and takes such an action back."""

from collections.abc import Iterator
from uuid import uuid4

from litsift.review import replies, schemas
from litsift.review.assignments import full_texts_left
from litsift.review.errors import RefusedError
from litsift.review.state import ReviewState
from litsift.wording import counted
from litsift.workflow.tags import checked_tag
from streams.records.events import BulkDecision, Tagging
from streams.records.label import ABSTRACT, FULL_TEXT, NO_DECISION, NOT_RETRIEVED, Label
from streams.records.opinions import identity, in_effect

MAX_BULK = 50_000
_DECISIONS = {"include": "included", "exclude": "excluded", "not_retrieved": NOT_RETRIEVED}


def planned(
    state: ReviewState, asked: schemas.BulkAction, ids: set[str]
) -> tuple[Tagging | BulkDecision, list[str]]:
    """Return an action's event, and the articles to decide. It changes no decision that stands."""
    if len(ids) != asked.total:
        raise RefusedError(
            f"the list now has {counted(len(ids), 'article')}, so nothing was done; reload it"
        )
    if len(ids) > MAX_BULK:
        raise RefusedError(f"a bulk action takes at most {MAX_BULK:,} articles; narrow the list")
    key, viewer = asked.key or uuid4().hex, state.viewer(asked.reviewer)
    if asked.action in ("tag", "untag"):
        tag, removed = checked_tag(asked.name), asked.action == "untag"
        tagged = tuple(sorted(ids))
        return Tagging(tagged, tag, removed, in_bulk=True, key=key, reviewer=asked.reviewer), []
    stage = FULL_TEXT if asked.action == "not_retrieved" else ABSTRACT
    state.check_named(stage, asked.reviewer)
    if stage == FULL_TEXT:
        left = ids.intersection(full_texts_left(state, viewer.reviewer))
        undecided = sorted(left - state.events.attachments.keys())
    else:
        undecided = [
            own for own, one in state.ranking.articles(viewer, ids).items() if one.to_decide
        ]
    if not undecided:
        raise RefusedError(
            "none of these articles is still open, and a bulk action changes no decision"
        )
    given = asked.model_dump(include=schemas.CONDITIONS, exclude_defaults=True)
    conditions = ", ".join(
        f"{name} {value}".replace("_", " ", name.count("_")) for name, value in given.items()
    )
    parts = stage, _DECISIONS[asked.action], len(undecided), conditions or "no filter"
    return BulkDecision(*parts, key=key, reviewer=asked.reviewer), undecided


def labels_of(event: BulkDecision, ids: list[str]) -> Iterator[tuple[str, Label]]:
    """Yield the labels that carry out a bulk decision."""
    label, reason = int(event.decision == "included"), NOT_RETRIEVED * (event.stage == FULL_TEXT)
    for one in ids:
        yield (
            one,
            Label(
                one,
                label,
                {},
                event.reviewer,
                key=uuid4().hex,
                stage=event.stage,
                reason=reason,
                bulk=event.key,
            ),
        )


def undoing(state: ReviewState, event: BulkDecision) -> Iterator[tuple[str, Label]]:
    """Yield the labels that take a bulk decision back. What was decided since stays."""
    index = state.stages[event.stage]
    for key in index.standings:
        for label, *_ in in_effect(index.log(key)):
            if label.bulk == event.key:
                yield (
                    key,
                    Label(
                        label.id,
                        NO_DECISION,
                        {},
                        label.reviewer,
                        key=uuid4().hex,
                        undoes=(label.key,),
                        stage=event.stage,
                        bulk=event.key,
                    ),
                )


def last_action(state: ReviewState, reviewer: str) -> replies.BulkDone | None:
    """Return a reviewer's last bulk action of this round that has not been undone."""
    own = [one for one in state.events.bulk_actions if identity(one.reviewer) == reviewer]
    return described(own[-1]) if own and own[-1].time >= state.events.rounds.began else None


def described(event: Tagging | BulkDecision) -> replies.BulkDone:
    """Say what an action did."""
    if isinstance(event, BulkDecision):
        text = f"Marked {counted(event.articles, 'article')} as {event.decision}"
    else:
        verb = "Untagged" if event.removed else "Tagged"
        text = f"{verb} {counted(len(event.ids), 'article')}: {event.tag}"
    return replies.BulkDone(key=event.key, description=text)
