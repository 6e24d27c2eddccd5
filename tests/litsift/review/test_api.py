"""The JSON API on one collection, which these tests only read. All articles are invented."""

import io
import json
from contextlib import closing

import openpyxl
import pytest
import rispy
from hypothesis import given
from hypothesis import strategies as st

from litsift import Collection
from tests.litsift.review.reviewing import Server, collect
from tests.support import FRUIT_TASK, fruit_articles, litsift

ARTICLES = [
    {"id": "34567890", "title": "Cats AND dogs", "date": "2021-03-15", "authors": ["Müller, X."]},
    {"id": "b", "title": "Dogs, NOT cats", "date": "2021", "abstract": "An apple and a pear."},
    {"id": "c", "title": "Running dogs", "date": "Jan 2022", "keywords": ["title:kennel"]},
    {"id": "d", "title": "Withdrawn apples", "abstract": "A pear and a plum."}
    | {"publication_types": ["Retracted Publication"]},
    *fruit_articles(150),
]
MANY_ALERTS = "\n[alerts]\nshare = 0.3\naudit = 0.4\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = collect(tmp_path_factory.mktemp("api"), ARTICLES, FRUIT_TASK + MANY_ALERTS)
    with Collection(directory) as collection:
        collection.label([{"id": "b", "label": 0}, {"id": "c", "label": 1}])
    with closing(Server(directory)) as running:
        running.settled()
        yield running


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ({"text": "CAT dog"}, "34567890 b"),
        ({"text": "dogs NOT cats"}, "b"),
        ({"text": "cats OR running"}, ""),
        ({"text": '"cats and dogs"'}, "34567890"),
        ({"text": '"dogs and cats"'}, ""),
        ({"text": 'runs - " ('}, "c"),
        ({"text": "title:kennel"}, "c"),
        ({"text": "ken*"}, ""),
        ({"text": "muller"}, "34567890"),
        ({"text": "34567890"}, "34567890"),
        ({"published_from": "2021-06"}, "b c"),
        ({"published_from": "March 2021", "published_to": "2021"}, "34567890 b"),
        ({"published_to": "2021-03-14"}, "b"),
        ({"show": "included"}, "c"),
        ({"show": "excluded"}, "b"),
        ({"show": "decided", "min_probability": 0.5}, "c"),
        ({"show": "retracted"}, "d"),
    ],
)
def test_search_and_filters(server, query, ids):
    assert sorted(server.ids(**query)) == ids.split()


@given(st.lists(st.sampled_from([*"\"'*^:(){}+-,\0\\ ", "NEAR", "OR", "text", "é", "dogs"])))
def test_search_text_is_never_syntax(server, parts):
    assert set(server.ids(text="running " + "".join(parts))) <= {"c"}


def test_lists_agree_with_the_collection(server):
    records = server.records()
    by_score = [records[key]["probability"] for key in server.ids()]
    assert by_score == sorted((one["probability"] for one in records.values()), reverse=True)
    relevant = {key for key, one in records.items() if one["relevant"]}
    assert set(server.ids(show="relevant")) == relevant
    assert server.ids(sort="published")[:3] == ["c", "34567890", "b"]
    page = server.get("articles", offset=150)
    assert (page["total"], [one["id"] for one in page["articles"]]) == (154, server.ids()[150:])


def test_classify_gives_the_collections_predictions_and_stores_nothing(server):
    articles = fruit_articles(3, seed=5, first_id=1000)
    with Collection(server.directory) as collection:
        expected = list(collection.classify(articles))
    assert server.post("classify", articles) == expected
    assert server.post("classify", articles[0]) == expected[0]
    assert len(server.records()) == len(ARTICLES)


def test_alerts_come_in_order_and_audits_show_no_score(server):
    alerts = server.get("alerts", limit=1000)
    kinds = [one["kind"] for one in alerts]
    assert kinds == sorted(kinds, key=["retracted", "audit", "uncertain"].index)
    assert set(kinds) == {"retracted", "audit", "uncertain"}
    priorities = [one["priority"] for one in alerts if one["kind"] == "uncertain"]
    assert priorities == sorted(priorities, reverse=True)
    assert server.get("alerts", limit=2) == alerts[:2]
    audits = {one["id"] for one in alerts if one["kind"] == "audit"}
    rows = server.get("articles", show="undecided", limit=200)["articles"]
    assert {row["id"] for row in rows if row["probability"] is None} == audits
    assert not any("probability" in one for one in alerts if one["kind"] == "audit")

    # Skips are one reviewer's own, so they change nothing for the other tests.
    cards = []
    for _ in range(40):
        cards.append(server.post("next", reviewer="skipper")["article"])
        server.post("skip", reviewer="skipper", id=cards[-1]["id"])
    for card in cards:
        marked = any(span["lfs"] for part in card["abstract"] for span in part["spans"])
        assert (card["id"] in audits) == (card["why"] is None) == (not marked)
    assert {card["id"] for card in cards} & (audits - set(server.ids(show="undecided")[:40]))


