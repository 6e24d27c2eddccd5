"""What the curator does with each topic's records, within one transaction of its folder."""

import contextlib
from collections.abc import Iterable, Sequence

import numpy as np

from lfs import InvalidRecordError
from streams.records.alert import checked_alert
from streams.records.article import Rejection, decode_object
from streams.records.label import Entry
from streams.records.lf_output import Output, Outputs, parse_output
from streams.runners.kafka.broker import Message, dead_letter
from streams.runners.kafka.codec import (
    logged_message,
    parse_arrival,
    parse_label_message,
    resend,
    sent_at,
    was_logged,
)
from streams.runners.kafka.recovery.compacted import send_texts
from streams.runners.kafka.topics import ARTICLES, LABELS
from streams.runners.kafka.workers.base import Services
from streams.runners.kafka.workers.retraining import Retraining, publish_outputs
from streams.steps.admit import admit
from streams.steps.aggregate import apply_outputs
from streams.steps.decisions import follow_groups, standing_decisions
from streams.steps.intake import Admitted
from streams.storage.sqlite.archive import Archive
from streams.storage.sqlite.text_store import Stored

# A `sequence` is a time, and one far beyond its record's would hide all later predictions.
_MAX_SKEW_MS = 86_400_000


class Mirror:
    """Sends before the transaction ends, so that a crash repeats a record and never loses it."""

    def __init__(self, services: Services, archive: Archive, retraining: Retraining) -> None:
        self._services, self._archive, self._retraining = services, archive, retraining
        self._broker, self._task_version = services.broker, services.task_version

    def keep_labels(self, partition: int, messages: Sequence[Message]) -> None:
        """Log labels, and send the decisions that then stand."""
        entries, logged, dead_letters = list[Entry](), list[Entry](), []
        for message in messages:
            try:
                label = parse_label_message(message, self._task_version.columns)
                entry = Entry(label, max(sent_at(message), 1), self._broker.name(LABELS))
                (logged if was_logged(message) else entries).append(entry)
            except InvalidRecordError as error:
                place = self._broker.place(LABELS, partition, message.offset)
                dead_letters.append(dead_letter(Rejection.of(error, place, message.value)))
        self._broker.send(dead_letters)
        self._archive.put_labels(entries)
        ids = [entry.label.id for entry in entries + self._archive.put_new_labels(logged)]
        decisions = standing_decisions(self._archive, ids, self._task_version)
        publish_outputs(decisions, self._archive, self._services)

    def keep_articles(self, messages: Sequence[Message]) -> None:
        """Merge copies, send the texts to their topic, and have merged ones voted on."""
        arrivals = []
        for message in messages:
            # The vote workers send the dead letters.
            with contextlib.suppress(InvalidRecordError):
                arrivals.append(parse_arrival(message))
        arrivals = [arrival for arrival in arrivals if not arrival.complete]
        admitted, _ = admit(self._archive, arrivals)
        self._archive.put_articles(admitted, self._broker.name(ARTICLES))
        send_texts(self._broker, self._archive.texts(one.article.id for one in admitted))
        self._broker.send(resend(one) for one in admitted if one.merged and not one.version.deleted)

    def keep_predictions(self, messages: Sequence[Message]) -> None:
        """Mirror the aggregate step: a prediction holds all of its article's votes."""
        newest: dict[str, tuple[int, bool, Output]] = {}
        for message in messages:
            with contextlib.suppress(InvalidRecordError):
                record = decode_object(message.value or b"")
                output, sequence = parse_output(record, self._task_version), record.get("sequence")
                model = record.get("votes_model")
                output = output._replace(
                    model=model
                    if isinstance(model, int) and 0 <= model <= output.model
                    else output.model,
                    duplicate_of=output.duplicate_of or "",
                )
                earlier = newest.get(output.id, (0,))[0]
                if isinstance(sequence, int) and earlier < sequence < message.time + _MAX_SKEW_MS:
                    newest[output.id] = sequence, record.get("relevant") is True, output
        old = self._archive.states(newest, self._task_version)
        sequences = np.array([sequence for sequence, *_ in newest.values()], np.int64)
        old = old.take(np.flatnonzero(sequences > old.header["sequence"]))
        taken = [newest[article_id] for article_id in old.ids]
        outputs = Outputs.of([output for *_, output in taken], self._task_version)
        published = np.array([one[:2] for one in taken], "i8, ?")
        change = apply_outputs(outputs, old, self._task_version, published)
        # A sequence is a time, and tells when an article came even if the curator lags behind.
        self._archive.put_change(
            change, self._task_version, max((one[0] for one in taken), default=0)
        )
        self._retraining.notice(change.states)
        decisions, followers, inherited = follow_groups(self._archive, change, self._task_version)
        self._broker.send(map(logged_message, inherited))
        publish_outputs(decisions, self._archive, self._services)
        self.send_again(self._archive.articles(followers).values())

    def send_again(self, stored: Iterable[Stored]) -> None:
        """Have the vote workers group these articles, and vote on them, once more."""
        present = (one for one in stored if not one.version.deleted)
        self._broker.send(resend(Admitted(one.article, one.version)) for one in present)

    def keep_alerts(self, messages: Sequence[Message]) -> None:
        """Store the records that are alerts."""
        self._archive.put_alerts(filter(None, (checked_alert(one.value) for one in messages)))
