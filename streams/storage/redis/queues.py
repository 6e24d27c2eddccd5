"""How one role hands work to another, and asks an article's owner for its text."""

import uuid
from collections.abc import Iterable

import msgspec

from streams.storage.redis.keyspace import Command, Keyspace

_REQUEST_SECONDS, _MAX_REQUESTS = 60, 1000


class WorkQueue[Item]:
    """An item stays until it is done, so a crash repeats it and never loses it."""

    def __init__(self, keys: Keyspace, name: str, kind: type[Item]) -> None:
        self._keys, self._key, self._kind = keys, keys.key(name), kind

    def adding(self, item: Item) -> Command:
        """Return the command that adds an item."""
        return "XADD", self._key, "*", "item", msgspec.json.encode(item).decode()

    def first(self, count: int) -> dict[bytes, Item]:
        """Return the oldest items, each under the receipt that `done` takes."""
        entries = self._keys.redis.xrange(self._key, count=count)
        return {key: msgspec.json.decode(one[b"item"], type=self._kind) for key, one in entries}

    def done(self, receipts: Iterable[bytes]) -> None:
        """Remove one or more items."""
        self._keys.redis.xdel(self._key, *receipts)

    def __len__(self) -> int:
        return int(self._keys.redis.xlen(self._key))


class TextRequest(msgspec.Struct, frozen=True):
    """Asks the owner of a partition for the texts of some `ids`."""

    reply_to: str
    partition: int
    ids: list[str]


class TextRequests:
    """A request or a reply may be lost, so whoever asks must be ready to ask again."""

    def __init__(self, keys: Keyspace) -> None:
        self._keys = keys

    def ask(self, ids_by_partition: dict[int, list[str]], seconds: float) -> dict[int, bytes]:
        """Return the partitions' replies, waiting at most so long for each."""
        keys, reply_to, replies = self._keys, self._keys.key(f"reply:{uuid.uuid4().hex}"), {}
        for partition, ids in ids_by_partition.items():
            request = msgspec.json.encode(TextRequest(reply_to, partition, ids))
            self._push(keys.key(f"requests:{partition}"), request)
        for _ in ids_by_partition:
            if not (popped := keys.redis.blpop(reply_to, seconds)):
                break
            partition, _, reply = popped[1].partition(b" ")
            replies[int(partition)] = reply
        return replies

    def next(self, partitions: Iterable[int], seconds: float) -> TextRequest | None:
        """Wait for a request to one of these partitions."""
        names = [self._keys.key(f"requests:{partition}") for partition in partitions]
        # The newest first, since the sender of an old one may have given up.
        popped = self._keys.redis.brpop(names, seconds)
        return msgspec.json.decode(popped[1], type=TextRequest) if popped else None

    def reply(self, request: TextRequest, texts: bytes) -> None:
        """Answer a request."""
        self._push(request.reply_to, b"%d %b" % (request.partition, texts))

    def _push(self, key: str, value: bytes) -> None:
        transaction = self._keys.redis.pipeline().rpush(key, value)
        transaction.ltrim(key, -_MAX_REQUESTS, -1).expire(key, _REQUEST_SECONDS).execute()
