"""Puts fixtures back where litsift had stored them."""

import json
import sqlite3
from contextlib import closing


def restore_file(dump, folder):
    with closing(sqlite3.connect(folder / f"{dump.stem}.sqlite")) as file:
        file.executescript(dump.read_text())


def restore_prefix(dump, served):
    """The topics are new here, so their ids and offsets cannot be the fixture's."""
    for name, value in json.loads(dump.read_text()).items():
        key = f"{served.prefix}:{name}"
        if isinstance(value, str):
            served.redis.set(key, bytes.fromhex(value))
        elif isinstance(value, list):
            served.redis.sadd(key, *value)
        elif not name.startswith("positions"):
            fields = value.keys() - {"topics"}
            served.redis.hset(key, mapping={one: bytes.fromhex(value[one]) for one in fields})
