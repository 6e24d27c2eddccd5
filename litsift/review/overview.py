"""How things stand: the counts on every page, and the Team page."""

from datetime import UTC, datetime

from litsift.review import schemas
from litsift.review.card import opinion_of
from litsift.review.state import ReviewState


def visit(state: ReviewState, request: schemas.Visit, problem: str) -> schemas.Overview:
    """Note that a reviewer is here, and return the counts that they may see."""
    viewer, spec = state.viewer(request.reviewer), state.task_version.spec
    labels, status, double = state.labels, state.status, viewer.double_screening
    last_seen = state.sessions.visit(viewer.reviewer)
    since = request.since or datetime.fromtimestamp(int(last_seen), UTC)
    new, unindexed = state.ranking.arrivals(since)
    return schemas.Overview(
        task=schemas.Task(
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
        conflicts=len(labels.conflicts) * double,
        possible_duplicates=state.possible_duplicates(),
        double_screening=double,
        can_undo=state.sessions.last_step(viewer.reviewer) is not None,
        since=since,
        new=new,
        unindexed=unindexed,
        unlogged=len(labels.pending),
        problem=problem,
    )


def team(state: ReviewState) -> schemas.Team:
    """Return who has decided how much, how well they agree, and where they do not."""
    labels = state.labels
    ids = list(labels.conflicts)[: schemas.MAX_ROWS * state.sessions.double_screening]
    with state.archive.reading():
        stored = state.archive.articles(ids)
    conflicts = [
        schemas.Conflict(
            id=key,
            title=stored[key].article.title,
            opinions=[
                opinion_of(one, labels.criteria) for one in labels.standings[key].opinions.values()
            ],
        )
        for key in ids
        if key in stored
    ]
    return schemas.Team(
        reviewers=labels.tallies(), agreements=labels.agreements(), conflicts=conflicts
    )
