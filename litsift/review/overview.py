"""How things stand: the counts on every page, and the Team page."""

from datetime import UTC, datetime

from litsift.review import replies, schemas
from litsift.review.card import opinion_of
from litsift.review.consensus import merge_conflict
from litsift.review.state import ReviewState


def visit(state: ReviewState, request: schemas.Visit, problem: str) -> replies.Overview:
    """Note that a reviewer is here, and return the counts that they may see."""
    viewer, spec = state.viewer(request.reviewer), state.task_version.spec
    labels, status, double = state.labels, state.status, viewer.double_screening
    last_seen = state.sessions.visit(viewer.reviewer)
    since = request.since or datetime.fromtimestamp(int(last_seen), UTC)
    new, unindexed = state.ranking.arrivals(since)
    return replies.Overview(
        task=replies.Task(
            name=spec.name,
            description=spec.description,
            guidelines=spec.guidelines,
            criteria={name: one.description for name, one in spec.criteria.items()},
        ),
        version=f"{status.version}.{labels.position}.{double:d}.{unindexed}",
        model=status.model,
        learning=not status.learned or status.log_position < labels.position,
        articles=status.articles,
        **state.ranking.counts(viewer)._asdict(),
        conflicts=len(labels.conflicts),
        possible_duplicates=state.possible_duplicates(),
        double_screening=double,
        can_undo=state.sessions.last_step(viewer.reviewer) is not None,
        since=since,
        new=new,
        unindexed=unindexed,
        unlogged=len(labels.pending),
        problem=problem,
    )


def team(state: ReviewState, asked: schemas.TeamPage) -> replies.Team:
    """Return who has decided how much, how well they agree, and where they do not."""
    labels, viewer = state.labels, state.viewer(asked.reviewer)
    ids = sorted(labels.conflicts, key=lambda key: (labels.log(key)[0].time, key))
    ids = ids[asked.offset : asked.offset + asked.limit]
    with state.archive.reading():
        stored = state.archive.articles(ids)
    conflicts = [
        replies.Conflict(
            id=key,
            title=stored[key].article.title,
            opinions=[
                opinion_of(one, labels.criteria) for one in labels.standings[key].opinions.values()
            ],
            merge_conflict=merge_conflict(labels.standings[key]),
        )
        for key in ids
        if key in stored
    ]
    return replies.Team(
        reviewers=labels.tallies(viewer.reviewer, double=viewer.double_screening),
        agreements=labels.agreements(),
        conflicts=conflicts,
    )
