"""The studies that people have formed by linking reports."""

from collections.abc import Iterable
from itertools import combinations

from streams.records.events import StudyLink
from streams.storage.sqlite.archive import Archive


class Studies:
    """Reports go by their canonical ids. One that no one has linked is a study by itself."""

    def __init__(self, archive: Archive) -> None:
        log = archive.events(StudyLink)
        canonical = archive.canonical_ids({one for event in log for one in event.ids})
        self._reports: dict[str, set[str]] = {}
        self._different: set[frozenset[str]] = set()
        for event in log:
            ids = {canonical.get(one, one) for one in event.ids}
            if event.answer == "link":
                joined = ids.union(*map(self.reports, ids))
                self._reports |= dict.fromkeys(joined, joined)
            elif event.answer == "different":
                self._different.update(map(frozenset, combinations(ids, 2)))
            else:
                for one in ids:
                    (others := self._reports.pop(one, set())).discard(one)
                    self._different.update(frozenset((one, other)) for other in others)

    def reports(self, article_id: str) -> set[str]:
        """Return the reports of an article's study, itself among them."""
        return self._reports.get(article_id, {article_id})

    def name(self, article_id: str) -> str:
        """Return the id that an article's study goes by: the lowest among its reports."""
        return min(self.reports(article_id))

    def names(self, ids: Iterable[str]) -> set[str]:
        """Return the studies that some articles report."""
        return set(map(self.name, ids))

    def linked(self) -> list[str]:
        """Return the reports whose study has several."""
        return [key for key, own in self._reports.items() if len(own) > 1]

    def is_answered(self, one: str, other: str) -> bool:
        """Tell whether people have said if two articles report one study."""
        own, others = self.reports(one), self.reports(other)
        return other in own or any(pair & own and pair & others for pair in self._different)
