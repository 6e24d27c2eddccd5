"""The aggregate step: new votes, old states and the sums in; new states, sums and outputs out."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelmodel.votes import MISSING
from streams.records.alert import Alert
from streams.records.label import NO_DECISION
from streams.records.lf_output import Outputs
from streams.records.prediction import Prediction
from streams.records.votes import vote_fragments
from streams.state.agreement_sums import AgreementSums
from streams.state.article_state import NO_REVISION, UNPUBLISHED, Rows, States
from streams.state.model import Progress
from streams.state.task_version import TaskVersion
from streams.steps.alerts import (
    Grant,
    draw_audits,
    most_uncertain,
    retraction_alert,
    uncertain_alerts,
)
from streams.steps.score import Scorer, Scores

# An earlier prediction is published again when its decision flips, or it moves by more than this.
MATERIAL_CHANGE = 0.05
ENTERED: Final = "entered"
LEFT: Final = "left"

Mask = NDArray[np.bool_]


class Change(NamedTuple):
    """The states that a batch changes, as they were and are, and what that adds to the totals."""

    before: States
    states: States
    difference: AgreementSums

    def progress(self, task_version: TaskVersion) -> Progress:
        """Count what this change adds to the reasons for training again."""
        old, new = self.before, self.states
        revised = old.header["revision"] != new.header["revision"]
        decided = (new.decisions != NO_DECISION).any(axis=1)
        revised |= old.header["duplicate"] != new.header["duplicate"]
        redecided = (old.decisions != new.decisions).any(axis=1) & new.header["counted"]
        relabelled = [new.ids[row] for row in np.flatnonzero(redecided | (revised & decided))]
        # Slow and outside LFs vote after an article has arrived.
        revised |= (old.votes != new.votes)[:, ~task_version.is_learned].any(axis=1)
        return Progress(int(revised.sum()), int((~task_version.holds_out(relabelled)).sum()))


@dataclass(frozen=True)
class Update:
    """What a runner must store (`change`) and publish."""

    change: Change
    scorer: Scorer
    published: Rows
    alerts: list[Alert]

    def predictions(self) -> Iterator[Prediction]:
        """Yield the predictions that are new or have changed, with their votes as ready JSON."""
        old, new = (states.take(self.published) for states in self.change[:2])
        moves = zip(old.members.tolist(), new.members.tolist(), strict=True)
        for prediction, (was, now) in zip(
            self.scorer.predictions(new, vote_fragments), moves, strict=True
        ):
            if was != now:
                prediction["change"] = ENTERED if now else LEFT
            yield prediction


class Round(NamedTuple):
    """What a runner brings to one batch: the `sequence` to publish with, and the alert budget.

    A runner that settles the model's verdicts and picks the most uncertain articles later, from
    all of them, says `final=False`. Others alert no article below the `last_alert`.
    """

    sequence: int
    grant: Grant
    final: bool = True
    last_alert: tuple[float, str] = (0.0, "")


def apply_outputs(
    outputs: Outputs, old: States, task_version: TaskVersion, published: NDArray[Any] | None = None
) -> Change:
    """Replace old votes and decisions. `old` has one row for each distinct id of `outputs`.

    Outputs of an older revision or model are ignored, and a repeated one changes nothing. An LF
    that a new revision does not report keeps its vote until it reports again, unless it is slow.
    `published` is for a mirror: the `sequence` and `relevant` that each row was published with.
    """
    new = old.copy()
    if published is not None:
        new.header[["sequence", "relevant"]] = published
    row_of = {article_id: row for row, article_id in enumerate(old.ids)}
    targets = np.array([row_of[article_id] for article_id in outputs.ids], np.intp)
    for wave in _waves(outputs.ids):
        decides = outputs.decided[wave] > 0
        _apply_votes(outputs, wave[~decides], new, targets[wave[~decides]], task_version)
        is_later = outputs.decided[wave] >= new.header["decided"][targets[wave]]
        records = wave[decides & is_later]
        new.header["decided"][targets[records]] = outputs.decided[records]
        new.decisions[targets[records]] = outputs.decisions[records]
    changed = (new.header != old.header) | (new.votes != old.votes).any(axis=1)
    changed |= (new.decisions != old.decisions).any(axis=1)
    # A row from before a change of LFs must be written again to enter the tallies.
    changed |= old.present & (old.header["task_version"] < task_version.votes_changed_at)
    changed |= _regrouped(old, new)
    return _change(old, new, np.flatnonzero(changed), task_version)


def aggregate(
    outputs: Outputs,
    old: States,
    task_version: TaskVersion,
    scorer_after: Callable[[AgreementSums], Scorer],
    round_: Round,
) -> Update:
    """Take in a batch of LF outputs, and score it as the collection stands after its difference."""
    change = apply_outputs(outputs, old, task_version)
    old, new, scorer = change.before, change.states, scorer_after(change.difference)
    scores = scorer.score_states(new)
    arrived = np.flatnonzero(new.header["counted"] & (old.header["revision"] == NO_REVISION))
    audited, alerts = draw_audits(new, arrived, scores, round_.grant)
    new.header["alerted"][audited] = True
    # New votes from a new model alone are not news, unless they move the prediction.
    news = (old.votes != new.votes)[:, ~task_version.is_learned].any(axis=1)
    news |= (redecided := (old.decisions != new.decisions).any(axis=1))
    news |= old.header["task_version"] < task_version.votes_changed_at
    news |= _regrouped(old, new) | (old.header["retracted"] != new.header["retracted"])
    news = (news & new.present) | (old.header["revision"] != new.header["revision"])
    # After Redis has lost writes, a deletion can come under the revision that it replaces.
    news |= old.present != new.present
    published = _publish(new, scores, news, round_.sequence)
    if not round_.final:
        relevant = np.where(redecided, new.header["relevant"], old.header["relevant"])
        new.header["relevant"] = relevant
        new.header["relevant"] &= new.present
    alerts += _alert_retractions(old, new, scores)[1] + _alert(new, scores, round_)[1]
    return Update(change, scorer, published, alerts)


def rescore(old: States, scorer: Scorer, round_: Round) -> Update:
    """Score earlier articles again from their stored votes."""
    new = old.copy()
    scores = scorer.score_states(new)
    waiting = _awaits_votes(new, scorer) & (new.header["probability"] != UNPUBLISHED)
    published = _publish(new, scores, np.zeros(len(new.ids), bool), round_.sequence, waiting)
    alerted, alerts = _alert(new, scores, round_)
    retracted, retractions = _alert_retractions(old, new, scores)
    rows = np.unique(np.concatenate((published, alerted, retracted)))
    change = _change(old, new, rows, scorer.task_version)
    return Update(change, scorer, rows.searchsorted(published), retractions + alerts)


def settle(old: States, scores: Scores) -> Change:
    """Note the verdicts that differ from the last ones, for a runner that publishes none."""
    new = old.copy()
    new.header["relevant"] = scores.relevant & old.present
    rows = np.flatnonzero(new.header["relevant"] != old.header["relevant"])
    return _change(old, new, rows, scores.scorer.task_version)


def _apply_votes(
    outputs: Outputs, records: Rows, new: States, rows: Rows, task_version: TaskVersion
) -> None:
    header, revisions = new.header[rows], outputs.revisions[records]
    newer = (revisions > header["revision"]) | (header["revision"] == NO_REVISION)
    current = (revisions == header["revision"]) | (revisions == NO_REVISION)
    outdated = ~newer & (outputs.models[records] < header["model"])
    reported = outputs.reported[records] & ~(outdated[:, None] & task_version.is_learned)
    accepted = newer | (current & new.present[rows])
    records, rows, reported = records[accepted], rows[accepted], reported[accepted]
    # Votes on an id that intake has not spoken of wait for their article.
    from_intake = [
        outputs.titles[one] is not None or outputs.duplicate_of[one] is not None
        for one in records.tolist()
    ]
    arrived = (
        (header["revision"][accepted] != NO_REVISION)
        | outputs.deleted[records]
        | np.array(from_intake, bool)
    )
    latest = np.maximum(revisions, header["revision"].clip(0))[accepted]
    new.header["revision"][rows[arrived]] = latest[arrived]
    new.header["alerted"][rows[newer[accepted]]] = False
    learned = reported[:, task_version.is_learned].any(axis=1)
    new.header["model"][rows[learned]] = outputs.models[records[learned]]
    # A missing vote is what sends a new revision to the slow LFs.
    kept = np.where(newer[accepted, None] & task_version.is_slow, MISSING, new.votes[rows])
    merged = np.where(reported, outputs.votes[records], kept)
    new.votes[rows] = np.where(outputs.deleted[records, None], MISSING, merged)
    _apply_identity(outputs, records[arrived], new, rows[arrived])


def _apply_identity(outputs: Outputs, records: Rows, new: States, rows: Rows) -> None:
    """Take over what intake says of articles: title, group, retraction and deletion."""
    deleted, duplicate = outputs.deleted[records], new.duplicate[rows].tolist()
    told = deleted.tolist()
    for at, (record, row) in enumerate(zip(records.tolist(), rows.tolist(), strict=True)):
        title, canonical = outputs.titles[record], outputs.duplicate_of[record]
        if told[at]:
            title = canonical = ""
        if canonical is not None:
            told[at], duplicate[at] = True, bool(canonical)
            new.put_title(row, title or "", canonical)
        elif title is not None and not duplicate[at]:
            new.put_title(row, title, "")
    new.header["duplicate"][rows] = duplicate
    new.header["counted"][rows] = ~deleted & ~new.header["duplicate"][rows]
    new.header["retracted"][rows[told]] = outputs.retracted[records[told]]


def _regrouped(old: States, new: States) -> Mask:
    before, after = old.canonical_ids(), new.canonical_ids()
    moved = {article_id for article_id, _ in before.items() ^ after.items()}
    return np.array([one in moved for one in new.ids]) if moved else np.zeros(len(new.ids), bool)


def _awaits_votes(states: States, scorer: Scorer) -> Mask:
    """Mark rows with an older model's learned votes, on which new weights would briefly flip."""
    behind: Mask = states.header["model"] < scorer.model
    return behind & (scorer.learned_votes and bool(scorer.calibrations))


