"""How long a reviewer waits, measured over HTTP against `litsift review`."""

import itertools
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

import httpx
import numpy as np

from benchmarks.common import DATA, print_table, read_records, recombined, timed
from litsift import Collection

LARGE, MEDIUM = 300_000, 10_000
EARLIER_DECISIONS, ROUNDS = 200, 30
READING_SECONDS = 0.15


@contextmanager
def served(directory):
    command = [sys.executable, "-m", "litsift", "review", "--dir", directory, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url, _, token = server.stderr.readline().split()[-1].partition("#token=")
            with httpx.Client(
                base_url=f"{url}api/", timeout=600, headers={"Authorization": f"Bearer {token}"}
            ) as client:
                client.event_hooks["response"] = [httpx.Response.raise_for_status]
                yield client
        finally:
            server.terminate()


def wall(work, *arguments):
    return timed(work, *arguments, clock=time.perf_counter)


def post(client, path, body):
    return client.post(path, json=body).json()


def row(name, seconds):
    median, p95 = 1000 * np.percentile(seconds, [50, 95])
    milliseconds = {"median, ms": median, "p95, ms": p95, "slowest, ms": 1000 * max(seconds)}
    return {"": name, "calls": len(seconds)} | {
        key: f"{value:,.1f}" for key, value in milliseconds.items()
    }


def wait_for(client, condition):
    while not condition(post(client, "visit", {})):
        time.sleep(0.025)


def screen(client, decisions):
    """Two reviewers decide alternately, without rest, so a training is always under way."""
    handing, saving = [], []
    for number in range(decisions):
        who = {
            "reviewer": f"reviewer {number % 2}",
            "strategy": ("relevant", "uncertain")[number % 2],
        }
        seconds, reply = wall(post, client, "next", who)
        handing.append(seconds)
        time.sleep(READING_SECONDS)
        decision = who | {"id": reply["article"]["id"], "label": 1 - number % 2}
        saving.append(wall(post, client, "labels", decision)[0])
    return handing, saving


def assess(client, count):
    """One reviewer tags and decides full texts, with the page's regular visit in between."""
    times = {"next full text": [], "tagging": [], "saving a full-text decision": [], "a visit": []}
    for number in range(count):
        who = {"reviewer": "reviewer 0", "stage": "full_text"}
        seconds, reply = wall(post, client, "next", who)
        who["id"] = reply["article"]["id"]
        time.sleep(READING_SECONDS)
        tagging, _ = wall(lambda who=who: client.post("tags", json=who | {"name": "seen"}))
        saving, _ = wall(post, client, "labels", who | {"label": number % 2, "reason": "Mice"})
        steps = seconds, tagging, saving, wall(post, client, "visit", who)[0]
        for own, step in zip(times.values(), steps, strict=True):
            own.append(step)
    return [row(name, seconds) for name, seconds in times.items()]


def update(client, directory):
    """Close the round, add 2,000 articles, and read among them."""
    rows = [row("the PRISMA page", [wall(client.get, "prisma")[0] for _ in range(3)])]
    client.post("rounds", json={"step": "close"})
    with Collection(directory) as collection:
        collection.add(real_articles()[:2000])
    wait_for(client, lambda overview: overview["articles"] > LARGE + 1000)
    handing, saving = screen(client, 100)
    return [*rows, row("next article of an update", handing), row("saving in an update", saving)]


def large(directory, articles):
    seconds_to_start = -time.perf_counter()
    with served(directory) as client:
        seconds_to_start += time.perf_counter()
        indexing, _ = wall(wait_for, client, lambda overview: not overview["unindexed"])
        words = ("fatigue", "covid", "vaccine efficacy", '"intensive care"', "", "children")
        searches = [wall(client.get, f"articles?text={text}")[0] for text in words * 5]
        progress = [wall(client.get, "progress")[0] for _ in range(3)]
        classifying = [wall(post, client, "classify", one)[0] for one in articles[:300]]
        ranking = until_ranked(client, lambda key: int(key) % 2)
        first = post(client, "visit", {})["model"]
        handing, saving = screen(client, 400)
        models = post(client, "visit", {})["model"] - first
        later = assess(client, 150) + update(client, directory)
    rows = [
        row("from a decision to the new ranking", ranking),
        row("next article, while training", handing),
        row("saving a decision, while training", saving),
        row("search", searches),
        row("the Progress page", progress),
        row("classify one article", classifying),
        *later,
    ]
    print_table(f"The review page on {LARGE:,} articles", rows)
    with Collection(directory) as collection:
        training, _ = wall(collection.label, [{"id": n, "label": n % 2} for n in range(8)])
    print(
        f"\nStart: {seconds_to_start:.1f} s. First indexing: {indexing:.0f} s. Models made "
        f"meanwhile: {models}. `Collection.label`, which waits for training, takes "
        f"{training:.1f} s: {training / np.percentile(np.add(handing, saving), 95):,.0f} times "
        "the p95 of saving and handing out together."
    )


def until_ranked(client, gold):
    """Time from sending a decision until the next articles are ranked by a model that knows it."""
    seconds = []
    while len(seconds) < ROUNDS:
        time.sleep(1.5)
        model = post(client, "visit", {})["model"]
        article_id = post(client, "next", {})["article"]["id"]
        started = time.perf_counter()
        post(client, "labels", {"id": article_id, "label": gold(article_id)})
        wait_for(client, lambda overview: not overview["learning"])
        # A held-out decision teaches nothing, and would flatter the figure.
        if post(client, "visit", {})["model"] > model:
            seconds.append(time.perf_counter() - started)
    return seconds


def medium(task, articles):
    with tempfile.TemporaryDirectory() as directory:
        with Collection(directory, task) as collection:
            collection.add(articles)
            collection.label(articles[:: len(articles) // EARLIER_DECISIONS])
        with served(directory) as client:
            wait_for(client, lambda overview: not overview["unindexed"])
            return row(
                task, until_ranked(client, {one["id"]: one["label"] for one in articles}.get)
            )


def real_articles():
    files = (DATA / f"longcovid/{name}.jsonl.gz" for name in ("pubmed_2021", "keyword_hits"))
    by_id = {one["id"]: one for one in itertools.chain(*map(read_records, files))}
    return list(by_id.values())[:MEDIUM]


def main():
    articles = real_articles()
    rows = [medium(task, articles) for task in ("review", "longcovid")]
    print_table(f"From a decision to the new ranking, on {MEDIUM:,} articles", rows)
    with tempfile.TemporaryDirectory() as directory:
        with Collection(directory, "longcovid") as collection:
            collection.add(recombined(LARGE))
        large(directory, articles)
