"""Runs intake against a folder's texts."""

from collections import Counter
from collections.abc import Sequence

from streams.steps.intake import Admitted, Arrival, Held, intake
from streams.storage.sqlite.archive import Archive


def admit(archive: Archive, arrivals: Sequence[Arrival]) -> tuple[list[Admitted], Counter[str]]:
    """Run intake against an archive's texts.

    Returns the admitted articles, and how many are new, revised, deleted and unchanged.
    """
    known = archive.articles({arrival.copy.article.id for arrival in arrivals})
    versions = {article_id: stored.version for article_id, stored in known.items()}
    texts = {article_id: stored.article for article_id, stored in known.items()}
    held = Held(texts, archive.origins(known))
    admitted = list(intake(arrivals, versions, held).values())
    archive.put_origins(held.origins)
    outcomes: Counter[str] = Counter()
    for article, version, _ in admitted:
        before = versions.get(article.id)
        was_there = before is not None and not before.deleted
        if version.deleted:
            outcomes["deleted"] += was_there
        elif not was_there:
            outcomes["new"] += 1
        else:
            outcomes["revised"] += before is not None and before.revision != version.revision
    outcomes["unchanged"] = len(arrivals) - outcomes.total()
    return admitted, outcomes
