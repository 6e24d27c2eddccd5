"""What a reviewer may see of an article: nothing that could sway their own decision."""

from itertools import islice

from litsift.api.duplicates import groups_of
from litsift.review import replies, schemas
from litsift.review.card import card_of, opinion_of
from litsift.review.consensus import merge_conflict, state_seen
from litsift.review.ranking.queries import Viewer
from litsift.review.state import ReviewState
from streams.records.label import ABSTRACT, FULL_TEXT, NO_DECISION, NOT_RETRIEVED, STAGES, Stage
from streams.records.opinions import identity, in_effect


def article_card(
    state: ReviewState, viewer: Viewer, article_id: str, stage: Stage
) -> replies.Card | None:
    """Return an article as it stands at a stage, if the collection has it."""
    with state.archive.reading():
        group = state.archive.groups([article_id])
        article_id = group.get(article_id, article_id)
        records = groups_of(state.archive, dict(islice(group.items(), schemas.MAX_ROWS)))
        stored = state.archive.articles([article_id]).get(article_id)
        states = state.archive.states([article_id], state.task_version)
    if stored is None or not states.counted[0]:
        return None
    labels, reviewer = state.stages[stage], viewer.reviewer
    standing, withheld = (
        labels.standings.get(article_id),
        _withheld(state, viewer, article_id, stage),
    )
    explanation = None if withheld or stage == FULL_TEXT else state.results.explain(article_id)
    card = card_of(stored.article, explanation, state.task_version)
    card.stage, card.withheld, card.retracted = stage, withheld, bool(states.retracted[0])
    card.state = state_seen(standing, reviewer, double=state.is_double(stage))
    card.records = [replies.Citation(**one) for own in records for one in own["records"]]
    if stage == FULL_TEXT and not state.is_hidden(article_id, reviewer, ABSTRACT):
        card.sections = [(one.name, one.text) for one in stored.article.sections]
    _add_review(card, state, reviewer)
    if standing and withheld != "second_opinion":
        card.merge_conflict = merge_conflict(standing)
        card.decision = opinion_of(standing.said, labels.criteria)
        card.opinions = [opinion_of(one, labels.criteria) for one in standing.opinions.values()]
        card.in_conflict, card.final = standing.in_conflict, bool(standing.final)
        card.has_own_opinion = reviewer in standing.opinions
    if not card.in_conflict:
        card.own_note, card.own_labels = _typed(state, reviewer, article_id, stage)
    return card


def assessment(state: ReviewState, reviewer: str, article_id: str) -> replies.Assessment | None:
    """Return what has become of an article's full text, if a reviewer may know."""
    standing = state.stages[FULL_TEXT].standings.get(article_id)
    if standing is None or awaits(state, reviewer, article_id):
        return None
    if standing.decision == NO_DECISION:
        return "conflict" if standing.in_conflict else None
    if standing.decision == 1:
        return "included"
    return "not_retrieved" if standing.reason(()) == NOT_RETRIEVED else "excluded"


def tags_seen(state: ReviewState, reviewer: str, article_id: str) -> list[str]:
    """Return an article's tags, unless they could tell a first opinion."""
    return [] if awaits(state, reviewer, article_id) else state.events.tags.of(article_id)


def awaits(state: ReviewState, reviewer: str, article_id: str) -> bool:
    """Tell whether a first opinion on an article awaits a reviewer, at either stage."""
    return any(state.is_hidden(article_id, reviewer, stage) for stage in STAGES)


def _withheld(
    state: ReviewState, viewer: Viewer, article_id: str, stage: Stage
) -> replies.Withheld | None:
    if state.is_hidden(article_id, viewer.reviewer, stage):
        return "second_opinion"
    ranked = state.ranking.articles(viewer, [article_id]).get(article_id)
    is_audit = stage == ABSTRACT and ranked and ranked.audited and ranked.decision is None
    return "audit" if is_audit else None


def _add_review(card: replies.Card, state: ReviewState, reviewer: str) -> None:
    card.tags, card.full_text = (
        tags_seen(state, reviewer, card.id),
        assessment(state, reviewer, card.id),
    )
    # A first reviewer fetches the PDF only of an article that they would include.
    if state.is_hidden(card.id, reviewer, ABSTRACT):
        return
    if attached := state.events.attachments.get(card.id):
        card.pdf = replies.Pdf(name=attached.name, pages=attached.pages, digest=attached.digest)
    if others := state.events.studies.reports(card.id) - {card.id}:
        card.same_study = dict(state.archive.titles(others))


def _typed(
    state: ReviewState, reviewer: str, article_id: str, stage: Stage
) -> tuple[str, dict[str, int]]:
    """Return a reviewer's note and marks: from their decision, a skip, or a decision undone."""
    log = state.stages[stage].log(article_id)
    standing, ever = (
        [one.label for one in entries if identity(one.label.reviewer) == reviewer]
        for entries in (in_effect(log), log)
    )
    if any(draft := state.sessions.draft(reviewer, article_id)):
        return draft
    decided = [one for one in (*ever, *standing) if one.label != NO_DECISION]
    return (decided[-1].note, decided[-1].labels) if decided else ("", {})
