"""Where Redis is, and how to sign in to it. No message here shows a secret."""

import os
from typing import Any
from urllib.parse import urlsplit

import hiredis
import redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from streams.errors import LitsiftError

DEFAULT_REDIS, CONNECT_SECONDS = "127.0.0.1:6379", 3


class _Packer:
    """The client's own packer goes over a batch's thousands of arguments twice, in Python."""

    def pack(self, command: str | bytes, *arguments: Any) -> list[bytes]:  # noqa: ANN401
        return [hiredis.pack_command((*command.split(), *arguments))]


class RedisAccess:
    """The Redis at `LITSIFT_REDIS`, for as long as it is the same run of the same server.

    A server that has restarted, or a replica that has taken over, may lack the last writes. Work
    that is under way must not go on as if it had them.
    """

    def __init__(self) -> None:
        address = os.environ.get("LITSIFT_REDIS") or DEFAULT_REDIS
        self._url = address if "://" in address else f"redis://{address}"
        try:
            parts = urlsplit(self._url)
            # An unescaped / ? or # in a password would pass a part of it off as the address.
            if parts.scheme not in ("redis", "rediss", "unix") or (
                parts.scheme != "unix" and "@" in parts.path + parts.query + parts.fragment
            ):
                raise ValueError
            self.address = (
                f"{parts.hostname}:{parts.port or 6379}" if parts.hostname else parts.path
            )
            self.client(CONNECT_SECONDS, retries=0).connection_pool.make_connection()
        except ValueError, TypeError:
            raise LitsiftError(
                "LITSIFT_REDIS must be host:port, or a redis:// or rediss:// URL; a password "
                "can go in LITSIFT_REDIS_PASSWORD"
            ) from None
        # None before the first connection, and empty if the server will not say.
        self._run: str | None = None

    def client(self, reply_seconds: float, retries: int) -> Any:  # noqa: ANN401
        """Return a client, which connects when it is first used."""
        return redis.Redis.from_url(
            self._url,
            password=os.environ.get("LITSIFT_REDIS_PASSWORD") or None,
            socket_connect_timeout=CONNECT_SECONDS,
            socket_timeout=reply_seconds,
            retry=Retry(ConstantBackoff(0.5), retries),
            redis_connect_func=self._greet,
            command_packer=_Packer(),
            protocol=2,
        )

    def _greet(self, connection: Any) -> None:  # noqa: ANN401
        connection.on_connect()
        connection.send_command("INFO", "server")
        try:
            run = connection.read_response().partition(b"run_id:")[2][:40].decode()
        except redis.ResponseError:
            run = ""
        if self._run and run != self._run:
            raise redis.RedisError("it has restarted, and may have lost its last writes")
        self._run = run
