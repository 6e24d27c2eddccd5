"""Fine-tunes a Hugging Face encoder with an output for each criterion, after Kartchner et al."""

import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from lfs.article import Article
from lfs.hashing import id_hashes
from lfs.models.extras import require, texts_of
from lfs.models.neural import RECEIPT_FILE, Network, Receipt, batches

_BATCH, _LEARNING_RATE, _WEIGHT_DECAY = 16, 5e-5, 0.01


class TrainingLabels(NamedTuple):
    """Articles, and a column of targets for each criterion. NaN is masked out of the loss."""

    articles: Sequence[Article]
    criteria: Sequence[str]
    targets: NDArray[np.float64]


def fine_tuned(
    encoder: str,
    training_labels: TrainingLabels,
    epochs: int,
    on_progress: Callable[[int, int], None] | None,
) -> Network:
    """Train with the masked binary cross-entropy. The seeds are fixed."""
    require("neural")
    import torch  # noqa: PLC0415

    torch.manual_seed(0)
    names = dict(enumerate(training_labels.criteria))
    network = Network.load(encoder, id2label=names, ignore_mismatched_sizes=True)
    rows = np.flatnonzero(~np.isnan(training_labels.targets).all(axis=1))
    texts, model, random = (
        texts_of(training_labels.articles),
        network.model,
        np.random.default_rng(0),
    )
    targets = torch.tensor(training_labels.targets, dtype=torch.float32, device=model.device)
    steps = [
        order[batch]
        for order in (random.permutation(rows) for _ in range(epochs))
        for batch in batches(len(rows), _BATCH)
    ]
    optimiser = torch.optim.AdamW(model.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, len(steps))
    model.train()
    for done, step in enumerate(steps, 1):
        logits, known = network.forward([texts[row] for row in step]), ~targets[step].isnan()
        loss = torch.nn.BCEWithLogitsLoss()(logits[known], targets[step][known])
        loss.backward()
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        if on_progress:
            on_progress(done, len(steps))
    model.eval()
    return network


def save(network: Network, folder: Path, labelled_ids: Sequence[str]) -> None:
    """Write a folder that an LF can name as its `model`. The receipt comes last."""
    network.model.save_pretrained(folder)
    network.tokenizer.save_pretrained(folder)
    receipt = Receipt(uuid.uuid4().hex, sorted(id_hashes(labelled_ids).tolist()))
    (folder / RECEIPT_FILE).write_bytes(msgspec.json.encode(receipt))
