"""Which articles have entered a collection's relevant set, and which have left it."""

from datetime import date

from litsift.api.labelling import labelled_at
from litsift.formats.writers.choices import Changed
from litsift.formats.writers.selection import moment
from streams.errors import LitsiftError
from streams.records.events import now_ms
from streams.records.label import NO_DECISION
from streams.steps.aggregate import ENTERED, LEFT
from streams.steps.score import Record
from streams.storage.sqlite.archive import Archive
from streams.storage.sqlite.database import CHUNK_ROWS
from streams.storage.sqlite.history import Moves

_DAY_MS = 86_400_000


def moves_since(archive: Archive, since: str | date | None) -> Moves:
    """Return the articles that have entered or left the relevant set since some time.

    By default that is since the last update began, or on Kafka within the last day.
    """
    if since is not None:
        return archive.moves(since=int(1000 * moment(since).timestamp()))
    if archive.view.prefix:
        return archive.moves(since=now_ms() - _DAY_MS)
    return archive.moves(after=archive.embedded.update_start)


def changed_ids(archive: Archive, changed: str | None, since: str | date | None) -> set[str] | None:
    """Return the ids that an export's `changed` and `changed_since` select, if either is given."""
    if changed is None and since is None:
        return None
    if changed not in (None, *Changed):
        raise LitsiftError(f"changed must be one of {', '.join(Changed)}, not {changed}")
    with archive.reading():
        entered, left, _ = moves_since(archive, since)
    return {
        *(entered if changed != Changed.LEFT else ()),
        *(left if changed != Changed.ENTERED else ()),
    }


def changes_of(archive: Archive, moves: Moves) -> list[Record]:
    """Return what `litsift changes --json` prints: those that left, then the most probable."""
    scorer, ids, records = archive.scorer(), [*moves.left, *moves.entered], []
    for start in range(0, len(ids), CHUNK_ROWS):
        states = archive.states(ids[start : start + CHUNK_ROWS], scorer.task_version)
        probability = (scorer.score_states(states).probability * states.present).tolist()
        stored = archive.articles(states.ids)
        for row, article_id in enumerate(states.ids):
            causes = {
                "deleted": not states.present[row],
                "duplicate": states.duplicate[row],
                "decision": states.decisions[row, 0] != NO_DECISION,
                "new": article_id in moves.arrived,
                "model": True,
            }
            has_left = article_id in moves.left
            records.append(
                {
                    "id": article_id,
                    "change": LEFT if has_left else ENTERED,
                    "cause": next(cause for cause, applies in causes.items() if applies),
                    "changed_at": labelled_at(
                        (moves.left if has_left else moves.entered)[article_id]
                    ),
                    "probability": probability[row],
                    "title": stored[article_id].article.title if article_id in stored else "",
                }
            )
    return sorted(records, key=lambda one: (one["change"] != LEFT, -one["probability"], one["id"]))
