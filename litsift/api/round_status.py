"""How the present round stands: what is new, how much of it to read, and what was retracted."""

import heapq
from collections.abc import Collection

from litsift.api.labelling import labelled_at
from litsift.prisma.flow import AUTOMATION, AWAITING_SCREENING, Flow
from litsift.workflow.outcomes import Step
from streams.steps.score import Record
from streams.storage.sqlite.archive import Archive

_LIKELIEST = 10


def round_status(archive: Archive, flow: Flow) -> Record:
    """Return what `litsift rounds --json` prints."""
    rounds, test = flow.rounds, flow.test
    waiting = flow.members(AWAITING_SCREENING) - flow.members(Step.IN_CONFLICT)
    unread = waiting | flow.members(AUTOMATION)
    return {
        "round": rounds.number,
        "closed": [labelled_at(one.time) for one in rounds.closed],
        "stopped": labelled_at(rounds.stop.time) if rounds.stop else None,
        "articles": len(flow.articles) - len(flow.members("carried_over")),
        "unread": len(unread),
        "may_stop": test["may_stop"],
        "expected_reading": 0 if test["may_stop"] else min(test["expected_reading"], len(waiting)),
        "likeliest": _titled(archive, _likeliest(archive, waiting if rounds.stop else unread)),
        "retracted": _titled(archive, flow.retracted()),
    }


def _likeliest(archive: Archive, ids: Collection[str]) -> list[str]:
    scorer = archive.scorer()
    states = archive.states(ids, scorer.task_version)
    scored = zip(scorer.score_states(states).probability.tolist(), states.ids, strict=True)
    return [key for _, key in heapq.nlargest(_LIKELIEST, scored)]


def _titled(archive: Archive, ids: list[str]) -> list[Record]:
    stored = archive.articles(ids)
    return [{"id": key, "title": stored[key].article.title} for key in ids if key in stored]
