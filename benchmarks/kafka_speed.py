"""Article to prediction on Kafka, beside Quix Streams and an empty Faust relay."""

import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from benchmarks.common import PEERS_PYTHON, ROOT, print_table, recombined, write_peer_rules
from litsift import publish
from streams.runners.kafka.broker import Broker
from streams.runners.kafka.topics import PREDICTIONS
from tests.support import KAFKA, Served, eventually

# The first articles start the workers and train their models, and are not measured.
WARM_UP, BACKLOG, RATE, SECONDS = 4000, 20_000, 200, 10
# With this many before it, the backlog is too small a share to bring on a training.
GROWN = 90_000
ROLES = ("votes", "aggregate", "trainer", "view")


@contextmanager
def new_prefix(first=WARM_UP):
    with tempfile.TemporaryDirectory() as folder, closing(Served(Path(folder))) as served:
        publish(recombined(first), prefix=served.prefix)
        yield served


def cpu_seconds(processes):
    return sum(sum(psutil.Process(one.pid).cpu_times()[:2]) for one in processes)


def settle(processes, is_done):
    """Wait until the work is done and the processes are nearly idle. Returns their CPU time."""
    eventually(lambda: time.sleep(1) or is_done(), seconds=900)
    readings = [-9.0, cpu_seconds(processes)]
    # Longer than the trainer's rest between two trainings.
    while readings[-1] > readings[-2] + 0.4 * len(processes):
        time.sleep(12)
        readings.append(cpu_seconds(processes))
    return readings[-1]


def rate(served, processes, is_done, first=WARM_UP):
    before = settle(processes, lambda: is_done(first))
    publish(list(recombined(BACKLOG, first_id=first)), prefix=served.prefix)
    return BACKLOG / (settle(processes, lambda: is_done(first + BACKLOG)) - before)


def counted(served):
    def is_done(count):
        positions = served.redis.hvals(f"{served.prefix}:positions:votes")
        return sum(map(int, positions)) >= count and not served.status()["lag"]["aggregate"]

    return is_done


def peer_rate(python, name, *arguments):
    with new_prefix() as served, closing(Broker(served.prefix)) as broker:
        broker.find_topics()
        command = [python, "-m", f"benchmarks.peers.{name}", KAFKA, served.prefix, *arguments]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(command, cwd=served.folder, env={"PYTHONPATH": ROOT}, **quiet)
        try:
            return rate(served, [process], lambda n: sum(map(len, broker.bounds(PREDICTIONS))) >= n)
        finally:
            process.kill()
            process.wait()


def latencies(served):
    """Seconds from sending an article to reading its first prediction."""
    topic, sent, delays = f"{served.prefix}.predictions", {}, {}
    consumer = KafkaConsumer(bootstrap_servers=KAFKA)
    consumer.assign([TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic)])
    for where, end in consumer.end_offsets(consumer.assignment()).items():
        consumer.seek(where, end)
    articles = list(recombined(RATE * SECONDS, first_id=WARM_UP + BACKLOG))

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


def two_workers():
    with new_prefix() as served:
        pair = [served.start("longcovid", "votes", "aggregate") for _ in range(2)]
        eventually(lambda: all("ready" in served.log(one) for one in pair))
        settle(pair, lambda: counted(served)(WARM_UP))
        before = [cpu_seconds([one]) for one in pair]
        overall = rate(served, pair, counted(served))
        first, second = (
            cpu_seconds([one]) - start for one, start in zip(pair, before, strict=True)
        )
    return overall, first / (first + second)


def trained_beforehand():
    with new_prefix(GROWN) as served:
        workers = [served.start("longcovid", role) for role in ROLES]
        eventually(lambda: (served.status()["trained_on"] or {}).get("articles"), seconds=900)
        result = rate(served, workers, counted(served), GROWN)
        assert served.status()["trained_on"]["articles"] <= GROWN, "it has trained again"
    return result


def with_a_training(roles):
    """Return the rate, each role's share of the CPU time, and the latencies."""
    with new_prefix() as served:
        workers = [served.start("longcovid", role) for role in roles]
        settle(workers, lambda: counted(served)(WARM_UP))
        before = [cpu_seconds([one]) for one in workers]
        overall = rate(served, workers, counted(served))
        used = [cpu_seconds([one]) - start for one, start in zip(workers, before, strict=True)]
        assert served.status()["trained_on"]["articles"] > BACKLOG, "it has not trained again"
        return overall, [one / sum(used) for one in used], latencies(served)


def main():
    ours, shares, delays = with_a_training(ROLES)
    without_view = with_a_training(ROLES[:-1])[0]
    without_trainer, share = two_workers()
    with tempfile.TemporaryDirectory() as folder:
        (training := Path(folder, "training.json")).write_text(json.dumps([*recombined(WARM_UP)]))
        quix = peer_rate(PEERS_PYTHON, "quix", write_peer_rules(Path(folder)), training)
    relay = peer_rate(sys.executable, "relay")
    rates = {
        "litsift, trained beforehand": trained_beforehand(),
        "litsift, with a training and a backfill": ours,
        "the same, without the view": without_view,
        "litsift, with no trainer and no view": without_trainer,
    }
    rows = [
        {"pipeline": name, "articles per CPU second": f"{value:,.0f}"}
        | {"against Quix": f"{value / quix:.1f}", "against the relay": f"{value / relay:.0%}"}
        for name, value in (rates | {"Quix Streams": quix, "an empty Faust relay": relay}).items()
    ]
    print_table(f"A backlog of {BACKLOG:,} articles", rows)
    percentiles = statistics.quantiles(delays, n=20)
    row = {f"{role}'s CPU": f"{part:.0%}" for role, part in zip(ROLES, shares, strict=True)}
    row["the first of two workers"] = f"{share:.0%}"
    row[f"median latency at {RATE}/s (ms)"] = f"{1000 * percentiles[9]:.0f}"
    print_table("Shares and latency", [row | {"p95 (ms)": f"{1000 * percentiles[18]:.0f}"}])
