"""The second paper's approaches that need the neural extra."""

import tempfile
from pathlib import Path

from benchmarks.biosift import MIXED, show
from litsift import compare, load_task

# Small models and a sample, so that two processor cores will do.
NLI, ENCODER = "cross-encoder/nli-MiniLM2-L6-H768", "google/bert_uncased_L-2_H-128_A-2"
ZERO_SHOT_SAMPLE = 50


def main():
    baselines = "everything", "label model"
    tuned = compare(MIXED, folds=2, encoder=ENCODER, epochs=5)
    show(f"Fine-tuning {ENCODER}, in two folds", tuned, ("everything", "fine"))
    names = [name for name, lf in load_task("biosift-zero-shot").spec.lfs.items() if lf.slow]
    text = 'extends = "biosift-zero-shot"\n' + "".join(f'lfs.{n}.model = "{NLI}"\n' for n in names)
    with tempfile.TemporaryDirectory() as folder:
        (task := Path(folder, "task.toml")).write_text(text)
        sample = MIXED[:: len(MIXED) // ZERO_SHOT_SAMPLE]
        show(f"Zero-shot with {NLI}", compare(sample, task=task), (*baselines, "zero-shot"))
