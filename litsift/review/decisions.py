"""Saves reviewers' decisions and undoes them, by appending to the label log."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from lfs import InvalidRecordError
from litsift.review import consensus, schemas
from litsift.review.assignments import article_card
from litsift.review.errors import RefusedError
from litsift.review.recorder import Recorder
from litsift.review.session_store import HandOut, Step
from litsift.review.state import ReviewState
from streams.records.label import Label, label_record, parse_label

# Labels to append, each with the canonical id of its article.
_Appended = list[tuple[str, Label]]


class Decisions:
    """Saves one request's labels at a time, and calls `on_saved` after each.

    Labels count from the moment that they are planned. The shared state is free while they are
    written, so that reading goes on if the collection's file is busy or Kafka is slow.
    """

    def __init__(self, directory: Path, state: ReviewState, on_saved: Callable[[], None]) -> None:
        self._recorder, self._state, self._on_saved = Recorder(directory), state, on_saved
        self._saving = threading.Lock()

    def save(self, decisions: Sequence[schemas.Decision]) -> schemas.Recorded:
        """Record all of these decisions or none."""
        appended: _Appended = []
        steps: list[tuple[str, Step]] = []
        with self._saving:
            with self._state.current() as state:
                labels = [_label(one, state.labels.criteria) for one in decisions]
                state.check_named(*(one.reviewer for one in decisions))
                with state.archive.reading():
                    canonical_ids = state.archive.groups(label.id for label in labels)
                for decision, label in zip(decisions, labels, strict=True):
                    article_id = canonical_ids.get(label.id, label.id)
                    start = len(state.labels.log(article_id))
                    if added := _plan(state, article_id, [label]):
                        appended += added
                        step = Step(article_id, start, start + len(added), label.reviewer)
                        steps.append((consensus.identity(decision.reviewer), step))
            self._write(appended)
            with self._state.current() as state, state.archive.reading():
                for reviewer, step in steps:
                    state.sessions.push(reviewer, step)
                known = state.archive.versions(ids := dict(appended))
        return schemas.Recorded(recorded=len(steps), unknown=[i for i in ids if i not in known])

    def undo(self, request: schemas.NextRequest) -> schemas.Card | None:
        """Take back a reviewer's last decision or skip, and hand them that article."""
        reviewer = consensus.identity(request.reviewer)
        appended: _Appended = []
        with self._saving:
            with self._state.current() as state:
                if (step := state.sessions.last_step(reviewer)) is None:
                    raise RefusedError("there is nothing to undo")
                state.sessions.unskip(reviewer, step.id)
                state.sessions.hand_out(reviewer, HandOut(step.id, request.strategy))
                if (log := state.labels.log(step.id)) and step.stop:
                    entries, undone = range(step.start, step.stop), state.sessions.undone(step.id)
                    labels = consensus.undoing(log, entries, undone, step.speaker)
                    appended = _plan(state, step.id, labels)
            self._write(appended)
            with self._state.current() as state:
                undoing = Step(step.id, len(log), len(log) + len(appended))
                state.sessions.pop(reviewer, [step, undoing])
                return article_card(state, state.viewer(reviewer), step.id)

    def _write(self, appended: _Appended) -> None:
        try:
            if appended:
                self._recorder.record([label for _, label in appended])
        except Exception:
            with self._state.lock:
                for article_id, _ in appended:
                    self._state.labels.give_up(article_id)
            raise
        self._on_saved()


def _plan(state: ReviewState, article_id: str, labels: list[Label]) -> _Appended:
    """Work out what these labels add to an article's log, and count it as pending."""
    index, double = state.labels, state.sessions.double_screening
    added = consensus.to_append(index.log(article_id), labels, index.criteria, double=double)
    for label in added:
        index.expect(article_id, label)
    return [(article_id, label) for label in added]


def _label(decision: schemas.Decision, criteria: Sequence[str]) -> Label:
    if (label := parse_label(decision.model_dump(), criteria)) is None:
        raise InvalidRecordError("give a `label` or `labels`")
    if decision.settle:
        # Checked again, since the note has grown.
        return parse_label(label_record(consensus.settling(label))) or label
    return label
