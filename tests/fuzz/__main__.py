"""Fuzzes one parser:  python -m tests.fuzz TARGET FOLDER [-max_total_time=60 ...]

FOLDER keeps the corpus between runs. What fails is written there too.
"""

import os
import sys
from pathlib import Path

import atheris

name, folder, *options = sys.argv[1:]
# Each task would otherwise leave its compiled rules in the user's cache.
os.environ["XDG_CACHE_HOME"] = str(Path(folder, "cache"))
with atheris.instrument_imports(include=["lfs", "litsift", "streams"]):
    from tests.fuzz.targets import SEEDS, TARGETS

(corpus := Path(folder, name)).mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(SEEDS[TARGETS[name]]):
    (corpus / f"seed-{number}").write_bytes(seed.encode())
    TARGETS[name](seed.encode())
limits = ["-timeout=10", "-rss_limit_mb=2000", f"-artifact_prefix={folder}/{name}-"]
atheris.Setup([sys.argv[0], str(corpus), *limits, *options], TARGETS[name])
atheris.Fuzz()
