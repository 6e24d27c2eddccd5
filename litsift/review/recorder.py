"""Writes decisions where a collection takes them: its label log, or its prefix's labels topic."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from litsift.review.connections import SharedArchive
from streams.records.label import Label
from streams.runners.embedded import EmbeddedRunner

if TYPE_CHECKING:
    from streams.runners.kafka.broker import Broker

SOURCE = "review page"


class Recorder:
    """Writes labels without training, so that a decision is confirmed as soon as it is safe."""

    def __init__(self, directory: Path) -> None:
        self._archive = SharedArchive(directory, create=False)
        self._runner: tuple[bytes, EmbeddedRunner] | None = None
        with self._archive.reading():
            self.prefix = self._archive.view.prefix

    def record(self, labels: Sequence[Label]) -> None:
        """Return once the labels are on disk, or the broker has confirmed them."""
        if self.prefix:
            # Kafka's clients are slow to load.
            from streams.runners.kafka.client import publish_labels  # noqa: PLC0415

            publish_labels(self._broker, labels)
        else:
            self.runner().label(labels, [SOURCE] * len(labels))

    def runner(self) -> EmbeddedRunner:
        """Return a runner for the task as it now stands: another command may have changed it."""
        with self._archive.reading():
            task_version = self._archive.task_version_json()
        if self._runner is None or self._runner[0] != task_version:
            self._runner = task_version, EmbeddedRunner(self._archive, None)
        return self._runner[1]

    @cached_property
    def _broker(self) -> Broker:
        from streams.runners.kafka.broker import Broker  # noqa: PLC0415

        return Broker(self.prefix or "")
