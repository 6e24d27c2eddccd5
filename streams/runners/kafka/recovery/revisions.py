"""Keeps revisions growing when Redis has lost writes, or the aggregate step would ignore them."""

from collections.abc import Iterator
from itertools import islice

from lfs import InvalidRecordError
from streams.records.article import decode_object
from streams.records.lf_output import Output, parse_output
from streams.runners.kafka.broker import Broker
from streams.runners.kafka.topics import OUTPUTS
from streams.state.task_version import TaskVersion
from streams.steps.intake import Stamp, Version
from streams.storage.redis.store import RedisStore

_CHUNK = 2000
# No copy has this content, so the next one gets a new revision.
_UNKNOWN_CONTENT = 1
_NEVER_SEEN = Version(-1, Stamp(-1, 0, 0), _UNKNOWN_CONTENT, 0)


def recover_revisions(broker: Broker, store: RedisStore, task_version: TaskVersion) -> int:
    """Have intake go on from the revisions that are in `lf-outputs`. Returns how many were ahead.

    Redis loses only its last writes, so any output whose version is lost lies past the aggregate
    step's position. With nothing lost this changes nothing, even while workers run.
    """
    outputs, ahead = waiting_outputs(broker, store, task_version), 0
    while chunk := list(islice(outputs, _CHUNK)):
        while True:
            old = store.versions([output.id for output in chunk])
            new: dict[str, Version] = {}
            for output in chunk:
                version = new.get(output.id) or old.get(output.id, _NEVER_SEEN)
                # A later output replaces one of the same revision, unless that was a deletion.
                if output.revision + (output.deleted and not version.deleted) > version.revision:
                    revision = output.revision - (not output.deleted)
                    new[output.id] = version._replace(revision=revision, content=_UNKNOWN_CONTENT)
            if store.replace_versions(old, new, {}, {}):
                break
        ahead += len(new)
    return ahead


def waiting_outputs(
    broker: Broker, store: RedisStore, task_version: TaskVersion
) -> Iterator[Output]:
    """Yield the outputs of intake that the aggregate step has yet to read."""
    positions = store.positions("aggregate")
    for partition, offsets in enumerate(broker.bounds(OUTPUTS)):
        unread = range(max(positions.get(partition, 0), offsets.start), offsets.stop)
        for message in broker.messages(OUTPUTS, partition, unread):
            try:
                output = parse_output(decode_object(message.value or b""), task_version)
            except InvalidRecordError:
                continue
            # Only intake says these, and only it gives out revisions.
            if output.deleted or output.duplicate_of is not None:
                yield output
