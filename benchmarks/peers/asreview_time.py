"""Prints the CPU seconds of ASReview's own simulator, given a file and the rows to start from."""

import sys
import time

import asreview
import pandas as pd
from asreview.models.models import get_ai_config

records = pd.read_json(sys.argv[1], lines=True, convert_dates=False)
started = time.process_time()
cycle = asreview.ActiveLearningCycle.from_meta(get_ai_config("elas_u4")["value"])
cycle.n_query = 10
texts, labels = records[["title", "abstract"]].fillna(""), records["label"].tolist()
run = asreview.Simulate(texts, labels, cycle, print_progress=False)
run.label(list(map(int, sys.argv[2:])))
run.review()
print(time.process_time() - started)
