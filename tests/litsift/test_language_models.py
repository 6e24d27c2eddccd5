"""`column` and `ask` LFs, against a stand-in server. All articles and answers are invented."""

import json
import random
import time
from collections import Counter
from contextlib import closing

import pytest

from litsift import Collection, LitsiftError, TaskError, simulate
from tests.chat_server import ChatServer, completion
from tests.support import eventually, exported, litsift, orchard, write, write_jsonl

ARTICLES, LABELS = orchard(400)
ASKING = """extends = "review"
[lfs.grown]
ask = "It is about an orchard."
[lfs.fruit]
ask = "It names a fruit."
"""
KEY = "an-invented-key"


def sensible(article, questions, _):
    found = "orchard" in article["abstract"]
    quotations = [article["abstract"][:25].upper(), "words that it lacks"]
    return [("yes" if found else "no", words) for words in quotations[: len(questions)]]


@pytest.fixture
def server(tmp_path, monkeypatch):
    with closing(ChatServer(sensible)) as started:
        given = {
            "LLM_URL": started.url,
            "LLM_MODEL": "stand-in",
            "LLM_KEY": KEY,
            "LLM_SECONDS": "2",
        }
        for name, value in given.items():
            monkeypatch.setenv(f"LITSIFT_{name}", value)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        yield started


@pytest.fixture
def collection(tmp_path):
    with Collection(tmp_path / "review", write(tmp_path / "task.toml", ASKING)) as opened:
        opened.add(ARTICLES)
        yield opened


def votes(collection, lf="grown"):
    return {one["id"]: one["votes"][lf] for one in collection.predictions()}


def test_a_column_votes_as_people_write_it_and_follows_a_correction(tmp_path):
    task = write(tmp_path / "task.toml", 'name = "t"\n[lfs.score]\ncolumn = "my score"')
    sheet = "id;title;My Score\na;A;0,8\nb;B;\nc;C;No\nd;D;25%\ne;E;7\n"
    with Collection(tmp_path / "review", task) as collection:
        summary = collection.add(write(tmp_path / "a.csv", sheet))
        assert list(votes(collection, "score").values()) == [0.8, None, 0, 0.25, None]
        assert "no vote from 0 to 1" in summary.lf_failures["score"].reason
        collection.add(write(tmp_path / "a.csv", sheet.replace("B;", "B;1")))
        assert votes(collection, "score")["b"] == 1


def test_a_simulation_keeps_the_decisions_from_a_column(tmp_path):
    task = write(tmp_path / "task.toml", 'extends = "review"\n[lfs.leak]\ncolumn = "Label"')
    with pytest.raises(LitsiftError, match="would read the decisions"):
        simulate([one | label for one, label in zip(ARTICLES, LABELS, strict=True)], task=task)


def test_nothing_is_sent_unless_someone_asks_a_named_server(collection, server, monkeypatch):
    where = "--dir", collection.directory
    told = litsift(
        "run", write_jsonl(collection.directory / "a.jsonl", ARTICLES[:1]), *where
    ).stderr
    assert "litsift ask" in told
    assert "No verdicts yet: no LF has voted" in told
    assert "120 requests" in litsift("ask", "--budget", "30%", "--dry-run", *where).stderr
    monkeypatch.delenv("LITSIFT_LLM_URL")
    assert "name the language model's server" in litsift("ask", *where, status=2).stderr
    assert server.requests == []


def test_answers_within_a_budget_teach_the_rest_and_are_paid_once(collection, server, tmp_path):
    assert collection.ask("30%") == (120, 120, {})
    assert collection.ask("30%").requests == 0
    assert {one["key"] for one in server.requests} == {f"Bearer {KEY}"}
    truth, records = {one["id"]: one["label"] for one in LABELS}, list(collection.predictions())
    unasked = sorted(
        (one for one in records if one["votes"]["grown"] is None),
        key=lambda one: -one["probability"],
    )
    left = [truth[one["id"]] for one in unasked]
    assert sum(left[: sum(left)]) >= max(0.8 * sum(left), 10)
    assert not any("label" in one for one in records)
    assert collection.prisma()["screened"] == 0
    assert "stand-in answered questions on 120 records" in collection.methods()

    key = next(key for key, vote in votes(collection).items() if vote == 1)
    collection.add({"id": key, "journal": "Fruit"})
    reasons = {one.lf: one for one in collection.explain(key).reasons}
    assert [one.text for one in reasons["grown"].matches] == [
        ARTICLES[int(key)]["abstract"][:25].strip()
    ]
    assert (reasons["fruit"].vote, reasons["fruit"].matches) == (1, [])
    assert reasons["fruit"].description == "Model-labelled: It names a fruit."
    collection.export(sheet := tmp_path / "a.csv")
    assert "vote.grown (model-labelled)" in sheet.read_text()

    collection.add({"id": key, "abstract": "Another text."})
    assert votes(collection)[key] is None
    with Collection(tmp_path / "again", tmp_path / "task.toml") as again:
        again.add(ARTICLES)
        assert again.ask() == (400, 280, {})


def test_a_second_look_lists_exclusions_that_the_models_dispute(collection, server):
    collection.ask(100)
    yes, no = (
        next(key for key, vote in votes(collection).items() if vote == side) for side in (1, 0)
    )
    unasked = next(key for key, vote in votes(collection).items() if vote is None)
    collection.label({"id": key, "label": 0} for key in (yes, no, unasked))
    listed = litsift("second-look", "--json", "--dir", collection.directory).stdout.splitlines()
    assert [json.loads(line)["id"] for line in listed] == [yes]


