"""Gets the answers of a task's `ask` LFs, and pays for each only once."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import NamedTuple

import platformdirs

from lfs.article import Article
from lfs.errors import TaskError
from lfs.models import questions
from lfs.models.answers import Answer, digest_of
from lfs.models.chat import Chat, Server, UnansweredError
from lfs.tasks.spec import LFSpec

_CACHE_FILE = "answers-1.sqlite"
_REQUESTS_AT_ONCE = 4
# After so many failed requests in a row, the fault is the server's and not an article's.
_MAX_FAILURES_IN_A_ROW = 12
_CHARACTERS_A_TOKEN, _TOKENS_AN_ANSWER = 4, 40


# An article, a model, and the question of each LF.
_Request = tuple[Article, str, dict[str, str]]


class Cost(NamedTuple):
    """How many requests some answers take, and about how many tokens."""

    requests: int
    tokens: int


class Asker:
    """Counts the `requests` that it has made, and its `failures` by their kind.

    The user's cache holds hashes, votes and the places of quotations, and no text.
    """

    def __init__(self, lfs: Mapping[str, LFSpec], server: Server) -> None:
        self._by_model: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for name, lf in lfs.items():
            if lf.ask:
                self._by_model[lf.model or server.model][name] = lf.ask
        if "" in self._by_model:
            raise TaskError("name the language model, with --model or LITSIFT_LLM_MODEL")
        self.server, self.requests, self.failures = server, 0, Counter[str]()
        self._chat, self._in_a_row = Chat(server), 0
        self._path = platformdirs.user_cache_path("litsift", ensure_exists=True) / _CACHE_FILE

    def close(self) -> None:
        """Close the connections."""
        self._chat.close()

    def cost(self, articles: Sequence[Article]) -> Cost:
        """Return what these articles' answers would take, beyond those in the cache."""
        with closing(self._cache()) as cache:
            _, requests = self._split(cache, articles)
        sizes = (
            sum(len(one["content"]) for one in questions.messages(article, [*lfs.values()]))
            // _CHARACTERS_A_TOKEN
            + _TOKENS_AN_ANSWER * len(lfs)
            for article, _, lfs in requests
        )
        return Cost(len(requests), sum(sizes))

    def answers(self, articles: Sequence[Article]) -> Iterator[Answer]:
        """Yield the answers that can be had. Each is in the cache before it is yielded."""
        with closing(self._cache()) as cache, ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            cached, requests = self._split(cache, articles)
            yield from cached
            for answers, failure in pool.map(self._ask, requests, buffersize=_REQUESTS_AT_ONCE):
                self._count(failure)
                yield from answers
            # Articles with the same text have waited for the first one's answers.
            asked = {article.id for article, *_ in requests}.union(one.id for one in cached)
            yield from self._split(cache, [one for one in articles if one.id not in asked])[0]

    def _count(self, failure: str) -> None:
        self.requests, self._in_a_row = self.requests + 1, (self._in_a_row + 1) * bool(failure)
        self.failures.update(filter(None, [failure]))
        if self._in_a_row >= _MAX_FAILURES_IN_A_ROW:
            self._in_a_row = 0
            raise TaskError(
                f"{_MAX_FAILURES_IN_A_ROW} requests in a row to {self.server.host} have failed, "
                f"and the last {failure}; the answers so far are kept"
            )

    def _split(
        self, cache: sqlite3.Connection, articles: Sequence[Article]
    ) -> tuple[list[Answer], list[_Request]]:
        """Return the answers that the cache has, and a request for each text that lacks some."""
        cached, requests = [], dict[tuple[str, str], _Request]()
        query = "SELECT vote, start, stop FROM answers WHERE model = ? AND digest = ?"
        for article in articles:
            for model, lfs in self._by_model.items():
                lacking = {}
                for name, question in lfs.items():
                    digest = digest_of(article, question)
                    if row := cache.execute(query, (model, digest)).fetchone():
                        quotation = article.text[row[1] : row[2]]
                        cached.append(Answer(article.id, name, model, digest, row[0], quotation))
                    elif article.text.strip():
                        lacking[name] = question
                if lacking:
                    requests.setdefault((model, article.text), (article, model, lacking))
        return cached, list(requests.values())

    def _ask(self, request: _Request) -> tuple[list[Answer], str]:
        article, model, lfs = request
        body = {"model": model, "messages": questions.messages(article, [*lfs.values()])}
        try:
            reply = self._chat.complete(body, questions.options(len(lfs)))
        except UnansweredError as error:
            return [], str(error)
        answers = [
            Answer(article.id, name, model, digest_of(article, question), *said)
            for (name, question), said in zip(
                lfs.items(), questions.answers_in(reply, article, len(lfs)), strict=True
            )
            if said
        ]
        with closing(self._cache()) as cache, cache:
            for one in answers:
                start = article.text.find(one.quotation)
                row = model, one.digest, one.vote, start, start + len(one.quotation)
                cache.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?)", row)
        return answers, "got a malformed answer" * (len(answers) < len(lfs))

    def _cache(self) -> sqlite3.Connection:
        cache = sqlite3.connect(self._path, timeout=60)
        cache.execute(
            """CREATE TABLE IF NOT EXISTS answers (
                model TEXT, digest TEXT, vote REAL, start INTEGER, stop INTEGER,
                PRIMARY KEY (model, digest)) WITHOUT ROWID"""
        )
        return cache
