"""The embedded runner: one process calls every step, over one SQLite file."""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence

import msgspec

from lfs import Voter
from lfs.models.answers import Answer, still_valid
from streams.errors import LitsiftError
from streams.records.alert import Alert
from streams.records.article import Copy
from streams.records.events import now_ms
from streams.records.label import ABSTRACT, Entry, Label
from streams.records.lf_output import Outputs
from streams.records.pair import Pair
from streams.runners.fresh_votes import FreshVotes
from streams.runners.helper import Helper
from streams.runners.read_ahead import ReadAhead
from streams.state.article_state import States
from streams.state.article_version import Stored
from streams.state.copies import Stamp
from streams.state.model import has_learned_votes
from streams.state.task_version import TaskVersion
from streams.steps.aggregate import Change, Round, aggregate, rescore, settle
from streams.steps.alerts import most_uncertain
from streams.steps.ask import answer_outputs
from streams.steps.best_fields import all_with_best_fields
from streams.steps.decisions import (
    Regrouping,
    changes_something,
    inherited_labels,
    merge_conflicts,
    standing_decisions,
    to_group_again,
)
from streams.steps.deduplicate import group
from streams.steps.intake import Admitted, Arrival, intake
from streams.steps.prepared import UNPREPARED, Prepared
from streams.steps.score import Scorer
from streams.steps.slow_vote import CHUNK, slow_outputs, waiting_for_slow_votes
from streams.steps.vote import vote
from streams.storage.sqlite.archive import Archive
from streams.training.examples import with_texts
from streams.training.job import TrainingJob
from streams.training.schedule import training_is_due

# All articles are looked at again for alerts once this share of them has changed, which keeps
# the cost of an article constant however large the collection is.
_RESCORE_SHARE = 0.01


