"""What the view makes of each topic's records, within one transaction of its folder."""

import contextlib
from collections.abc import Sequence

import numpy as np

from lfs import InvalidRecordError
from lfs.models.answers import Answer
from streams.records.alert import checked_alert
from streams.records.events import FilePart
from streams.records.label import Entry
from streams.records.lf_output import Output, OutputReader, Outputs
from streams.records.text import Text, parse_text
from streams.runners.kafka.broker import Message
from streams.runners.kafka.codec import pair_in, parse_entry, was_logged
from streams.runners.kafka.event_records import event_in
from streams.runners.kafka.import_records import import_in
from streams.state.task_version import TaskVersion
from streams.steps.aggregate import apply_outputs
from streams.steps.decisions import Regrouping, standing_decisions
from streams.storage.sqlite.archive import Archive

# A `sequence` is a time, and one far beyond its record's would hide all later predictions.
_MAX_SKEW_MS = 86_400_000


class Mirror:
    """Passes over any record that litsift could not have written, or has set aside."""

    def __init__(self, archive: Archive, task_version: TaskVersion, labels_topic: str) -> None:
        self._archive, self._task_version, self._labels_topic = archive, task_version, labels_topic
        self._reader = OutputReader(task_version)

    def keep_texts(self, messages: Sequence[Message]) -> None:
        """Store the versions that are later than the folder's."""
        texts = list(filter(None, (parse_text(message.value) for message in messages)))
        held, latest = self._archive.versions({text.id for text in texts}), dict[str, Text]()
        for text in texts:
            if text.id not in held or text.replaces(held[text.id]):
                latest[text.id], held[text.id] = text, text.version
        self._archive.put_texts(latest.values())

    def keep_labels(self, messages: Sequence[Message]) -> None:
        """Log labels, and work out the decisions that then stand."""
        entries, logged = list[Entry](), list[Entry]()
        for message in messages:
            with contextlib.suppress(InvalidRecordError):
                if pair := pair_in(message):
                    self._archive.put_pairs([pair])
                    continue
                entry = parse_entry(message, self._task_version, self._labels_topic)
                (logged if was_logged(message) else entries).append(entry)
        self._archive.put_labels(entries)
        self._decide([entry.label.id for entry in entries + self._archive.put_new_labels(logged)])

    def keep_predictions(self, messages: Sequence[Message]) -> None:
        """Mirror the aggregate step: a prediction holds all of its article's votes."""
        newest: dict[str, tuple[int, bool, Output]] = {}
        for message in messages:
            with contextlib.suppress(InvalidRecordError):
                sequence, _, output = found = self._reader.prediction(message.value)
                if newest.get(output.id, (0,))[0] < sequence < message.time + _MAX_SKEW_MS:
                    newest[output.id] = found
        old = self._archive.states(newest, self._task_version)
        sequences = np.array([sequence for sequence, *_ in newest.values()], np.int64)
        old = old.take(np.flatnonzero(sequences > old.header["sequence"]))
        taken = [newest[article_id] for article_id in old.ids]
        outputs = Outputs.of([output for *_, output in taken], self._task_version)
        published = np.array([one[:2] for one in taken], "i8, ?")
        change = apply_outputs(outputs, old, self._task_version, published)
        # A sequence is a time, and tells when an article came even if the view lags behind.
        at = max((one[0] for one in taken), default=0)
        self._archive.put_change(change, self._task_version, at)
        self._decide(Regrouping.of(change).to_decide)

    def keep_alerts(self, messages: Sequence[Message]) -> None:
        """Store the records that are alerts."""
        self._archive.put_alerts(filter(None, (checked_alert(one.value) for one in messages)))

    def keep_imports(self, messages: Sequence[Message]) -> None:
        """Store the descriptions of imports."""
        for record in filter(None, map(import_in, messages)):
            self._archive.put_import(record)

    def keep_events(self, messages: Sequence[Message]) -> None:
        """Store events, the pieces of attached files, and answers."""
        for record in filter(None, map(event_in, messages)):
            if isinstance(record, FilePart):
                self._archive.put_file_parts([record])
            elif isinstance(record, Answer):
                self._archive.put_answers([record])
            else:
                self._archive.put_events([record])

    def apply(self, outputs: Outputs) -> None:
        """Store decisions or votes, not all of which are published as predictions."""
        old = self._archive.states(outputs.ids, self._task_version)
        self._archive.put_change(
            apply_outputs(outputs, old, self._task_version), self._task_version
        )

    def _decide(self, ids: list[str]) -> None:
        if ids:
            self.apply(standing_decisions(self._archive, ids, self._task_version))
