"""The embedded runner: one process calls every step, over one SQLite file."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from lfs import Task, Voter
from streams.aggregate import Grant, Update, aggregate, rescore
from streams.archive import Archive
from streams.errors import LitsiftError
from streams.intake import Admitted, Arrival, Stamp, intake
from streams.lineup import Lineup
from streams.records import Copy
from streams.scoring import Record, Scorer
from streams.states import States
from streams.vote import vote

# All articles are looked at again for alerts once this share of them has changed, which keeps
# the cost of an article constant however large the collection is.
_RESCORE_SHARE = 0.01


def archive_arrivals(
    archive: Archive, arrivals: Sequence[Arrival], imported_from: str
) -> tuple[list[Admitted], Counter[str]]:
    """Run intake against an archive's texts, and store the result.

    Returns the admitted articles, and how many are new, revised, deleted and unchanged.
    """
    known = archive.articles({arrival.copy.article.id for arrival in arrivals})
    versions = {article_id: stored.version for article_id, stored in known.items()}
    texts = {article_id: stored.article for article_id, stored in known.items()}
    admitted = list(intake(arrivals, versions, texts).values())
    archive.put_articles(admitted, imported_from)
    outcomes: Counter[str] = Counter()
    for article, version, _ in admitted:
        before = versions.get(article.id)
        was_there = before is not None and not before.deleted
        if version.deleted:
            outcomes["deleted"] += was_there
        elif not was_there:
            outcomes["new"] += 1
        else:
            outcomes["revised"] += before is not None and before.revision != version.revision
    outcomes["unchanged"] = len(arrivals) - outcomes.total()
    return admitted, outcomes


class EmbeddedRunner:
    """Adds articles to an archive. Each batch is one transaction, so a crash loses none of them.

    Alerts are chosen by `finish`, when the best of all candidates can be picked.
    """

    def __init__(self, archive: Archive, task: Task) -> None:
        self.voter = Voter(task)
        self._archive = archive
        self._changed_ids: list[str] | None = []
        with archive.writing():
            if served := archive.get("prefix"):
                raise LitsiftError(
                    f"{archive.path.parent} is kept by `litsift serve`; "
                    f"add to it with `litsift publish --prefix {served}`"
                )
            earlier = archive.lineup()
            self._lineup = Lineup.of(task.spec, earlier)
            if archive.get("unfinished") or self._lineup != earlier:
                self._changed_ids = None
                archive.add_to("sequence", 1)
            archive.put("lineup", self._lineup.to_json())
            archive.put("task_source", task.source)
        self._vote_again_if_lfs_changed()

    def add(self, copies: Sequence[Copy], imported_from: str) -> Counter[str]:
        """Take in, vote on and count a batch. Returns how many were new, revised and so on."""
        with self._archive.writing():
            batch = self._archive.add_to("batches", 1)
            arrivals = [Arrival(copy, Stamp.of(copy, batch, at)) for at, copy in enumerate(copies)]
            admitted, outcomes = archive_arrivals(self._archive, arrivals, imported_from)
            self._vote(admitted)
        return outcomes

    def finish(self) -> list[Record]:
        """Raise alerts for the most uncertain articles, as far as the budget allows."""
        archive, lineup = self._archive, self._lineup
        with archive.writing():
            self._check_lineup()
            totals = archive.totals(lineup)
            scorer = Scorer(lineup, totals)
            allowance = max(scorer.alert_budget - (archive.get("alerts") or 0), 0)
            chunks: Iterable[States]
            due = (archive.get("changes") or 0) > _RESCORE_SHARE * totals.articles
            if due or self._changed_ids is None:
                chunks = archive.all_states(lineup)
                archive.put("changes", 0)
            else:
                chunks = [archive.states(set(self._changed_ids), lineup)]
            best: list[tuple[float, str]] = []
            for states in chunks:
                waiting = self._rescore(states, scorer, _no_alerts).waiting
                best = heapq.nlargest(allowance, best + waiting)
            chosen = archive.states([article_id for _, article_id in best], lineup)
            alerts = self._rescore(chosen, scorer, lambda wanted, _budget: wanted).alerts()
            archive.put_alerts(alerts)
            archive.put("unfinished", 0)
        self._changed_ids = []
        return alerts

    def _vote(self, admitted: Collection[Admitted]) -> None:
        self._check_lineup()
        archive, lineup = self._archive, self._lineup
        outputs = vote(admitted, self.voter, lineup)
        old, totals = archive.states(outputs.ids, lineup), archive.totals(lineup)
        sequence = (archive.get("sequence") or 0) + 1
        change = aggregate(outputs, old, lineup, totals, sequence, _no_alerts).change
        if not change.states.ids:
            return
        archive.put_change(change, lineup)
        archive.put("sequence", sequence)
        archive.put("unfinished", 1)
        changes = archive.add_to("changes", len(change.states.ids))
        if self._changed_ids is None or changes > _RESCORE_SHARE * totals.articles:
            self._changed_ids = None
        else:
            self._changed_ids += change.states.ids

    def _rescore(self, states: States, scorer: Scorer, grant: Grant) -> Update:
        update = rescore(states, scorer, self._archive.get("sequence") or 0, grant)
        self._archive.put_change(update.change, self._lineup)
        return update

    def _vote_again_if_lfs_changed(self) -> None:
        archive, position = self._archive, 0
        while True:
            with archive.writing():
                if archive.has_voted_with(self._lineup):
                    return
                chunk, position = archive.articles_after(position)
                self._vote([Admitted(stored.article, stored.version) for stored in chunk])
                if not chunk:
                    archive.put("voted_with", self._lineup.number)

    def _check_lineup(self) -> None:
        if self._archive.get("lineup") != self._lineup.to_json():
            raise LitsiftError("another command has changed this collection's task; run again")


def _no_alerts(_wanted: int, _budget: int) -> int:
    return 0
