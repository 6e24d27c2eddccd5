"""Logs a review's events, in a folder or on the prefix that the folder is a view of."""

from collections.abc import Sequence

import msgspec

from streams.records.events import Event, FilePart
from streams.storage.sqlite.archive import Archive


def log_event(archive: Archive, event: Event, parts: Sequence[FilePart] = ()) -> None:
    """Return once an event, and the file that it attaches, are safe and in the folder."""
    with archive.reading():
        prefix, (_, last) = archive.view.prefix, archive.last_event()
    # The order holds even if the clock is set back.
    event = msgspec.structs.replace(event, time=max(event.time, last + 1))
    if prefix:
        # Kafka's clients are slow to load.
        from litsift.served import publish_events  # noqa: PLC0415

        publish_events([*parts, event], prefix)
    with archive.writing():
        archive.put_file_parts(parts)
        archive.put_events([event])
