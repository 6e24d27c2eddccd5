"""A language model's answer, and how long it holds."""

from collections.abc import Iterable, Mapping

import msgspec
import xxhash

from lfs.article import Article
from lfs.models import questions
from lfs.tasks.spec import LFSpec


class Answer(msgspec.Struct, frozen=True):
    """A `model`'s vote on an article. Its `digest` stands for the text and the question."""

    id: str
    lf: str
    model: str
    digest: str
    vote: float
    quotation: str


def digest_of(article: Article, question: str) -> str:
    """Return what stays the same as long as an answer holds."""
    return xxhash.xxh3_128_hexdigest(f"{question}\n{questions.text_sent(article)}".encode())


def still_valid(
    answers: Iterable[Answer], articles: Mapping[str, Article], lfs: Mapping[str, LFSpec]
) -> list[Answer]:
    """Return the answers that are to these LFs' present questions, on these articles' texts."""
    return [
        one
        for one in answers
        if (lf := lfs.get(one.lf))
        and lf.model in ("", one.model)
        and one.digest == digest_of(articles[one.id], lf.ask)
    ]
