"""Whatever happens to a collection, its sums equal a recount of what it now holds."""

import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from litsift import Collection
from tests.support import FRUIT_TASK, write

WORDS = st.lists(st.sampled_from(["apple", "pear", "plum", "stone"]), max_size=3).map(" ".join)
ID = st.sampled_from("abcde")
RECORD = st.fixed_dictionaries(
    {"id": ID}, optional={"title": WORDS, "abstract": WORDS, "revision": st.integers(0, 4)}
) | st.fixed_dictionaries({"id": ID, "deleted": st.just(True)})
TASKS = [
    FRUIT_TASK,
    FRUIT_TASK.replace('"pear"', '"stone"'),
    FRUIT_TASK.replace("prevalence = 0.3", "prevalence = 0.1"),
    FRUIT_TASK.replace('[lfs.plum]\nwords = ["plum"]', ""),
    FRUIT_TASK + '[lfs.more]\nwords = ["apple pear"]',
    FRUIT_TASK.replace("words", "criterion = 'a'\nwords", 2).replace(
        'words = ["plum"]', 'criterion = "b"\nwords = ["plum"]'
    )
    + 'criterion = "b"\n[criteria.a]\n[criteria.b]',
]
ARTICLE_FIELDS = ("id", "title", "abstract")


def held(collection):
    return [{key: one[key] for key in ARTICLE_FIELDS} for one in collection.predictions()]


@given(
    st.lists(
        st.tuples(st.sampled_from(TASKS), st.lists(RECORD, max_size=6)), min_size=1, max_size=5
    )
)
def test_sums_equal_a_recount_after_any_records_and_task_edits(steps):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for text, records in steps:
            with Collection(folder / "live", write(folder / "task.toml", text)) as live:
                live.add(records)
                articles, sums = held(live), live.status()["sums"]
        with Collection(folder / "recount", folder / "task.toml") as recount:
            recount.add(articles)
            assert recount.status()["sums"] == sums


ENTITY = st.fixed_dictionaries(
    {"text": WORDS, "source": st.sampled_from(["pubtator", "coronacentral"])}
)
COPY = st.fixed_dictionaries(
    {"id": st.just("a")},
    optional={"title": WORDS, "abstract": WORDS, "entities": st.lists(ENTITY, max_size=1)},
)


DELETION = st.just({"id": "a", "deleted": True})


@given(st.lists(COPY | DELETION, min_size=3, max_size=5), st.data())
def test_numbered_copies_merge_alike_in_any_order(copies, data):
    copies = [copy | {"revision": number} for number, copy in enumerate(copies)]
    with tempfile.TemporaryDirectory() as name:
        task, merged = write(Path(name, "task.toml"), FRUIT_TASK), []
        for folder, order in (("a", copies), ("b", data.draw(st.permutations(copies)))):
            with Collection(Path(name, folder), task) as collection:
                collection.add(*order)
                article = next(iter(collection.predictions()), {})
            merged.append([article.get(key) for key in ("title", "abstract", "entities", "votes")])
    assert merged[0] == merged[1]


@given(st.lists(RECORD, max_size=12))
def test_batching_does_not_change_the_result(records):
    with tempfile.TemporaryDirectory() as name:
        task = write(Path(name, "task.toml"), FRUIT_TASK)
        with (
            Collection(Path(name, "a"), task) as at_once,
            Collection(Path(name, "b"), task) as singly,
        ):
            at_once.add(records)
            singly.add(*records)
            assert held(at_once) == held(singly)
            assert at_once.status()["sums"] == singly.status()["sums"]