def _publish(
    states: States, scores: Scores, news: Mask, sequence: int, waiting: Mask | bool = False
) -> Rows:
    """Choose the rows to publish, and note that in their headers."""
    header, relevant = states.header, scores.relevant & states.present
    change = scores.probability - header["probability"]
    moved = np.abs(change) > MATERIAL_CHANGE
    moved |= relevant != header["relevant"]
    topics = _topic_bytes(scores) if states.published.size else states.published
    # A verdict is the highest bit, so its flip is a material change.
    moved |= (np.abs(topics.astype(int) - states.published) > 100 * MATERIAL_CHANGE).any(axis=1)
    rows = np.flatnonzero(news | states.present & moved & np.logical_not(waiting))
    header["sequence"][rows] = sequence
    header["probability"][rows] = scores.probability[rows]
    header["relevant"][rows] = relevant[rows]
    states.published[rows] = topics[rows]
    return rows


def _topic_bytes(scores: Scores) -> NDArray[np.uint8]:
    packed: NDArray[np.uint8] = np.rint(128 * scores.met + 100 * scores.by_criterion).astype(
        np.uint8
    )
    return packed


def _alert(states: States, scores: Scores, round_: Round) -> tuple[Rows, list[Alert]]:
    """Alert the most uncertain rows, and note that in their headers."""
    candidates = most_uncertain(states, scores) if round_.final else []
    waiting = _awaits_votes(states, scores.scorer)
    candidates = [one for one in candidates if one[:2] >= round_.last_alert and not waiting[one[2]]]
    granted = round_.grant(len(candidates), scores.scorer.uncertain_budget) if candidates else 0
    rows = np.array([row for *_, row in candidates[:granted]], np.intp)
    states.header["alerted"][rows] = True
    return rows, list(uncertain_alerts(states.take(rows), scores.scorer)) if granted else []


