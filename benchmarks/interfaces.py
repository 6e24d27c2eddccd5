"""Whole commands, as users run them. Needs `make services-up`."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from benchmarks.common import print_table, recombined, timed
from tests.support import KAFKA, LITSIFT, Served, eventually

SMALL, LARGE, ADDED = 30_000, 300_000, 1000
BACKLOG, RATE, SECONDS = 30_000, 200, 10


def write_articles(path, count, first_id=0):
    with path.open("w") as file:
        file.writelines(json.dumps(article) + "\n" for article in recombined(count, first_id))
    return path


def command(name, *arguments):
    started = time.perf_counter()
    process = subprocess.Popen(
        [*LITSIFT, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, name
    megabytes = usage.ru_maxrss // (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return {
        "command": name,
        "seconds": f"{time.perf_counter() - started:.2f}",
        "peak MB": megabytes,
    }


def command_line(folder):
    rows = [command("`--help`", "--help")]
    for count in (SMALL, LARGE):
        file, collection = write_articles(folder / "in.jsonl", count), folder / str(count)
        rows.append(
            command(
                f"`run`, {count:,} articles",
                "run",
                file,
                "--task",
                "longcovid",
                "--dir",
                collection,
            )
        )
    write_articles(file, ADDED, first_id=LARGE)
    for name, *arguments in [
        (f"`run`, {ADDED:,} more", "run", file),
        ("`export --format jsonl`", "export"),
        ("`export --format csv`", "export", "--format", "csv"),
        ("`explain`", "explain", 5),
        ("`status`", "status"),
        ("`lfs`", "lfs"),
    ]:
        rows.append(command(f"then {name}", *arguments, "--dir", collection))
    print_table("The command line", rows)


def latencies(served):
    """Seconds from sending an article to reading its first prediction."""
    topic, sent, delays = f"{served.prefix}.predictions", {}, {}
    consumer = KafkaConsumer(bootstrap_servers=KAFKA)
    consumer.assign([TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic)])
    for where, end in consumer.end_offsets(consumer.assignment()).items():
        consumer.seek(where, end)
    articles = list(recombined(RATE * SECONDS, first_id=BACKLOG))

    def produce():
        producer, started = KafkaProducer(bootstrap_servers=KAFKA), time.perf_counter() + 1
        producer.partitions_for(f"{served.prefix}.articles")
        for number, article in enumerate(articles):
            time.sleep(max(started + number / RATE - time.perf_counter(), 0))
            sent[article["id"].encode()] = time.perf_counter()
            producer.send(f"{served.prefix}.articles", json.dumps(article).encode())
        producer.close()

    threading.Thread(target=produce).start()
    for message in consumer:
        if message.key in sent:
            delays.setdefault(message.key, time.perf_counter() - sent[message.key])
        if len(delays) == len(articles):
            break
    consumer.close()
    return list(delays.values())


def kafka(folder):
    served = Served(folder)
    try:
        command(
            "publish",
            "publish",
            write_articles(folder / "in.jsonl", BACKLOG),
            "--prefix",
            served.prefix,
        )
        workers = [served.start("longcovid", role, wait=False) for role in ("votes", "aggregate")]
        done = f"{served.prefix}:positions:aggregate"
        seconds, _ = timed(
            eventually,
            lambda: sum(map(int, served.redis.hvals(done))) >= BACKLOG,
            clock=time.perf_counter,
        )
        time.sleep(5)
        percentiles = statistics.quantiles(latencies(served), n=20)
        for worker in workers:
            served.stop(worker)
    finally:
        served.close()
    row = {
        f"a backlog of {BACKLOG:,} (articles/s)": f"{BACKLOG / seconds:,.0f}",
        f"median latency at {RATE}/s (ms)": f"{1000 * percentiles[9]:.0f}",
        "p95 (ms)": f"{1000 * percentiles[18]:.0f}",
    }
    print_table("Kafka: one vote worker and one aggregating worker", [row])


def main():
    for part in (command_line, kafka):
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder))
