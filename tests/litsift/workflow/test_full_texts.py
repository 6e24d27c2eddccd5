"""Attaching PDFs. All articles and files are invented."""

import pytest

from litsift import Collection
from tests.pdfs import write_pdf
from tests.support import FRUIT_TASK, litsift, write, write_jsonl

TASK = FRUIT_TASK + '[lfs.in_full]\nwords = ["quince"]\nfields = ["sections"]\n'
TITLE = "Apples against winter colds in adults"
ARTICLES = [
    {"id": "short", "title": TITLE, "doi": "10.5555/s(1)"},
    {"id": "long", "title": f"{TITLE}: five years on"},
    {"id": "99000003", "title": "Pears and sleep in night workers", "doi": "10.5555/pears"},
]


@pytest.fixture
def collection(tmp_path):
    with Collection(tmp_path / "review", write(tmp_path / "task.toml", TASK)) as opened:
        opened.add(write_jsonl(tmp_path / "a.jsonl", ARTICLES))
        yield opened


def votes(collection):
    return [one["votes"]["in_full"] for one in collection.predictions()]


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        ("a", "Fruit, 2020\nAPPLES AGAINST WINTER\nCOLDS IN ADULTS\nAuthor A", "short"),
        ("a", f"{TITLE}: five years on\nIt follows {TITLE}.", "long"),
        ("a", "Another heading (doi:10.5555/S(1)).", "short"),
        ("a", "See 10.5555/pears.\n" + TITLE + "\n10.5555/s(1)", "short"),
        ("10.5555_pears", "", "99000003"),
        ("99000003", "", "99000003"),
        ("a", "10.5555/unknown\nA letter on 10.5555/pears", "no article has its DOI or its title"),
        ("a", f"10.5555/pears\n{TITLE}", "its DOI and its title point to different articles"),
    ],
)
def test_a_pdf_is_matched_by_its_doi_or_its_title(collection, tmp_path, name, text, found):
    (done,) = collection.attach(write_pdf(tmp_path / f"{name}.pdf", text))
    assert (done.id or done.problem) == found


def test_its_text_feeds_the_full_text_lfs_and_is_no_record(collection, tmp_path):
    before = collection.imports()
    paper = write_pdf(tmp_path / "pdfs/A.PDF", TITLE, "A quince.", script="app.alert(1)")
    write_pdf(
        tmp_path / "pdfs/b.pdf", "10.5555/pears\nPears.\nReferences\n1. A quince.", password=""
    )
    litsift("attach", paper.parent, "--dir", collection.directory)
    assert (votes(collection), collection.imports()) == ([1, None, 0.5], before)
    assert collection.pdf("10.5555/s(1)") == paper.read_bytes()

    other = write_pdf(tmp_path / "supplement.pdf", TITLE)
    assert [one.problem for one in collection.attach(paper, other)] == [
        "",
        "its article short has A.PDF already",
    ]
    collection.attach(other, to="short")
    litsift("detach", "99000003", "--dir", collection.directory)
    assert votes(collection) == [0.5, None, None]
    collection.undo_import(1)
    assert (
        collection.prisma()["identified"]
        == {}
        == {one["id"]: 1 for one in collection.predictions()}
    )


def test_files_that_cannot_be_used_are_named_and_the_rest_attached(collection, tmp_path):
    whole = write_pdf(tmp_path / "pdfs/whole.pdf", TITLE)
    write_pdf(whole.with_name("locked.pdf"), TITLE, password="secret")
    whole.with_name("cut.pdf").write_bytes(whole.read_bytes()[:300])
    write(whole.with_name("page.pdf"), "<html>Please sign in</html>")
    with whole.with_name("huge.pdf").open("wb") as file:
        file.truncate(100_000_001)
    told = litsift("attach", whole.parent, "--dir", collection.directory, status=1).stderr
    for name, reason in [
        ("locked", "encrypted"),
        ("cut", "damaged"),
        ("page", "not a PDF"),
        ("huge", "larger than 100 MB"),
    ]:
        assert f"{name}.pdf was not attached: it is {reason}" in told
    assert "Attached 1 of 5 PDFs" in told


def test_known_articles_as_people_paste_them(collection):
    for name in ("https://example.org/doi/10.5555/s(1)/full", "99000003[pmid]"):
        litsift("settings", "--known", name, "--dir", collection.directory)
    assert len(collection.settings().known) == 2
    assert [one.get("label") for one in collection.predictions()] == [1, None, 1]


def test_one_reason_needs_no_list(collection):
    collection.configure(reasons="Wrong dose")
    assert collection.settings().reasons == ("Wrong dose",)