def _alert_retractions(old: States, new: States, scores: Scores) -> tuple[Rows, list[Alert]]:
    """Alert once each retracted article that is or just was relevant, whatever the budget."""
    rows = np.flatnonzero(new.header["retracted"] & ~new.header["retraction_alerted"])
    if not len(rows):
        return rows, []
    # The notice itself may turn the rules against the article.
    before = scores.scorer.score_states(replace(old.take(rows), decisions=new.decisions[rows]))
    rows = rows[scores.relevant[rows] | before.relevant & old.present[rows]]
    new.header["retraction_alerted"][rows] = True
    return rows, [retraction_alert(new, row, scores) for row in rows.tolist()]


def _change(old: States, new: States, rows: Rows, task_version: TaskVersion) -> Change:
    old, new = old.take(rows), new.take(rows)
    new.header["task_version"] = task_version.number
    return Change(old, new, AgreementSums.difference(old, new, task_version))


def _waves(ids: list[str]) -> list[Rows]:
    """Split a batch so that wave k holds each id's k-th record."""
    if len(set(ids)) == len(ids):
        return [np.arange(len(ids))]
    seen: Counter[str] = Counter()
    occurrence = np.empty(len(ids), np.intp)
    for index, article_id in enumerate(ids):
        occurrence[index] = seen[article_id]
        seen[article_id] += 1
    return [np.flatnonzero(occurrence == wave) for wave in range(max(seen.values()))]
