"""The work that must not hold up a reviewer: training, ranking and uploads."""

from pathlib import Path

from litsift.api.collection import Collection
from litsift.api.sources import NamedSource
from litsift.formats.readers.reading import read_entries
from litsift.review.ranking import Ranking
from litsift.review.recorder import Recorder
from litsift.review.schemas import Uploaded
from streams.storage.sqlite.archive import Archive


class BackgroundTraining:
    """Lives in a process of its own. On a served folder it only reads: the curator trains."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._archive = Archive(directory, create=False)
        # Its own connection, so that what it writes counts among the changes by others.
        self._recorder = Recorder(directory)
        self._ranked_at: int | None = None
        self._log_position, self._taught_at = 0, -1
        self._prepared = False

    def train(self) -> None:
        """Train on the decisions that are new."""
        with self._archive.reading():
            position = self._follow_log()
        if position != self._taught_at and not self._recorder.prefix:
            self._recorder.runner().finish()
        self._taught_at = position

    def rank(self) -> Ranking | None:
        """Return the ranking, unless the collection is as it was the last time."""
        archive = self._archive
        if (changes := archive.changes_by_others()) == self._ranked_at:
            self._prepare()
            return None
        with archive.reading():
            ranking = Ranking.of(archive, self._follow_log())
        self._ranked_at, self._prepared = changes, not ranking.ids
        return ranking

    def upload(self, path: Path, name: str, *, with_decisions: bool) -> Uploaded:
        """Add a file's articles and, if asked, its decisions."""
        articles, labels = (
            NamedSource(name, read_entries(path, lambda _: None, labels=as_labels))
            for as_labels in (False, True)
        )
        with Collection(self._directory) as collection:
            if prefix := self._recorder.prefix:
                # Kafka's clients are slow to load.
                from litsift.served import publish  # noqa: PLC0415

                sent = publish(articles, prefix=prefix)
                done = Uploaded(published=sent.articles, rejected=sent.rejected)
                done.note(sent.rejections)
            else:
                done = Uploaded.model_validate(summary := collection.add(articles))
                done.note(summary.rejections)
            if with_decisions:
                labelled = collection.label(labels)
                done.decisions = labelled.recorded
                done.note(labelled.rejections)
        return done

    def _follow_log(self) -> int:
        _, self._log_position = self._archive.labelled_since(self._log_position)
        return self._log_position

    def _prepare(self) -> None:
        """Use an idle moment, so that the first decision is learned as soon as any other."""
        if not self._prepared and not self._recorder.prefix:
            self._prepared = True
            self._recorder.runner().prepare_training()
