"""Duplicates and retractions. All articles here are invented."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from litsift import Collection, simulate
from tests.streams.runners import OnKafka, recount, shows
from tests.streams.stored import restore_file
from tests.support import FRUIT_TASK, ROOT, eventually, fruit_articles, write

TITLE = "Vitamin D3 in the apple, pear and plum: a field trial"
ABSTRACT = (
    "We grew forty trees on three slopes for six seasons, measured their fruit every week, and "
    "compared what each kind held at harvest with what remained after a winter in cold storage."
)
OTHER_ABSTRACT = (
    "Growers were asked by post which varieties they prefer, why prices matter to them, how far "
    "markets lie from their farms, and whether they expect any change over the coming decade."
)
FIRST = {"id": "a", "title": TITLE, "abstract": ABSTRACT, "doi": "10.1000/ab.1", "date": "2020"}
FIRST["authors"] = ["Author AB", "Other C"]
RETRACTED = {"publication_types": ["Journal Article", "Retracted Publication"]}


def canonical_ids(folder, records):
    with Collection(folder / "c", write(folder / "task.toml", FRUIT_TASK)) as collection:
        collection.add(records)
        return [one.get("duplicate_of") for one in collection.predictions()]


@pytest.mark.parametrize(
    "copy",
    [
        {"doi": "https://doi.org/10.1000/AB.1"},
        {"doi": "doi:10.1000/ab.1", "title": f"{TITLE} [in three parts]", "date": "2021"},
        {"title": TITLE.replace("D3", "D<sub>3</sub>") + ".", "abstract": f"AIM: {ABSTRACT}"},
        {"title": f"T262. {TITLE.upper()}", "authors": ["Author, A. B."]},
        {"title": TITLE, "date": "2020 Mar 3"},
        {"title": TITLE, "abstract": ABSTRACT[:150], "date": "2021"},
    ],
)
def test_one_article_from_two_sources_is_grouped(tmp_path, copy):
    assert canonical_ids(tmp_path, [FIRST, {"id": "b", **copy}]) == [None, "a"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"title": "Editorial", "date": "2020"}, {"title": "Editorial", "date": "2020"}),
        ({"title": "Reply", "authors": ["Author A"]}, {"title": "Reply", "authors": ["Author A"]}),
        ({"title": TITLE}, {"title": TITLE}),
        ({"title": TITLE, "date": "2020"}, {"id": 30000002, "title": TITLE, "date": "2020"}),
        (FIRST, FIRST | {"doi": "10.1000/ab.2"}),
        (FIRST, {"title": "Stone walls of the northern quarries", "doi": FIRST["doi"]}),
        (FIRST, {"title": TITLE, "date": "2020", "authors": ["Writer D"]}),
        (FIRST, FIRST | {"doi": "", "abstract": OTHER_ABSTRACT}),
        (FIRST, FIRST | {"doi": "", "date": "2023"}),
        (FIRST, FIRST | {"doi": "", "title": f"{TITLE}, part 2"}),
    ],
)
def test_different_articles_are_not_grouped(tmp_path, one, other):
    other_id = other["id"] if other.get("id", "a") != "a" else "b"
    assert canonical_ids(tmp_path, [one | {"id": 30000001}, other | {"id": other_id}]) == [
        None,
        None,
    ]


PAPER = {"title": TITLE, "authors": ["Author AB", "Other C"], "date": "2020"}
PAPER |= {"journal": "Journal of Invented Fruit", "volume": "6", "issue": "3", "pages": "101-109"}
MEETING = PAPER | {"journal": "Fruit Congress", "volume": "32", "issue": "Suppl 1", "pages": "S97"}
UNPLACED = {"volume": "", "issue": "", "pages": ""}


@pytest.mark.parametrize(
    ("other", "verdict"),
    [
        ({"journal": "J. Invent. Fruit", "pages": "101-9", "authors": ["A. B. Author"]}, "same"),
        ({"title": TITLE.replace("field", "feild"), "date": "2021"}, "same"),
        ({"title": "[Vitamin D3 in Apfel, Birne und Pflaume]. [German]"}, "same"),
        ({"pages": "e2041"}, "same"),
        (UNPLACED | {"date": "2019"}, "same"),
        (MEETING, "possible"),
        ({"issue": "Suppl 2", "pages": "S14"}, "possible"),
        ({"title": f"Erratum: {TITLE}", "issue": "5", "pages": "340"}, "possible"),
        (UNPLACED | {"publication_types": ["Conference Abstract"]}, "possible"),
        ({"journal": "Invented Pomology", "volume": "40", "pages": "12-20"}, "different"),
        ({"date": "2023", "volume": "9", "pages": "55-70"}, "different"),
        ({"title": "Stone walls of the quarries", "issue": "4"}, "different"),
        ({"authors": ["Writer D"], "pages": "110"}, "different"),
    ],
)
def test_what_is_certain_and_what_is_asked(tmp_path, other, verdict):
    merged = canonical_ids(tmp_path, [PAPER | {"id": "a"}, PAPER | other | {"id": "b"}])[1]
    with Collection(tmp_path / "c") as collection:
        asked = collection.possible_duplicates()
    assert (bool(merged), len(asked)) == (verdict == "same", verdict == "possible")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            "Pears in cold storage and after it: part I",
            "Pears in cold storage and after it: part II",
        ),
        ("Pears in cold storage and after it", "Reply: Pears in cold storage and after it"),
        ("Cold storage of ripe pears for 12 weeks", "Cold storage of ripe pears for 24 weeks"),
        ("Cold storage of ripe pears and plums", "Cold storage of ripe pears and apples"),
    ],
)
def test_neighbours_on_one_page_of_abstracts_stay_apart(tmp_path, one, other):
    records = [
        MEETING | {"id": title, "title": title, "doi": "10.1000/all"} for title in (one, other)
    ]
    assert canonical_ids(tmp_path, records) == [None, None]


@pytest.mark.parametrize(
    "file", sorted(ROOT.glob("tests/litsift/formats/cases/dup_*")), ids=lambda one: one.stem
)
def test_the_ways_in_which_databases_differ(tmp_path, file):
    assert canonical_ids(tmp_path, file).count(None) == 1 + ("conference" in file.name)


def test_two_editions_of_a_journal_are_not_one(tmp_path):
    editions = ("Invent Fruit (Lisb)", "Invent Fruit (Engl Ed)")
    assert canonical_ids(
        tmp_path, [FIRST | {"id": one, "doi": "", "journal": one} for one in editions]
    ) == [None, None]


def test_a_record_that_fits_an_abstract_and_its_paper_joins_neither(tmp_path):
    bare = {"id": "bare", "title": TITLE, "authors": ["Author AB"], "date": "2020"}
    other = PAPER | {"id": "other", "journal": "Invented Pomology", "volume": "40"}
    assert canonical_ids(tmp_path, [PAPER | {"id": "paper"}, bare]) == [None, "paper"]
    assert canonical_ids(tmp_path, [other]) == [None, None, None]


def test_a_persons_merge_and_split_stand_and_lose_no_decision(runner):
    runner.partition = 0
    runner.send([PAPER | {"id": "a"}, MEETING | {"id": "m", "abstract": ABSTRACT}])
    runner.label([{"id": "a", "label": 1}, {"id": "m", "label": 0}])
    eventually(lambda: runner.ask("possible_duplicates"))
    runner.ask("merge", "m", "a")
    shows(runner, "a", abstract=ABSTRACT, source="model")
    shows(runner, "m", duplicate_of="a", source="model")
    (conflict,) = eventually(lambda: runner.ask("to_look_at_again"))
    assert "a included, m excluded" in conflict["reason"]
    assert not runner.ask("possible_duplicates")

    runner.send([MEETING | {"id": "m2"}, PAPER | {"id": "b"}, PAPER | {"id": "c"}])
    for key in ("m2", "b", "c"):
        shows(runner, key, duplicate_of="a")
    runner.ask("split", "a", "m")
    assert "duplicate_of" not in shows(runner, "m", label=0)
    shows(runner, "m2", duplicate_of="m", label=0)
    shows(runner, "a", abstract="", label=1)

    runner.ask("judge", [("c", "a"), ("c", "b")], "split")
    shows(runner, "c", source="model")
    if isinstance(runner, OnKafka):
        runner.lose_all_but_the_topics()
    else:
        assert [one["id"] for one in runner.ask("to_look_at_again")] == ["c"]
    runner.send([PAPER | {"id": "c", "date": "2020-02"}])
    assert "duplicate_of" not in shows(runner, "c", date="2020-02", source="model")
    runner.ask("judge", [("c", "a"), ("c", "b")], "retract")
    shows(runner, "c", duplicate_of="a", label=1)


def test_a_collection_of_format_4_is_grouped_again_and_says_what_to_look_at(tmp_path):
    """Commit 3acd1bc merged a paper with its conference abstract, and missed a typing error."""
    restore_file(Path(__file__).with_name("format4") / "collection.sql", tmp_path)
    with Collection(tmp_path) as collection:
        log, held = list(collection.decisions()), list(collection.predictions())
        assert [one["label"] for one in held] == [0, 0, 0, 0, 1]
        collection.regroup()
        assert {
            one["id"]: (one.get("duplicate_of"), one.get("label"))
            for one in collection.predictions()
        } == {
            "abstract": (None, 0),
            "paper": (None, None),
            "paper-again": ("paper", None),
            "walls": (None, None),
            "walls-typo": ("walls", None),
        }
        causes = {one["id"]: one["cause"] for one in collection.to_look_at_again()}
        assert causes == {"paper": "split", "walls": "conflict"}
        assert list(collection.decisions())[: len(log)] == log


def test_a_prefix_of_format_3_is_grouped_again(served, tmp_path):
    (runner := OnKafka(served)).start(task := write(tmp_path / "task.toml", FRUIT_TASK))
    runner.send([PAPER | {"id": "a"}])
    runner.send([PAPER | {"id": "b"}, MEETING | {"id": "m"}])
    runner.ask("merge", "a", "m")
    shows(runner, "m", duplicate_of="a")
    runner.label([{"id": "m", "label": 0}])
    served.stop(runner._worker)
    key = f"{served.prefix}:{{}}".format
    # Format 3 had no merges, and a signature of 82 bytes before the canonical id.
    index = {
        name: one[:42] + bytes(82) + one[42:].partition(b"\n")[0]
        for name, one in served.redis.hgetall(key("index")).items()
    }
    served.redis.hset(key("versions"), mapping=index)
    served.redis.delete(key("index"), key("paired"))
    served.redis.hset(key("settings"), "format", 3)
    served.start(task)
    shows(runner, "a", source="model")
    shows(runner, "b", duplicate_of="a")
    assert "duplicate_of" not in shows(runner, "m", label=0)


def test_a_group_is_counted_and_labelled_once_and_outlives_its_canonical_article(runner, tmp_path):
    runner.partition = 0
    others, second, third = fruit_articles(30), FIRST | {"id": "b"}, FIRST | {"id": "c"}
    runner.send([*others, FIRST, second])
    assert shows(runner, "b", duplicate_of="a")["title"] == TITLE
    assert runner.status()["sums"] == recount(tmp_path, [*others, FIRST])

    runner.label([{"id": "b", "label": 1}])
    shows(runner, "a", source="human", relevant=True)
    runner.label([{"id": "a", "label": 0, "note": "a field trial"}])
    runner.send([third])
    shows(runner, "c", duplicate_of="a", source="human", relevant=False, note="a field trial")

    runner.send([{"id": "a", "deleted": True}])
    # On Kafka, either may be taken in first.
    regrouped = [None, "b"], ["c", None]
    eventually(lambda: [runner.articles()[key].get("duplicate_of") for key in "bc"] in regrouped)
    for key in "bc":
        shows(runner, key, source="human", relevant=False)
    assert runner.status()["sums"] == recount(tmp_path, [*others, second])

    runner.send([third | {"title": "Stone walls of the northern quarries", "doi": "10.1000/c"}])
    assert "duplicate_of" not in shows(runner, "c", source="model")
    eventually(lambda: runner.status()["articles"] == 32)


def test_an_included_article_is_alerted_once_when_it_is_retracted(runner):
    articles = [{"id": "in", "title": "apple pear plum"}, {"id": "out", "title": "stone"}]
    runner.send([*fruit_articles(200), *articles, {"id": "chosen", "title": "stone"}])
    runner.label([{"id": "chosen", "label": 1}])
    for title in ("", " again"):
        changed = [*articles, {"id": "chosen", "title": "stone"}]
        runner.send([one | RETRACTED | {"title": one["title"] + title} for one in changed])
    shows(runner, "out", retracted=True, revision=3)
    alerts = [alert for alert in runner.alerts() if alert["kind"] == "retracted"]
    assert sorted(alert["id"] for alert in alerts) == ["chosen", "in"]
    assert runner.status()["alerts"] == len(runner.alerts()) - 2


def test_a_duplicate_is_never_alerted_and_is_replayed_with_its_canonical_article(tmp_path):
    copies = [FIRST | {"id": f"copy-{n}", "title": "apple stone", "label": 1} for n in range(20)]
    others = [one | {"label": 0} for one in fruit_articles(5)]
    task = write(tmp_path / "task.toml", FRUIT_TASK)
    with Collection(tmp_path / "c", task) as collection:
        summary = collection.add(copies, others)
        assert summary.duplicates == collection.status()["duplicates"] == 19
    assert [one["id"] for one in summary.alerts if one["id"].startswith("copy")] == ["copy-0"]
    order = simulate(copies, others, task=task, start=["3"], batch=1).order
    assert len(order) == len(set(order)) == 25
    assert set(order[order.index("copy-0") :][:20]) == {one["id"] for one in copies}


@given(
    st.lists(
        st.lists(st.tuples(st.sampled_from("abcde"), st.sampled_from([None, 1, 2])), max_size=4),
        max_size=6,
    )
)
def test_each_doi_has_one_counted_article_after_any_history(batches):
    with tempfile.TemporaryDirectory() as name:
        task = write(Path(name, "task.toml"), FRUIT_TASK)
        with Collection(Path(name, "c"), task) as collection:
            collection.add([])
            for batch in batches:
                collection.add(
                    {"id": key, "doi": f"10.1000/{doi}", "deleted": not doi} for key, doi in batch
                )
            held = {one["id"]: one for one in collection.predictions()}
            assert collection.status()["articles"] == len({one["doi"] for one in held.values()})
    for one in held.values():
        canonical = held[one.get("duplicate_of", one["id"])]
        assert canonical["doi"] == one["doi"]
        assert "duplicate_of" not in canonical


@pytest.mark.parametrize(
    ("one", "other", "canonical"),
    [
        ("Symptomatic stenosis", "Asymptomatic stenosis", None),
        ("Mild hypothyroidism", "Mild hyperthyroidism", None),
        ("BRCA1: screening", "BRCA2: screening", None),
        ("Mild hypoglycaemia", "Mild hypoglycemia", "0"),
        ("P-12. Screening", "Abstract 12: Screening", "0"),
    ],
)
def test_one_teams_abstracts_may_differ_in_a_few_letters(tmp_path, one, other, canonical):
    issue = {"authors": ["Author A"], "journal": "Invented", "volume": "3", "issue": "Suppl 1"}
    records = [
        issue | {"id": at, "title": f"{start} in a cohort of pickers", "pages": f"S4{at}"}
        for at, start in enumerate((one, other))
    ]
    assert canonical_ids(tmp_path, records) == [None, canonical]
