"""Long reads of a whole collection: its progress, and exports."""

from collections.abc import Set
from pathlib import Path

import numpy as np

from litsift.api.exporting import export
from litsift.api.results import Results
from litsift.api.stopping import in_reading_order
from litsift.formats.writers.selection import Selection
from litsift.review.schemas import Progress
from streams.storage.sqlite.archive import Archive

_CURVE_POINTS = 500


class Reports:
    """Lives in a process of its own, so that neither reviewers nor training wait for it."""

    def __init__(self, directory: Path) -> None:
        self._archive = Archive(directory, create=False)
        self._results = Results(self._archive)

    def progress(self) -> Progress:
        """Return found against read, the stopping test, the LF table and the held-out quality."""
        with self._archive.reading():
            found = np.append(0, in_reading_order(self._archive)).cumsum()
        read = np.unique(np.linspace(0, len(found) - 1, _CURVE_POINTS).round().astype(int))
        return Progress(
            curve=list(zip(read.tolist(), found[read].tolist(), strict=True)),
            stopping=self._results.stopping(),
            status=self._results.status(),
            evaluation=self._results.evaluate(),
        )

    def export(self, path: Path, ids: Set[str] | None) -> None:
        """Write these articles, or all, in the format that the path's suffix names."""
        export(self._archive, lambda _: self._results.predictions(), path, None, Selection(ids=ids))