def test_a_card_links_to_pubmed_only_by_a_pmid(server):
    links = server.get("article", id="34567890")["links"]
    assert links == {"PubMed": "https://pubmed.ncbi.nlm.nih.gov/34567890/"}
    assert list(server.get("article", id="7")["links"]) == ["Search PubMed"]
    assert server.get("article", id="d")["retracted"]
    server.get("article", id="unknown", status=404)


def test_exports_hold_what_the_filter_leaves(server):
    def exported(file_format, **query):
        return server.http.get("export", params={"format": file_format, **query}).content

    lines = exported("jsonl").splitlines()
    assert list(map(json.loads, lines)) == json.loads(json.dumps([*server.records().values()]))
    entries = rispy.loads(exported("ris", text="cats").decode("utf-8-sig"))
    assert [entry["title"] for entry in entries] == ["Cats AND dogs", "Dogs, NOT cats"]
    sheet = openpyxl.load_workbook(io.BytesIO(exported("xlsx", show="included"))).active
    assert sheet.max_row == 2
    assert "Running dogs" in [cell.value for cell in sheet[2]]


def test_progress_agrees_with_the_python_api(server):
    with Collection(server.directory) as collection:
        expected = collection.stopping(), collection.evaluate()
    progress = server.get("progress")
    assert (progress["stopping"], progress["evaluation"]) == expected
    assert progress["curve"] == [[0, 0], [2, 1]]


@pytest.mark.parametrize(
    ("path", "body", "status", "reason"),
    [
        ("labels", b'{"id": "1", "label": "perhaps"}', 422, "is no decision"),
        ("labels", b'[{"id": "1", "label": 1}, {"id": "2"}]', 422, "record 2 (id '2'): give"),
        ("labels", b'{"id": "1", "label": 1, "reviewer": " Consensus"}', 422, "choose another"),
        ("labels", b'{"id": "1", "labels": {"nuts": 1}}', 422, "no criterion nuts"),
        ("labels", b'{"label": 1}', 422, "id: Field required"),
        ("labels", b'[{"id": "1", "label": [1]}]', 422, "record 1, label: "),
        ("labels", b'{"id": "1", "label": 1, "note": "\\ud800"}', 422, "note: "),
        ("labels", b'{"id": "\\ud800", "label": 1}', 422, "id"),
        ("labels", b'{"id": "1", "label": 1', 422, "JSON"),
        ("labels", b"[" * 100_000, 400, "parsing"),
        ("classify", b'{"title": "No id"}', 422, "no id"),
        ("classify", b"[" + b'{"id": 1},' * 1000 + b'{"id": 1}]', 422, "at most 1000"),
        ("classify", b" " * 20_000_001, 413, "Too Large"),
        ("next", b'{"strategy": "best"}', 422, "strategy: "),
        ("undo", b"{}", 409, "nothing to undo"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_explained_and_changes_nothing(server, path, body, status, reason):
    reply = server.http.post(path, content=body, headers={"Content-Type": "application/json"})
    assert (reply.status_code, reason in reply.text) == (status, True), reply.text
    assert server.labels() == {"b": 0, "c": 1}


def test_a_bad_date_or_file_is_explained(server, tmp_path):
    for date in ("soon", "2013-13", "2013-02-30"):
        assert (
            f"{date} is no date"
            in server.get("articles", published_from=date, status=409)["detail"]
        )
    name = str(tmp_path / "paper.pdf")
    done = server.http.post("upload", params={"name": name}, content=b"%PDF-1.7").json()
    assert (done["new"], done["rejected"], "it is a PDF" in done["problems"][0]) == (0, 1, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://another.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_request_on_behalf_of_another_site_is_refused(server, headers):
    assert server.http.get("articles", headers=headers).status_code == 403
    assert server.http.post("labels", json={"id": 1, "label": 1}, headers=headers).is_client_error
    assert "1" not in server.labels()


def test_nothing_is_read_without_the_token_that_only_its_owner_can_read(server):
    file = server.directory / "review-token"
    assert file.read_text().strip() == server.token
    assert (file.stat().st_mode & 0o777, server.directory.stat().st_mode & 0o777) == (0o600, 0o700)
    for token in ("", server.token[:-1]):
        with server.client(token or "none") as client:
            assert client.get("articles").status_code == 401


def test_the_description_covers_the_api(server):
    description = server.http.get(f"{server.url}openapi.json").json()
    assert description["paths"].keys() >= {"/api/classify", "/api/labels", "/api/alerts"}
    card = server.get("article", id="b")
    assert description["components"]["schemas"]["Card"]["properties"].keys() == card.keys()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--token", "short"], "16 or more"),
        ([], "cannot listen on 127.0.0.1 port"),
    ],
)
def test_it_refuses_to_start(server, options, reason):
    # The port is taken, so not even a failure of this test listens anywhere.
    arguments = "--dir", server.directory, "--port", server.port, *options
    assert reason in litsift("review", *arguments, status=2, timeout=60).stderr
