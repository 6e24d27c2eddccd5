"""Large jobs by the clock, beside the release at commit 280d85e. It needs the git history."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import report
from benchmarks.common import ROOT, cost_of, print_table, recombined
from tests.support import EXAMPLES, write_jsonl

RELEASE, MEDIUM, LARGE, LABELS = "280d85e", 100_000, 300_000, 200


def jobs(folder):
    """Yield each job's name and arguments. One without a name only prepares the next."""
    task = "--task", "longcovid", "--dir"
    yield None, ("run", EXAMPLES, *task, "compiled")
    for count in (MEDIUM, LARGE):
        file = write_jsonl(folder / "articles.jsonl", recombined(count))
        yield f"`run`, {count:,} articles", ("run", file, *task, count)
    labels = ({"id": n, "label": int(n % 10 == 0)} for n in range(LABELS))
    file = write_jsonl(folder / "labels.jsonl", labels)
    yield f"`label`, {LABELS} decisions", ("label", file, "--dir", LARGE)
    yield "`export` as xlsx", ("export", "--output", "all.xlsx", "--dir", LARGE)
    yield "`convert` of that file", ("convert", "all.xlsx")
    articles, labels, tree = report.write_inputs(folder, LARGE)
    yield None, ("run", articles, *task, "reported")
    yield None, ("label", labels, "--dir", "reported")
    yield "`report`", ("report", "--dir", "reported", "--mesh-tree", tree)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), []
        (release := folder / "release").mkdir()
        (current := folder / "current").mkdir()
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=release, check=True)
        for job, arguments in jobs(folder):
            # Python finds a package in the working folder first.
            old, new = (
                cost_of(sys.executable, "-m", "litsift", *arguments, cwd=place)
                for place in (release, current)
            )
            row = {"job": job}
            for unit, field in (("seconds", "wall"), ("CPU seconds", "cpu"), ("MB", "megabytes")):
                then, now = getattr(old, field), getattr(new, field)
                row[f"{unit} (then)"] = f"{round(now, 1):,} ({round(then, 1):,})"
            rows += [row | {"times as fast": f"{old.wall / new.wall:.1f}"}] * bool(job)
    print_table(f"Beside commit {RELEASE}", rows)
