"""Prints bib-dedupe's groups of a CSV file's row numbers, and the CPU seconds from the file on."""

import json
import sys
import time

import pandas as pd
from bib_dedupe.bib_dedupe import block, cluster, match, prep

started = time.process_time()
rows = pd.read_csv(sys.argv[1], dtype=str, keep_default_na=False)
rows = rows.rename(columns=str.lower).rename(columns={"issue": "number"})
rows = rows.assign(ID=list(map(str, range(len(rows)))), ENTRYTYPE="article")
options = {"verbosity_level": 0, "cpu": 1}
groups = cluster(match(block(prep(rows, **options), **options), **options))
seconds = time.process_time() - started
print(json.dumps({"groups": [list(map(int, one)) for one in groups], "seconds": seconds}))