def test_failures_are_retried_or_named_and_touch_no_other_vote(tmp_path, server, monkeypatch):
    tries = Counter()

    def flawed(article, questions, request):
        tries[title := article["title"]] += 1
        if "response_format" in request:
            return 400, {"error": "unknown field"}
        if title == "slow":
            time.sleep(0.4)
        return {
            "limited": (429, {}) if tries[title] < 3 else None,
            "refused": completion(None, refusal="No."),
            "prose": completion("Certainly! As a language model, {"),
            "injected": completion('{"1": {"answer": "yes"}, "2": {"answer": "yes"}, "3": 1}'),
            "fenced": completion(
                '<think>{</think>```json\n{"1": {"answer": "Probably yes."}}\n```'
            ),
            "too long": (400, {"error": KEY}),
        }.get(title) or sensible(article, questions, request)

    server.reply = flawed
    monkeypatch.setenv("LITSIFT_LLM_SECONDS", "0.3")
    titles = ["plain", "limited", "refused", "prose", "injected", "fenced", "too long", "slow"]
    with Collection(tmp_path / "review", write(tmp_path / "task.toml", ASKING)) as collection:
        collection.add({"id": title, "title": title} for title in titles)
    told = litsift("ask", "--dir", collection.directory, status=1).stderr
    for failure in ("refused by the model: 1", "malformed answer: 2", "(400): 1", "timed out: 1"):
        assert failure in told
    found = [one["votes"]["grown"] for one in exported(collection.directory).values()]
    assert (found, KEY in told) == ([0, 0, None, None, 1, 0.75, None, None], False)


@pytest.mark.parametrize(("status", "reason"), [(401, "answers 401"), (418, "in a row")])
def test_a_server_that_refuses_all_ends_the_run(collection, server, status, reason):
    server.reply = lambda *_: (status, {"error": f"{KEY} is wrong"})
    with pytest.raises(TaskError, match=reason) as raised:
        collection.ask()
    assert (KEY in str(raised.value), len(server.requests) < 50) == (False, True)


def test_init_writes_questions_and_biosift_asks_its_seven_at_once(tmp_path, server):
    task = tmp_path / "task.toml"
    litsift("init", "--criteria", 'It says "orchard".', "--criteria", "In adults", "--output", task)
    server.reply = lambda _, questions, __: [("unclear", "")] * len(questions)
    for name, count in ((task, 2), ("biosift-ask", 7)):
        with Collection(tmp_path / str(count), name) as collection:
            collection.add(ARTICLES[:3])
            assert collection.ask() == (3, 3, {})
        assert (
            len(server.requests[-1]["response_format"]["json_schema"]["schema"]["required"])
            == count
        )


def test_on_kafka_predictions_come_first_and_answers_follow(served, server, tmp_path):
    held = []
    server.reply = lambda *given: (eventually(lambda: held), sensible(*given))[1]
    task = write(tmp_path / "task.toml", ASKING)
    worker = served.start(task, LITSIFT_LLM_BUDGET="60", LITSIFT_LLM_SECONDS="80")
    served.send(ARTICLES)
    eventually(lambda: len(served.predictions()) == len(ARTICLES) and server.requests)
    held.append("no longer")

    def quoted():
        with Collection(served.directory) as collection:
            answered = [key for key, vote in votes(collection).items() if vote is not None]
            reasons = (one for key in answered[:1] for one in collection.explain(key).reasons)
            return len(answered) == 60 and any(one.lf == "grown" and one.matches for one in reasons)

    eventually(quoted)
    served.drained()
    served.stop(worker)
    assert (len(server.requests), KEY in served.log(worker)) == (60, False)

    served.admin.delete_topics([events := f"{served.prefix}.events"])
    eventually(lambda: events not in served.admin.list_topics())
    served.start(task, "view")
    eventually(lambda: len({one["id"] for one in served.read("events")}) == 60)


def test_on_kafka_a_deleted_article_without_an_answer_takes_no_others_place(
    served, server, tmp_path
):
    refused, *others = (
        {"id": f"a{n}", "title": f"Item {n}", "abstract": "orchard"} for n in range(4)
    )
    server.reply = lambda article, *rest: (
        completion("no JSON") if article["title"] == refused["title"] else sensible(article, *rest)
    )
    worker = served.start(write(tmp_path / "task.toml", ASKING))
    served.send([refused], keyed=True)
    eventually(lambda: "without an answer" in served.log(worker))
    served.send([{"id": "a0", "deleted": True}, *others], keyed=True)

    def answers():
        published = served.predictions()
        return [published.get(one["id"], {}).get("votes", {}).get("grown") for one in others]

    eventually(lambda: all(answers()))


def test_of_several_models_the_one_that_answers_at_random_loses_its_weight(tmp_path, server):
    def answer(article, _, request):
        chance = random.Random(request["model"] + json.dumps(article)).random()
        right = "orchard" in article["abstract"]
        says = chance < 0.3 if request["model"] == "poor" else right != (chance < 0.05)
        return [("yes" if says else "no", "")]

    server.reply = answer
    names = "first", "second", "third", "poor"
    lfs = (f'[lfs.{name}]\nask = "It is about an orchard."\nmodel = "{name}"' for name in names)
    task = write(tmp_path / "task.toml", "\n".join(['extends = "review"', *lfs]))
    with Collection(tmp_path / "review", task) as collection:
        collection.add(ARTICLES)
        assert collection.ask().requests == 4 * len(ARTICLES)
        ranked = sorted(collection.predictions(), key=lambda one: -one["probability"])
        key = next(one["id"] for one in ranked if all(map(one["votes"].get, names)))
        weights = {one.lf: one.weight for one in collection.explain(key).reasons}
    assert weights["poor"] < min(map(weights.get, names[:3])) / 3
    relevant = {one["id"] for one in LABELS if one["label"]}
    assert len(relevant - {one["id"] for one in ranked[: len(relevant)]}) <= 5
