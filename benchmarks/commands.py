"""Whole commands as users run them, and `litsift run` beside a script in `re` and scikit-learn."""

import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.common import (
    DATA,
    cost_of,
    print_table,
    read_records,
    recombined,
    timed,
    write_peer_rules,
)
from litsift import Collection
from tests.support import LITSIFT, write_jsonl

SMALL, MEDIUM, LARGE, ADDED, LABELS = 1000, 30_000, 300_000, 1000, 200


def litsift(*arguments):
    return cost_of(*LITSIFT, *arguments)


def later_commands(folder, collection):
    labels = [{"id": n, "label": int(n % 10 == 0)} for n in range(LABELS)]
    added = write_jsonl(folder / "added.jsonl", recombined(ADDED, first_id=LARGE))
    commands = {
        f"`run`, {ADDED:,} more": ("run", added),
        f"`label`, {LABELS} decisions": ("label", write_jsonl(folder / "labels.jsonl", labels)),
        **{f"`{name}`": (name,) for name in ("status", "lfs", "evaluate", "stopping")},
        **{f"`{name}`": (name,) for name in ("imports", "duplicates", "prisma", "rounds")},
        "`explain`": ("explain", 5),
        **{
            f"`export`, {kind}": ("export", "--output", folder / f"out.{kind}", "--format", kind)
            for kind in ("jsonl", "csv", "ris")
        },
    }
    costs = {name: litsift(*words, "--dir", collection) for name, words in commands.items()}
    return costs | {
        f"`convert`, {kind}": litsift("convert", folder / f"out.{kind}") for kind in ("csv", "ris")
    }


def one_article(collection):
    records = read_records(DATA / "longcovid/hdruk.jsonl.gz")
    with Collection(collection) as opened:
        times = [timed(list, opened.classify(record))[0] for record in records]
    return {"median (ms)": 1000 * statistics.median(times)}


def row(name, cost):
    return {
        "command": name,
        "CPU seconds": f"{cost.cpu:.2f}",
        "by the clock": f"{cost.wall:.2f}",
        "peak MB": cost.megabytes,
    }


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, costs, runs = Path(name), {"`--help`": litsift("--help")}, {}
        for count in (SMALL, MEDIUM, LARGE):
            file = write_jsonl(folder / f"{count}.jsonl", recombined(count))
        examples = "run", "examples/invented_articles.jsonl", "--task", "longcovid", "--dir"
        empty_cache = "env", f"XDG_CACHE_HOME={folder}", *LITSIFT
        costs["a first small `run`, compiling"] = cost_of(*empty_cache, *examples, folder / "a")
        costs["a later small `run`"] = cost_of(*empty_cache, *examples, folder / "b")
        for count in (SMALL, MEDIUM, LARGE):
            options = "--task", "longcovid", "--dir", folder / str(count)
            runs[count] = litsift("run", folder / f"{count}.jsonl", *options)
            costs[f"`run`, {count:,} articles"] = runs[count]
        script = sys.executable, "-m", "benchmarks.peers.plain", write_peer_rules(folder)
        costs[f"the peer's script, {LARGE:,}"] = peer = cost_of(
            *script, file, folder / "peer.jsonl"
        )
        print_table("Whole commands", [row(*item) for item in costs.items()])
        print_table("One article through Python", [one_article(folder / str(MEDIUM))])
        small, large = (later_commands(folder, folder / str(count)) for count in (SMALL, LARGE))
    rows = [
        {"command": name, f"at {SMALL:,} (CPU s)": f"{small[name].cpu:.2f}"}
        | {f"at {LARGE:,}": f"{cost.cpu:.1f}", "peak MB": cost.megabytes}
        for name, cost in large.items()
    ]
    print_table("On a collection", rows)
    ratios = {
        "the peer against `run`": peer.cpu / runs[LARGE].cpu,
        "the same by the clock": peer.wall / runs[LARGE].wall,
        f"{LARGE:,} against {MEDIUM:,}": runs[LARGE].cpu / runs[MEDIUM].cpu,
        f"the peer again against adding {ADDED:,}": peer.cpu / next(iter(large.values())).cpu,
    }
    print_table("Ratios of CPU time", [{name: f"{ratio:.1f}" for name, ratio in ratios.items()}])
