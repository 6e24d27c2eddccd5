"""Runs the benchmarks that are named, or all:  python -m benchmarks [NAME...]"""

import os
import subprocess
import sys

from benchmarks.common import DATA

NAMES = (
    "long_covid",
    "learning",
    "screening",
    "cold_start",
    "semantic",
    "language_models",
    "verdicts",
    "stopping",
    "target_recall",
    "biosift",
    "neural",
    "label_models",
    "voting_speed",
    "update_speed",
    "searches",
    "reading",
    "duplicates",
    "commands",
    "release",
    "growth",
    "kafka_speed",
    "review_page",
    "report",
)

# One core for every library, ours and the peers'.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"no benchmark {unknown.pop()}; choose from {', '.join(NAMES)}")
if not DATA.is_dir():
    sys.exit(f"no evaluation data in {DATA}; set LITSIFT_DATA")
for name in sys.argv[1:] or NAMES:
    # A process each, so that one's imports do not weigh on another's memory.
    subprocess.run(
        [sys.executable, "-c", f"from benchmarks.{name} import main; main()"], check=True
    )
