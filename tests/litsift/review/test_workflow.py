"""The page's second stage, bulk actions and rule editor. All articles are invented."""

import json
from contextlib import closing

import pytest

from litsift import Collection
from tests.litsift.review.reviewing import NO_AUDITS, Server, collect
from tests.pdfs import write_pdf
from tests.support import FRUIT_TASK, eventually, fruit_articles, litsift, write, write_jsonl

FULL = {"stage": "full_text"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with closing(Server(collect(tmp_path_factory.mktemp("page"), fruit_articles(60)))) as started:
        started.settled()
        yield started


def put(server, path, status=204, **body):
    reply = server.http.put(path, json=body)
    assert reply.status_code == status, reply.text
    return reply.text


def test_a_bulk_exclusion_is_no_reading_and_can_be_undone(server, visit):
    stones = server.ids(text="stone")
    server.post("labels", id=stones[0], label=1)
    before = server.get("prisma")["counts"], server.get("progress")["stopping"]["read"]
    asked = {"text": "stone", "action": "exclude", "total": len(stones)}
    assert "reload it" in server.post("bulk", asked | {"total": 3}, status=409)["detail"]
    person = visit(server.link)
    person.go("Collection")
    person.page.fill("#filters [name=text]", "stone")
    person.sees("#found", f"{len(stones)} articles")
    person.page.click("#bulk-button")
    person.page.select_option("#bulk-dialog select", "exclude")
    person.page.get_by_role("button", name="Apply").click()
    person.sees("#list-notices", f"Marked {len(stones) - 1} articles as excluded")

    flow = server.get("prisma")
    assert (flow["counts"]["excluded_in_bulk"], flow["counts"]["screened"]) == (len(stones) - 1, 1)
    assert "excluded: text stone" in flow["methods"]
    assert server.get("progress")["stopping"]["read"] == before[1]
    person.page.locator("#list-notices").get_by_role("button", name="Undo").click()
    eventually(lambda: server.get("prisma")["counts"] == before[0], 20)
    server.post("labels", id=stones[0], label="retract")


def test_tags_on_one_article_and_on_a_list(server, visit):
    plums = server.ids(text="plum")
    asked = {
        "text": "plum",
        "action": "tag",
        "name": "<b>Plums</b>",
        "total": len(plums),
        "key": "k",
    }
    assert server.post("bulk", asked) == server.post("bulk", asked)
    assert sorted(server.ids(tag="<b>plums</b>")) == sorted(plums)
    person = visit(server.link)
    person.article()
    person.page.goto(f"{server.url}#article/{plums[0]}")
    person.sees("#tag-list", "<b>Plums</b>")
    person.press("t")
    person.page.keyboard.type("risk\n")
    person.sees("#tag-list", "risk")
    server.post("bulk/undo", undoes="k", reviewer="Another", status=409)
    server.post("bulk/undo", undoes="k")
    server.post("bulk", text='"item 7"', action="tag", name="Alone", total=1, key="one")
    server.post("bulk/undo", undoes="one")
    assert (server.post("visit")["tags"], server.ids(show="decided")) == (["risk"], [])


def test_the_second_reviewer_of_a_full_text_sees_nothing_of_the_first(tmp_path, serve):
    server = serve(collect(tmp_path, fruit_articles(5)))
    put(server, "settings", double_screening=True, double_full_text=True)
    server.post("labels", id=1, label="maybe", reviewer="A")
    assert (server.next_id("B", **FULL), server.ids(show="maybe", reviewer="B")) == (None, [])
    paper = write_pdf(tmp_path / "a.pdf", "A quince.").read_bytes()
    assert server.http.post("pdf", params={"id": 1}, content=paper).json()["id"] == "1"
    for path, query in (("article", {"id": 1, **FULL}), ("export", {"format": "jsonl"})):
        shown = [server.http.get(path, params=query | {"reviewer": one}).text for one in "AB"]
        assert ["quince" in text for text in shown] == [True, False]
    server.post("labels", id=1, label=1, reviewer="B")
    server.post("labels", id=1, label=0, reason="Mice", reviewer="A", **FULL)
    server.post("tags", id="1", name="Mice")
    card = server.post("next", reviewer="B", **FULL)["article"]
    assert (card["id"], card["withheld"]) == ("1", "second_opinion")
    assert server.post("visit", reviewer="B")["full_texts"]["decided"] == 0
    for path, query in (("article", {"id": 1}), ("articles", {}), ("export", {"format": "csv"})):
        shown = server.http.get(path, params=query | {"reviewer": "B"}).text
        assert not any(word in shown for word in ("Mice", '"excluded"')), path
    for path, query in (("prisma", {}), ("studies", {}), ("articles", {"box": "assessed"})):
        server.get(path, 409, reviewer="B", **query)

    assert server.post("labels", id=1, label=1, reviewer="B", **FULL)["conflicts"] == ["1"]
    assert server.post("undo", reviewer="B", **FULL)["stage"] == "full_text"
    server.post("rename", reviewer="A", name="C")
    record = server.records()["1"]
    assert (record["label"], len(record["opinions"])) == (1, 2)
    assert [(one["reviewer"], one["reason"]) for one in record["full_text"]["opinions"]] == [
        ("C", "Mice")
    ]


def test_an_edit_on_the_page_can_name_no_code_and_no_file(server, tmp_path):
    task, code = (
        server.get("task"),
        write(tmp_path / "lf.py", f"open({str(tmp_path / 'ran')!r}, 'w')"),
    )
    for text, reason in [
        (f"python = [{json.dumps(str(code))}]\n" + task["text"], "cannot be added on the page"),
        (task["text"] + f"[lfs.tuned]\nmodel = {json.dumps(str(tmp_path))}", "cannot be added"),
        (task["text"] + '[lfs.zero]\nhypothesis = "It is fruit."', "cannot be added"),
        (f"extends = {json.dumps(str(code))}\n" + task["text"], "no built-in task"),
        (task["text"].replace('"fruit"', '"other"'), "must keep its name"),
        (task["text"] + "[lfs.a]\nwrds = []", "lfs.a"),
    ]:
        edit = {"text": text, "digest": task["digest"]}
        assert reason in server.post("task/preview", edit, status=422)["detail"]
        assert reason in put(server, "task", 422, **edit)
    put(server, "task", 409, text=task["text"], digest="of an earlier text")
    assert (server.get("task"), (tmp_path / "ran").exists()) == (task, False)
    server.post("setup", question="Pears", status=409)
    token = server.post("links", name="No lead")["token"]
    assert server.client(token).put("task", json=task).status_code == 403


def test_a_folder_that_the_page_has_only_opened_takes_any_task(tmp_path, serve):
    server = serve(tmp_path / "new")
    assert server.post("visit")["needs_setup"]
    articles = write_jsonl(tmp_path / "a.jsonl", fruit_articles(5))
    litsift(
        "run", articles, "--task", write(tmp_path / "t.toml", FRUIT_TASK), "--dir", server.directory
    )
    assert server.settled(5)["task"]["name"] == "fruit"


def test_on_kafka_a_lost_folder_comes_back_with_the_whole_review(served, tmp_path, serve):
    task = write(tmp_path / "task.toml", FRUIT_TASK + NO_AUDITS)
    worker = served.start(task)
    served.send(fruit_articles(10))
    served.send([{"id": 1, "label": "maybe"}, {"id": 2, "label": 1}], "labels")
    served.send([{"id": 1, "label": 0, "reason": "Mice", **FULL}], "labels")
    server = serve(served.directory)
    server.settled(10)
    paper = write_pdf(tmp_path / "a.pdf", "A quince. " * 60_000).read_bytes()
    assert server.http.post("pdf", params={"id": 2}, content=paper).json()["id"] == "2"
    server.post("labels", id=2, label=1, **FULL)
    server.post("tags", id="2", name="Key trial")
    put(server, "settings", reasons=["Mice"])
    eventually(
        lambda: (
            server.ids(text="quince") == ["2"] and server.get("prisma")["counts"]["assessed"] == 2
        )
    )
    server.post("rounds", step="close")
    assert "workers hold the task" in server.get("task")["problem"]
    assert served.drained()["dead_letters"] == 0
    assert [served.predictions()[key]["label"] for key in "12"] == [1, 1]

    def review(directory):
        with Collection(directory) as collection:
            fields = [
                (one["id"], one.get("full_text", {}).get("label"))
                for one in collection.predictions()
            ]
            return sorted(fields), collection.prisma(), collection.tags(), collection.settings()

    before = review(served.directory)
    served.stop(worker)
    served.directory = tmp_path / "refilled"
    worker = served.start(task)
    eventually(lambda: "view: ready" in served.log(worker))
    assert review(served.directory) == before
    with Collection(served.directory) as collection:
        assert collection.pdf(2) == paper
