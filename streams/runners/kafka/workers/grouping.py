"""Enters articles in the index that all vote workers share, which finds their duplicates."""

from collections.abc import Collection, Iterable, Mapping

from lfs import Article
from streams.runners.kafka.services import Services, revisiting
from streams.state.article_version import Version
from streams.state.copies import UNNUMBERED, Origins, Stamp
from streams.steps.deduplicate import group
from streams.steps.intake import Admitted, Intake
from streams.storage.redis.versions import Versions

# Stands in for an article that is on its way to its owner. Any real version follows it.
_UNDER_WAY = Version(-1, Stamp(UNNUMBERED, -1, 0), content=1, fields=0)


class _Reads:
    """Remembers what grouping has read from Redis, for the comparison that guards its writes."""

    def __init__(self, index: Versions, ids: Collection[str]) -> None:
        self._index, self.old_versions = index, index.versions(ids)
        self.pairs = index.pairs
        self.old_candidates: dict[int, list[str]] = {}

    def candidates(self, keys: Collection[int]) -> dict[int, list[str]]:
        found = self._index.candidates(list(keys))
        self.old_candidates |= found
        return found

    def versions(self, ids: Collection[str]) -> dict[str, Version]:
        unread = [article_id for article_id in ids if article_id not in self.old_versions]
        self.old_versions.update(self._index.versions(unread))
        return {key: self.old_versions[key] for key in ids if key in self.old_versions}


def enter(
    services: Services, order: Collection[str], taken: Intake, forwarded: Mapping[str, Article]
) -> list[Admitted]:
    """Group articles in the `order` of their ids, and return those that are fit to be voted on.

    A `forwarded` article takes its place too, so that of two duplicates that were sent in order
    the first is canonical, whichever owner is quicker.
    """
    store, index = services.store, services.store.versions
    while True:
        reads = _Reads(index, order)
        old = reads.old_versions
        entering = list(_entering(order, taken, forwarded, old))
        grouped = group(entering, reads)
        new = {one.article.id: one.version for one in grouped.admitted}
        changed = {key: version for key, version in new.items() if version != old.get(key)}
        if changed:
            # The groups hold only if the records around them have not changed meanwhile.
            around = {*grouped.compared, *grouped.canonical_ids()}
            changed |= {key: new.get(key) or old[key] for key in around}
        if index.replace((old, reads.old_candidates), (changed, grouped.candidates)):
            if grouped.moved:
                store.execute(revisiting(services.broker, store, grouped.moved))
            return [one for one in grouped.admitted if one.article.id not in forwarded]


def _entering(
    order: Iterable[str], taken: Intake, forwarded: Mapping[str, Article], known: dict[str, Version]
) -> Iterable[Admitted]:
    for key in order:
        if one := taken.admitted.get(key):
            if key not in known:
                yield one
            elif version := _following(one, taken.origins.get(key, {}), known[key]):
                yield one._replace(version=version)
        elif key in forwarded and key not in known:
            yield Admitted(forwarded[key], _UNDER_WAY)


def _following(own: Admitted, origins: Origins, known: Version) -> Version | None:
    """Return a version with a revision that fits the one in the index, or None if it is behind.

    An owner's text is behind while it reads records again, or waits for a migrated folder's.
    """
    if (version := own.version).content == known.content:
        return version._replace(revision=max(version.revision, known.revision))
    is_later = known.stamp.precedes(version.stamp) or (
        not version.stamp.precedes(known.stamp) and version.revision >= known.revision
    )
    if not is_later or version.lacks_fields_of(known, origins, own.copies):
        return None
    return version._replace(revision=max(version.revision, known.revision + 1))