class EmbeddedRunner:
    """Adds articles and labels to an archive. Each batch is one transaction, so a crash loses none.

    Without a `voter` it keeps the stored task, and takes only labels. `finish` ends a command.
    """

    def __init__(self, archive: Archive, voter: Voter | None) -> None:
        self.voter, task = voter, voter and voter.task
        self._archive, self._control = archive, archive.embedded
        self._changed_ids: list[str] | None = []
        self._alerts: list[Alert] = []
        self._helper = Helper(archive.path.parent)
        self._ahead = ReadAhead(self._helper)
        # The number of the training whose sample the job still holds.
        self._own_training = 0
        with archive.writing():
            if served := archive.view.prefix:
                raise LitsiftError(
                    f"{archive.path.parent} is kept by `litsift serve`; "
                    f"add to it with `litsift publish --prefix {served}`"
                )
            archive.recall_verdicts()
            earlier = archive.task_version()
            if earlier and task and not archive.text_count():
                # A collection without articles belongs to no task yet.
                renamed = msgspec.structs.replace(
                    earlier.spec, name=task.spec.name, independent=task.spec.independent
                )
                earlier = msgspec.structs.replace(earlier, spec=renamed)
            self.task_version = (
                TaskVersion.of(task.spec, earlier, archive.trained())
                if task
                else archive.required_task_version()
            )
            if self._control.updating or self.task_version != earlier:
                self._changed_ids = None
                self._control.sequence += 1
            if task:
                archive.put_task_version(self.task_version)
                self._control.task_source = task.source
            self._stored_task_version = archive.task_version_json()
        self._job = TrainingJob(self.task_version)
        self._fresh = FreshVotes(archive, self.task_version, self._helper)
        if task:
            self._backfill_changed_lfs()

    def announce(self, copies: Sequence[Copy]) -> None:
        """Tell of a batch that `add` will get soon. In a large job, the helper starts on it."""
        assert self.voter is not None
        # Python LFs may not load in another process.
        self._ahead.announce(copies, with_votes=not self.voter.task.functions)

    def add(self, copies: Sequence[Copy], imported_from: str) -> Counter[str]:
        """Take in, vote on and count a batch. Returns how many were new, revised and so on."""
        prepared = self._ahead.take(copies)
        with self._archive.writing():
            self._check_task_version()
            if prepared.trained != self._archive.trained():
                prepared = UNPREPARED
            batch = self._control.batches = self._control.batches + 1
            arrivals = [
                Arrival(copy, Stamp.of(copy.revision, batch, at)) for at, copy in enumerate(copies)
            ]
            taken = intake(arrivals, self._archive)
            self._archive.put_origins(taken.origins)
            unseen = taken.admitted.keys() - taken.before.keys()
            self._vote(taken.admitted.values(), imported_from, unseen, prepared)
            return taken.counted(self._archive.canonical_ids(taken.admitted))

    def judge(self, pairs: Sequence[Pair]) -> None:
        """Log people's merges and splits, and group their records again."""
        archive, ids = self._archive, {key for one in pairs for key in (one.id, one.other_id)}
        with archive.writing():
            # The order holds even if the clock is set back.
            now = max([now_ms(), *(one.time + 1 for one in archive.pairs(ids))])
            archive.put_pairs(msgspec.structs.replace(one, time=now) for one in pairs)
            self._vote(_as_admitted(archive.articles(sorted(ids)).values()))

    def label(self, labels: Sequence[Label], sources: Sequence[str]) -> int:
        """Log labels, but for those that add nothing. Returns how many were logged."""
        archive, now = self._archive, now_ms()
        with archive.writing():
            logs = {
                stage: archive.labels({one.id for one in labels if one.stage == stage}, stage)
                for stage in {label.stage for label in labels}
            }
            entries = []
            for label, source in zip(labels, sources, strict=True):
                log = logs[label.stage].setdefault(label.id, [])
                # The page has judged its own labels, and waits to see each in the log.
                is_new = label.key and all(one.label.key != label.key for one in log)
                if is_new or changes_something(log, label, self.task_version.criteria):
                    # The order holds even if the clock is set back.
                    log.append(Entry(label, max(now, log[-1].time if log else 0), source))
                    entries.append(log[-1])
            archive.put_labels(entries)
            self._decide([label.id for label, *_ in entries if label.stage == ABSTRACT])
        return len(entries)

    def answer(self, states: States, answers: Sequence[Answer]) -> None:
        """Store a language model's answers on these states' revisions, and count them as votes."""
        with self._archive.writing():
            self._archive.put_answers(answers)
            self._aggregate(answer_outputs(states, answers, self.task_version))

    def prepare_training(self) -> None:
        """Do ahead of time the part of a training that needs no labels."""
        self._own_training = 0
        with self._archive.reading():
            self._job.trainer(self._archive)

    def train_for(self, ids: Collection[str]) -> None:
        """Train if that is due, and bring only these articles' votes up to date."""
        self._train_if_due()
        with self._archive.reading():
            states = self._archive.states(ids, self.task_version)
        self._take_votes(self._fresh.on(states))

    def backfill_once(self, between: Callable[[], None] = lambda: None) -> bool:
        """Go over the articles whose learned votes are old. Returns whether all are now current.

        `between` is called after each chunk. If it trains, the pass goes on with the new model.
        """
        archive, task_version = self._archive, self.task_version
        with archive.reading():
            number = archive.trained()
            if not task_version.learned or self._control.backfilled == number:
                return True
            is_due = has_learned_votes(archive.training(), task_version)
        try:
            for votes in self._all_fresh_votes(number) if is_due else ():
                self._take_votes(votes)
                between()
        finally:
            self.rest()
        with archive.writing():
            if is_current := archive.trained() == number:
                self._control.backfilled = number
        return is_current

    def rest(self) -> None:
        """End the helper, and forget the batches that were announced."""
        self._helper.close()
        self._ahead = ReadAhead(self._helper)

    def finish(self) -> list[Alert]:
        """Train if that is due, bring all votes up to date, and return the new alerts."""
        self._vote_slowly()
        self._train_if_due()
        while not self.backfill_once():
            pass
        alerts, self._alerts = self._settle() + self._alerts, []
        return sorted(alerts, key=lambda alert: alert["kind"] != "retracted")

    def _vote(
        self,
        admitted: Collection[Admitted],
        imported_from: str = "",
        unseen: Container[str] = (),
        prepared: Prepared = UNPREPARED,
    ) -> None:
        """Group, store and vote on articles, and then on those whose group that has changed."""
        assert self.voter is not None
        archive, task_version = self._archive, self.task_version
        self.voter.classifiers = self._fresh.classifiers()
        number, is_first = task_version.model_number(archive.voting_model(task_version)), True
        while admitted:
            grouped = group(admitted, archive, prepared)
            archive.put_index(grouped)
            filled = all_with_best_fields(grouped, archive, imported_from, unseen)
            if not is_first:
                filled = [new for new, old in zip(filled, admitted, strict=True) if new != old]
            archive.put_articles(filled, imported_from)
            change = self._aggregate(vote(filled, self.voter, task_version, number, prepared))
            self._recall_answers(filled)
            regrouping = Regrouping.of(change)
            archive.put_new_labels(inherited_labels(archive, regrouping))
            archive.put_labels(merge_conflicts(archive, regrouping, task_version.criteria))
            self._decide(regrouping.to_decide)
            again = to_group_again(archive, regrouping).union(
                grouped.moved, grouped.canonical_ids()
            )
            again -= {one.article.id for one in admitted}
            admitted, is_first, unseen = _as_admitted(archive.articles(again).values()), False, ()

    def _recall_answers(self, admitted: Collection[Admitted]) -> None:
        """A new revision keeps its answers, unless its title or its abstract has changed."""
        archive, task_version = self._archive, self.task_version
        if task_version.is_asked.any():
            texts = {one.article.id: one.article for one in admitted}
            if valid := still_valid(archive.answers(texts), texts, task_version.spec.lfs):
                states = archive.states({one.id for one in valid}, task_version)
                self._aggregate(answer_outputs(states, valid, task_version))

    def _decide(self, ids: list[str]) -> None:
        if ids:
            self._aggregate(standing_decisions(self._archive, ids, self.task_version))

    def _aggregate(self, outputs: Outputs) -> Change:
        self._check_task_version()
        archive, task_version = self._archive, self.task_version
        old, totals = archive.states(outputs.ids, task_version), archive.totals(task_version)
        round_ = Round(self._control.sequence + 1, self._grant, final=False)
        training = archive.training()
        update = aggregate(
            outputs,
            old,
            task_version,
            lambda added: Scorer.of(task_version, totals + added, training),
            round_,
        )
        if not (ids := update.change.states.ids):
            return update.change
        self._begin_update()
        archive.put_change(update.change, task_version)
        archive.put_alerts(update.alerts)
        self._control.sequence = round_.sequence
        self._alerts += update.alerts
        changes = self._control.changes = self._control.changes + len(ids)
        if self._changed_ids is None or changes > _RESCORE_SHARE * totals.articles:
            self._changed_ids = None
        else:
            self._changed_ids += ids
        return update.change

    def _begin_update(self) -> None:
        """An update lasts until `finish`, even if that takes a second command."""
        if not self._control.updating:
            self._control.update_start = self._archive.history_position()
            self._control.updating = True

    def _grant(self, wanted: int, budget: int) -> int:
        return min(wanted, max(budget - self._archive.alerts_granted(), 0))

    def _settle(self) -> list[Alert]:
        """Note the verdicts, and alert the best of all candidates, as no single batch could."""
        archive, task_version = self._archive, self.task_version
        with archive.writing():
            self._check_task_version()
            scorer = archive.scorer()
            allowance = self._grant(scorer.uncertain_budget, scorer.uncertain_budget)
            chunks: Iterable[States]
            due = self._control.changes > _RESCORE_SHARE * archive.article_count()
            if due or self._changed_ids is None:
                chunks = archive.all_states(task_version)
                self._control.changes = 0
            else:
                chunks = [archive.states(set(self._changed_ids), task_version)]
            best: list[tuple[float, str, int]] = []
            for states in chunks:
                if (change := settle(states, scores := scorer.score_states(states))).states.ids:
                    self._begin_update()
                    archive.put_change(change, task_version)
                if allowance:
                    best = heapq.nlargest(allowance, best + most_uncertain(states, scores))
            chosen = archive.states([article_id for _, article_id, _ in best], task_version)
            update = rescore(chosen, scorer, Round(self._control.sequence, self._grant))
            archive.put_change(update.change, task_version)
            archive.put_alerts(update.alerts)
            self._control.updating = False
        self._changed_ids = []
        return update.alerts

    def _vote_slowly(self) -> None:
        archive, before = self._archive, None
        while self.voter and self.task_version.is_neural.any():
            with archive.reading():
                if (waiting := waiting_for_slow_votes(archive, archive.scorer())) in ([], before):
                    return
            for start in range(0, len(before := waiting), CHUNK):
                with archive.reading():
                    states = archive.states(waiting[start : start + CHUNK], self.task_version)
                    articles, states = with_texts(archive, states)
                outputs = slow_outputs(articles, states, self.voter, self.task_version)
                with archive.writing():
                    self._aggregate(outputs)

    def _train_if_due(self) -> None:
        archive = self._archive
        while True:
            # Other commands may write while this one trains. The first to finish wins.
            with archive.reading():
                self._check_task_version()
                if not training_is_due(archive, self.task_version):
                    return
                trained = archive.trained()
                model = self._job.train(archive, self.task_version.model_number(trained) + 1)
            with archive.writing():
                self._check_task_version()
                if archive.trained() == trained:
                    archive.put_model(model)
                    self._control.sequence += 1
                    self._begin_update()
                    self._changed_ids = None
                    self._own_training = model.training.number
                    return

    def _all_fresh_votes(self, number: int) -> Iterator[Outputs]:
        if number == self._own_training:
            with self._archive.reading():
                classifiers = self._fresh.classifiers()
            yield from self._job.sample_votes(classifiers, number)
        yield from self._fresh.on_all()

    def _take_votes(self, votes: Outputs) -> None:
        if votes.ids:
            with self._archive.writing():
                self._aggregate(votes)

    def _backfill_changed_lfs(self) -> None:
        archive, position = self._archive, 0
        while True:
            with archive.writing():
                if self._control.voted_with >= self.task_version.votes_changed_at:
                    return
                chunk, position = archive.articles_after(position)
                self._vote(_as_admitted(chunk))
                if not chunk:
                    self._control.voted_with = self.task_version.number

    def _check_task_version(self) -> None:
        if self._archive.task_version_json() != self._stored_task_version:
            raise LitsiftError("another command has changed this collection's task; run again")


def _as_admitted(stored: Iterable[Stored]) -> list[Admitted]:
    return list(map(Admitted.of, stored))
