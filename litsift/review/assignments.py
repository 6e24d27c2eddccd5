"""Which article a reviewer gets next."""

from collections import Counter

from lfs.hashing import Draw, id_hashes, uniform
from litsift.defaults import Strategy
from litsift.review import replies, schemas
from litsift.review.ranking.queries import Viewer
from litsift.review.ranking.store import Mark
from litsift.review.session_store import HandOut
from litsift.review.state import ReviewState
from litsift.review.viewed import article_card
from streams.records.label import ABSTRACT, FULL_TEXT, NO_DECISION, Stage

# The share of hand-outs that come from the audit sample, while it has undecided articles.
_AUDIT_SHARE = 0.125


def hand_out(state: ReviewState, request: schemas.NextRequest) -> replies.Next:
    """Give a reviewer an article, which they keep until they decide or skip it."""
    state.check_named(request.stage, request.reviewer)
    if request.stage == FULL_TEXT:
        return _hand_out_full_text(state, state.viewer(request.reviewer))
    viewer, held = state.viewer(request.reviewer), state.sessions.hand_outs()
    own = held.pop(viewer.reviewer, None)
    kept = [own.id] if own and own.strategy == request.strategy else []
    holders = Counter(one.id for one in held.values() if one.strategy != FULL_TEXT)
    ranked = state.ranking.articles(viewer, [*kept, *holders, *viewer.skipped])
    skipped = {key for key in viewer.skipped if key in ranked and ranked[key].decision is None}
    wanted = {key for key, one in ranked.items() if one.to_decide} - skipped
    with_others = _with_others(state, viewer.reviewer, ABSTRACT, wanted, holders)
    without, card = skipped | with_others, None
    article_id = next((key for key in kept if key in wanted - with_others), None)
    while not card and (article_id := article_id or _choose(state, viewer, request, without)):
        # An article may have been deleted since the ranking was made.
        card = article_card(state, viewer, article_id, ABSTRACT)
        without, article_id = without | {article_id}, None
    state.sessions.hand_out(viewer.reviewer, HandOut(card.id, request.strategy) if card else None)
    return replies.Next(article=card, skipped=len(skipped), with_others=len(with_others))


def full_texts_left(state: ReviewState, reviewer: str) -> list[str]:
    """Return the reports that a reviewer has yet to assess.

    With double screening of abstracts, a report goes forward only on the second opinion.
    """
    abstracts, reports = state.labels.standings, state.stages[FULL_TEXT].standings
    needs_two = state.is_double(ABSTRACT)

    def is_open(key: str) -> bool:
        if (standing := reports.get(key)) is None or state.is_hidden(key, reviewer, FULL_TEXT):
            return True
        return standing.decision == NO_DECISION and not standing.in_conflict

    forward = (
        key for key in state.labels.included if not (needs_two and abstracts[key].only_reviewer)
    )
    return state.ranking.ranked(filter(is_open, forward))


def _hand_out_full_text(state: ReviewState, viewer: Viewer) -> replies.Next:
    """A reviewer keeps what they hold. Then come reports with a PDF, second opinions first."""
    reviewer, pdfs = viewer.reviewer, state.events.attachments
    held = {
        who: one.id for who, one in state.sessions.hand_outs().items() if one.strategy == FULL_TEXT
    }
    own, holders = held.pop(reviewer, None), Counter(held.values())
    left = full_texts_left(state, reviewer)
    skipped = set(viewer.skipped).intersection(left)
    awaiting = {key for key in left if state.is_hidden(key, reviewer, FULL_TEXT)}
    with_others = _with_others(state, reviewer, FULL_TEXT, set(left) - skipped, holders)
    free = (key for key in left if key not in skipped and key not in with_others)
    in_order = sorted(free, key=lambda key: (key != own, key not in pdfs, key not in awaiting))
    card = next(
        filter(None, (article_card(state, viewer, key, FULL_TEXT) for key in in_order)), None
    )
    state.sessions.hand_out(reviewer, HandOut(card.id, FULL_TEXT) if card else None)
    return replies.Next(article=card, skipped=len(skipped), with_others=len(with_others))


def _with_others(
    state: ReviewState, reviewer: str, stage: Stage, ids: set[str], holders: Counter[str]
) -> set[str]:
    """With double screening, two people may hold an article that no one has decided."""
    double = state.is_double(stage)
    return {
        key
        for key in ids & holders.keys()
        if holders[key] >= 1 + (double and not state.is_hidden(key, reviewer, stage))
    }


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
