"""LFs on Hugging Face models: zero-shot hypotheses, and classifiers from `litsift finetune`."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from lfs.article import Article
from lfs.errors import TaskError
from lfs.hashing import id_hashes
from lfs.models.extras import Floats32, loading, once_each, require, texts_of
from lfs.tasks.spec import LFSpec

# The best of those that Kartchner et al. tried.
DEFAULT_NLI_MODEL = "facebook/bart-large-mnli"
RECEIPT_FILE = "litsift.json"
MAX_TOKENS = 512
_BATCH = 8


class Receipt(msgspec.Struct, frozen=True):
    """The note in a fine-tuned model's folder: which training made it, and on which articles."""

    identity: str
    trained: list[int]
    format: int = 1


class Network(NamedTuple):
    """A sequence classifier with its tokenizer, on a GPU if there is one."""

    tokenizer: Any
    model: Any

    @classmethod
    def load(cls, name: str, **settings: object) -> Network:
        """Load from a folder or the model hub. No code of the model's own is ever run."""
        require("neural")
        import torch  # noqa: PLC0415
        import transformers  # noqa: PLC0415

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        with loading(name):
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model = transformers.AutoModelForSequenceClassification.from_pretrained(
                name, trust_remote_code=False, dtype=torch.float32, **settings
            )
        return cls(tokenizer, model.to("cuda" if torch.cuda.is_available() else "cpu"))

    def forward(self, texts: list[str], hypothesis: str = "") -> Any:  # noqa: ANN401
        """Return the logits of one batch as a tensor."""
        inputs = self.tokenizer(
            texts,
            [hypothesis] * len(texts) if hypothesis else None,
            truncation=True,
            max_length=min(MAX_TOKENS, self.tokenizer.model_max_length),
            padding=True,
            return_tensors="pt",
        )
        return self.model(**inputs.to(self.model.device)).logits

    def logits(self, texts: list[str], hypothesis: str = "") -> Floats32:
        """Return the logits of any number of texts."""
        import torch  # noqa: PLC0415

        with torch.inference_mode():
            parts = [self.forward(texts[rows], hypothesis).cpu() for rows in batches(len(texts))]
        return np.concatenate(parts)

    def column(self, label: str) -> int:
        """Return the output whose name starts with a label."""
        names: dict[int, str] = self.model.config.id2label
        for column, name in sorted(names.items(), key=lambda item: len(item[1])):
            if name.lower().startswith(label.lower()):
                return column
        raise TaskError(f"{self.model.name_or_path} has no output for {label}")


def batches(count: int, size: int = _BATCH) -> Iterator[slice]:
    """Cut rows into batches."""
    return (slice(start, start + size) for start in range(0, count, size))


def neural_votes(lf: LFSpec, articles: Sequence[Article]) -> NDArray[np.float64]:
    """Return probabilities. The LF abstains on an empty article, and on one it was trained on."""
    texts = texts_of(articles)
    if not texts:
        return np.zeros(0)
    speaks = np.array(list(map(bool, texts)))
    if lf.hypothesis:
        log_odds = _zero_shot(lf, texts)
    else:
        receipt = read_receipt(Path(lf.model))
        speaks &= ~np.isin(id_hashes([one.id for one in articles]), np.array(receipt.trained, "u8"))
        logits = once_each(receipt.identity, texts, lambda new: _network(lf.model).logits(new))
        log_odds = logits[:, _network(lf.model).column(lf.criterion)]
    return np.where(speaks, 0.5 + 0.5 * np.tanh(log_odds / 2, dtype=np.float64), 0.5)


def read_receipt(folder: Path) -> Receipt:
    """Read a fine-tuned model's receipt, or raise `TaskError`."""
    try:
        receipt = msgspec.json.decode((folder / RECEIPT_FILE).read_bytes(), type=Receipt)
    except OSError, ValueError:
        raise TaskError(f"{folder} is not a folder that `litsift finetune` has written") from None
    if receipt.format != 1:
        raise TaskError(f"{folder} has format {receipt.format}; upgrade litsift")
    return receipt


def _zero_shot(lf: LFSpec, texts: list[str]) -> Floats32:
    """Set a hypothesis's entailment against its contrary's, or else against its contradiction."""
    model = lf.model or DEFAULT_NLI_MODEL

    def logit(hypothesis: str, label: str) -> Floats32:
        compute = partial(_logit_of, model, hypothesis, label)
        return once_each(f"{model}\n{hypothesis}\n{label}", texts, compute)[:, 0]

    against = logit(lf.contrary, "entail") if lf.contrary else logit(lf.hypothesis, "contradict")
    return logit(lf.hypothesis, "entail") - against


def _logit_of(model: str, hypothesis: str, label: str, texts: list[str]) -> Floats32:
    network = _network(model)
    return network.logits(texts, hypothesis)[:, [network.column(label)]]


_network = lru_cache(maxsize=4)(Network.load)
