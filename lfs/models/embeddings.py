"""Sentence embeddings of titles and abstracts, on ONNX Runtime."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lfs.article import Article
from lfs.models.extras import Floats32, loading, once_each, require, texts_of

# An export of all-MiniLM-L6-v2 (Apache-2.0).
MODEL = "Xenova/all-MiniLM-L6-v2"
# Stored classifiers and cached embeddings hold only for these very weights.
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
DIMENSIONS = 384
_FILES = "tokenizer.json", "onnx/model_quantized.onnx"
_MAX_TOKENS = 256


def embed(articles: Sequence[Article]) -> Floats32:
    """Return a vector of length 1 for each article, or of length 0 if it has no text."""
    texts = texts_of(articles)
    vectors = np.zeros((len(texts), DIMENSIONS), np.float32)
    if rows := [row for row, text in enumerate(texts) if text]:
        vectors[rows] = once_each(MODEL, [texts[row] for row in rows], _embed)
    return vectors


def _embed(texts: list[str]) -> Floats32:
    tokenizer, session = _load()

    # A quantised model scales by the whole batch, so only a text alone always gives one vector.
    def vector_of(text: str) -> Floats32:
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        mean = session.run(None, inputs)[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean))

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        return np.array(list(threads.map(vector_of, texts)))


@cache
def _load() -> tuple[Any, Any]:
    require("semantic")
    import onnxruntime  # noqa: PLC0415
    from huggingface_hub import hf_hub_download  # noqa: PLC0415
    from tokenizers import Tokenizer  # noqa: PLC0415

    with loading(MODEL):
        folder = os.environ.get("LITSIFT_SEMANTIC_MODEL")
        words, weights = (
            str(Path(folder, name)) if folder else hf_hub_download(MODEL, name, revision=_REVISION)
            for name in _FILES
        )
        tokenizer = Tokenizer.from_file(words)
        tokenizer.enable_truncation(_MAX_TOKENS)
        tokenizer.no_padding()
        options = onnxruntime.SessionOptions()
        # A thread for each text is quicker than all threads on one.
        options.intra_op_num_threads = 1
        return tokenizer, onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
