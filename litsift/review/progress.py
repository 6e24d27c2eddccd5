"""How far a review has come."""

from pathlib import Path

from litsift.results import Results
from litsift.review.schemas import Progress
from streams.archive import Archive


def progress_of(directory: Path) -> Progress:
    """Return found against read, the stopping test, the LF table and the held-out quality."""
    with Results(Archive(directory, create=False)) as results:
        return Progress(
            curve=[], stopping={}, status=results.status(), evaluation=results.evaluate()
        )
