"""Which article a reviewer gets next, and what they may see of it."""

from collections import Counter
from itertools import islice

from lfs.hashing import Draw, id_hashes, uniform
from litsift.api.duplicates import groups_of
from litsift.defaults import Strategy
from litsift.review import replies, schemas
from litsift.review.card import card_of, opinion_of
from litsift.review.consensus import is_hidden, merge_conflict, state_seen
from litsift.review.ranking.queries import Viewer
from litsift.review.ranking.store import Mark
from litsift.review.session_store import HandOut
from litsift.review.state import ReviewState
from streams.records.label import NO_DECISION
from streams.records.opinions import identity, in_effect

# The share of hand-outs that come from the audit sample, while it has undecided articles.
_AUDIT_SHARE = 0.125


def hand_out(state: ReviewState, request: schemas.NextRequest) -> replies.Next:
    """Give a reviewer an article, which they keep until they decide or skip it."""
    state.check_named(request.reviewer)
    viewer, held = state.viewer(request.reviewer), state.sessions.hand_outs()
    own = held.pop(viewer.reviewer, None)
    kept = [own.id] if own and own.strategy == request.strategy else []
    holders = Counter(one.id for one in held.values())
    ranked = state.ranking.articles(viewer, [*kept, *holders, *viewer.skipped])
    skipped = {key for key in viewer.skipped if key in ranked and ranked[key].decision is None}
    wanted = {key for key, one in ranked.items() if one.to_decide} - skipped
    # With double screening, two people may hold an article that no one has decided.
    places = {key: 1 + (viewer.double_screening and not ranked[key].awaiting) for key in wanted}
    with_others = {key for key in wanted if holders[key] >= places[key]}
    without, card = skipped | with_others, None
    article_id = next((key for key in kept if key in wanted - with_others), None)
    while not card and (article_id := article_id or _choose(state, viewer, request, without)):
        # An article may have been deleted since the ranking was made.
        card = article_card(state, viewer, article_id)
        without, article_id = without | {article_id}, None
    state.sessions.hand_out(viewer.reviewer, HandOut(card.id, request.strategy) if card else None)
    return replies.Next(article=card, skipped=len(skipped), with_others=len(with_others))


def article_card(state: ReviewState, viewer: Viewer, article_id: str) -> replies.Card | None:
    """Return an article without what could sway the viewer, if the collection has it."""
    with state.archive.reading():
        group = state.archive.groups([article_id])
        article_id = group.get(article_id, article_id)
        records = groups_of(state.archive, dict(islice(group.items(), schemas.MAX_ROWS)))
        stored = state.archive.articles([article_id]).get(article_id)
        states = state.archive.states([article_id], state.task_version)
    if stored is None or not states.counted[0]:
        return None
    labels, reviewer, double = state.labels, viewer.reviewer, viewer.double_screening
    standing = labels.standings.get(article_id)
    ranked = state.ranking.articles(viewer, [article_id]).get(article_id)
    undecided = not standing or standing.decision == NO_DECISION
    withheld: replies.Withheld | None = None
    if is_hidden(standing, reviewer, double=double):
        withheld = "second_opinion"
    elif ranked and ranked.audited and undecided:
        withheld = "audit"
    explanation = None if withheld else state.results.explain(article_id)
    card = card_of(stored.article, explanation, state.task_version)
    card.withheld, card.retracted = withheld, bool(states.retracted[0])
    card.state = state_seen(standing, reviewer, double=double)
    card.records = [replies.Citation(**one) for own in records for one in own["records"]]
    if standing and withheld != "second_opinion":
        card.merge_conflict = merge_conflict(standing)
        card.decision = opinion_of(standing.said, labels.criteria)
        card.opinions = [opinion_of(one, labels.criteria) for one in standing.opinions.values()]
        card.in_conflict, card.final = standing.in_conflict, standing.final
        card.has_own_opinion = reviewer in standing.opinions
    if not card.in_conflict:
        card.own_note, card.own_labels = _typed(state, reviewer, article_id)
    return card


def _typed(state: ReviewState, reviewer: str, article_id: str) -> tuple[str, dict[str, int]]:
    """Return a reviewer's note and marks: from their decision, a skip, or a decision undone."""
    log = state.labels.log(article_id)
    standing, ever = (
        [one.label for one in entries if identity(one.label.reviewer) == reviewer]
        for entries in (in_effect(log), log)
    )
    if any(draft := state.sessions.draft(reviewer, article_id)):
        return draft
    decided = [one for one in (*ever, *standing) if one.label != NO_DECISION]
    return (decided[-1].note, decided[-1].labels) if decided else ("", {})


def _choose(
    state: ReviewState, viewer: Viewer, request: schemas.NextRequest, without: set[str]
) -> str | None:
    """Return a second opinion, or now and then an audit, or else the first in the asked order."""
    ranking, strategy = state.ranking, request.strategy
    moment = f"{request.reviewer} {len(state.labels.standings)} {len(viewer.skipped)}"
    chosen = ranking.second_opinion_id(viewer, without)
    if not chosen and uniform(id_hashes([moment]), Draw.AUDIT)[0] < _AUDIT_SHARE:
        chosen = ranking.next_id(viewer, Strategy.RANDOM, without, Mark.AUDIT)
    if not chosen and strategy == Strategy.RELEVANT:
        chosen = ranking.next_id(viewer, strategy, without, Mark.READ_FIRST)
    return chosen or ranking.next_id(viewer, strategy, without)
