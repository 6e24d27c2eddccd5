"""Teams, on a laptop's folder and on one that Kafka keeps. All articles are invented."""

import csv
import io
import json
import random
from contextlib import closing

import pytest

from litsift import Collection
from litsift.upkeep import verify
from tests.litsift.review.reviewing import NO_AUDITS, Server, collect
from tests.support import FRUIT_TASK, Served, eventually, fruit_articles, write

RETRACTED = {"publication_types": ["Retracted Publication"]}
ARTICLES = fruit_articles(40)
ARTICLES[20] |= RETRACTED
TWINS = [{"id": key, "title": "A plum", "doi": "10.5555/invented.1"} for key in ("twin", "twin2")]


class Team:
    """A page that several tests share, each with articles of its own."""

    def __init__(self, server, served):
        self.server, self.served, self.directory = server, served, server.directory

    def card(self, reviewer, article_id):
        return self.server.get("article", id=article_id, reviewer=reviewer)

    def decide(self, reviewer, article_id, label, seen=None, **fields):
        seen = self.card(reviewer, article_id)["state"] if seen is None else seen
        given = {"id": article_id, "label": label, "reviewer": reviewer, "seen": seen}
        return self.server.post("labels", **given, **fields)

    def label(self, *sources, **options):
        self.at_rest()
        with Collection(self.directory) as collection:
            done = collection.label(*sources, **options)
        self.at_rest()
        return done

    def at_rest(self):
        """Wait until the folder holds all that the topics do."""
        if self.served:
            sums = self.served.drained()["sums"]
            sent = [one for one in self.served.read("labels") if "pair" not in one]

            def has_all():
                with Collection(self.directory) as collection:
                    log = list(collection.decisions())
                    return len(log) == len(sent) and collection.status()["sums"] == sums

            eventually(has_all, 30)

    def record(self, article_id):
        self.at_rest()
        record = self.server.records()[article_id]
        if self.served:
            assert self.served.predictions()[article_id].get("label") == record.get("label")
        return record

    def exported(self, file_format, **query):
        self.at_rest()
        text = self.server.http.get("export", params={"format": file_format, **query}).text
        if file_format == "csv":
            return {row["id"]: row for row in csv.DictReader(io.StringIO(text.lstrip("\ufeff")))}
        return (
            {one["id"]: one for one in map(json.loads, text.splitlines())}
            if file_format == "jsonl"
            else text
        )


@pytest.fixture(scope="module", params=["embedded", "kafka"])
def shared_team(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    if request.param == "embedded":
        with closing(Server(collect(folder, ARTICLES + TWINS))) as server:
            yield Team(server, None)
        return
    with closing(Served(folder, forked=True)) as served:
        served.start(write(folder / "task.toml", FRUIT_TASK + NO_AUDITS))
        served.send(ARTICLES + TWINS, partition=0)
        with closing(Server(served.directory)) as server:
            server.settled(articles=41)
            yield Team(server, served)


@pytest.fixture
def team(shared_team):
    shared_team.server.double_screening(False)
    return shared_team


def opinions(record):
    return [(one["reviewer"], one["label"], one["note"]) for one in record.get("opinions", ())]


def sheet(rows, folder):
    with (path := folder / "sheet.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, next(iter(rows.values())))
        writer.writeheader()
        writer.writerows(rows.values())
    return path


def test_a_save_is_refused_if_its_author_has_not_seen_what_stands(team):
    seen = team.card("A", "0")["state"]
    team.decide("B", "0", 1, note="Fits")
    assert (
        "B has decided that it is relevant" in team.decide("A", "0", 0, seen, status=409)["detail"]
    )
    assert "you have decided" in team.decide("B", "0", 0, seen, status=409)["detail"]
    assert team.decide("A", "0", 0, note="Mice")["conflicts"] == ["0"]
    record = team.record("0")
    assert (record["conflict"], record["source"]) == (True, "model")
    assert opinions(record) == [("B", 1, "Fits"), ("A", 0, "Mice")]
    row = team.exported("csv")["0"]
    assert [row[name] for name in ("label", "opinion.A", "opinion_note.B")] == ["", "0", "Fits"]
    assert "N1  - A: exclude. Mice" in team.exported("ris")


def test_a_sheet_that_is_handed_back_reverts_nothing(team, tmp_path):
    team.label({"id": key, "label": 1} for key in ("1", "2", "twin"))
    rows = team.exported("csv")
    team.decide("", "1", 0, note="Newer")
    team.decide("", "3", 0)
    for key, label in (("2", "0"), ("3", "1"), ("4", "1"), ("twin", "0")):
        rows[key]["label"] = label
    done = team.label(sheet(rows, tmp_path))
    assert (done.recorded, sorted(done.replaced)) == (3, ["2", "twin"])
    assert ["3 was decided again" in one.reason for one in done.rejections] == [True]
    labels = [team.record(key)["label"] for key in ("1", "2", "3", "4", "twin", "twin2")]
    assert (labels, team.record("1")["note"]) == ([0, 0, 0, 1, 0, 0], "Newer")


def test_an_opinion_that_is_edited_in_a_sheet_counts(team, tmp_path):
    for key in ("5", "6", "7"):
        team.decide("A", key, 1)
        team.decide("B", key, 0, note="Mice")
    rows = team.exported("csv")
    team.decide("B", "6", 1)
    team.decide("B", "7", 0, note="Rats")
    rows["5"]["opinion.A"], rows["7"]["opinion.B"] = "exclude", "1"
    done = team.label(sheet(rows, tmp_path))
    assert (done.recorded, len(done.rejections)) == (1, 1)
    assert [team.record(key).get("label") for key in ("5", "6", "7")] == [0, 1, None]


def test_two_reviewers_files_make_a_conflict_everywhere(team, tmp_path):
    team.label(write(tmp_path / "a.csv", "id,label\n5,1\n6,1\n"), reviewer="A")
    done = team.label(write(tmp_path / "b.csv", "id,label,reviewer\n5,0,B\n6,1,B\n"))
    assert (done.disputed, done.replaced) == (["5"], [])
    assert (team.record("5").get("label"), team.record("6")["label"]) == (None, 1)
    assert "5" in {one["id"] for one in team.server.get("team")["conflicts"]}
    team.decide("C", "5", 1, settle=True)
    team.label(tmp_path / "b.csv")
    assert team.record("5")["label"] == 1


def test_settlements_and_taking_back(team):
    team.decide("A", "7", 1, note="My reason")
    team.decide("B", "7", 0)
    before = team.card("A", "7")
    assert before["own_note"] == ""
    team.decide("C", "7", 0, settle=True)
    assert (
        "the team has"
        in team.decide("A", "7", 1, before["state"], settle=True, status=409)["detail"]
    )
    team.server.post("labels", id="7", label=1, reviewer="A", settle=True, status=409)
    assert team.decide("A", "7", 1, note="Reworded")["overruled"] == ["7"]
    assert team.server.post("undo", reviewer="B")["decision"]["label"] == 0
    team.decide("B", "7", 0)
    assert opinions(team.record("7")) == [("A", 1, "Reworded"), ("B", 0, "")]

    for reviewer in "AB":
        team.decide(reviewer, "8", 1)
    team.decide("A", "8", "retract")
    assert (team.record("8")["label"], opinions(team.record("8"))) == (1, [("B", 1, "")])


def test_nothing_gives_a_first_opinion_away(team):
    server = team.server
    server.double_screening(True)

    def all_that_d_sees():
        team.at_rest()
        server.settled()
        overview = server.post("visit", reviewer="D")
        tallies = {
            one["reviewer"]: one["relevant"]
            for one in server.get("team", reviewer="D")["reviewers"]
        }
        rows = [team.exported(name, reviewer="D")["20"] for name in ("jsonl", "csv")]
        return (
            [overview[name] for name in ("decided", "included", "retracted", "left")],
            tallies,
            team.card("D", "20"),
            rows,
            server.get("progress", reviewer="D", status=409),
            [
                "20" in server.ids(show=one, reviewer="D")
                for one in ("relevant", "included", "excluded")
            ],
            [one for one in server.get("alerts") if one["id"] == "20"],
        )

    team.decide("E", "20", 1, note="For")
    first = all_that_d_sees()
    team.decide("E", "20", 0, note="Against")
    assert all_that_d_sees() == first
    assert team.exported("jsonl", reviewer="D", unblinded=True)["20"]["label"] == 0

    team.decide("D", "20", 1, first[2]["state"])
    server.post("undo", reviewer="D")
    team.decide("D", "20", 0)
    pair = next(one for one in server.get("team")["agreements"] if one["reviewers"] == ["D", "E"])
    assert (pair["articles"], pair["agreed"], team.record("20")["label"]) == (1, 0, 0)


def test_a_retry_is_carried_out_once(team):
    server = team.server
    for key in ("9", "10"):
        for _ in range(2):
            assert team.decide("F", key, 1, "", key=f"save-{key}")["recorded"] == 1
    for _ in range(2):
        server.post("skip", reviewer="F", id="11", note="Later", labels={"fruit": 0}, key="skip")
    card = server.post("undo", reviewer="F")
    assert (card["id"], card["own_note"], card["own_labels"]) == ("11", "Later", {"fruit": 0})
    assert [server.post("undo", reviewer="F", key="undo")["id"] for _ in range(2)] == ["10", "10"]
    assert [team.record(key).get("label") for key in ("9", "10")] == [1, None]


def test_a_reviewers_work_follows_their_name(team):
    server = team.server
    team.decide("", "12", 1, note="Before a name")
    server.post("rename", name="G")
    team.decide("G", "13", 0)
    server.post("rename", reviewer="G", name="Reviewer G")
    server.double_screening(True)
    assert {"12", "13"} <= set(server.ids(show="decided", reviewer="Reviewer G"))
    assert opinions(team.record("12")) == [("Reviewer G", 1, "Before a name")]
    team.decide("H", "14", 0)
    server.post("rename", reviewer="H", name="reviewer g", status=409)
    server.post("rename", reviewer="H", name="Consensus", status=422)
    assert [server.post("undo", reviewer="Reviewer G")["id"] for _ in range(2)] == ["13", "12"]
    assert "label" not in team.record("12")


def test_a_personal_link_has_one_name_and_can_be_revoked(team):
    server = team.server
    with server.client(server.post("links", name="Reviewer J")["token"]) as own:
        own.post("labels", json={"id": "15", "label": 1, "reviewer": "A"}).raise_for_status()
        assert opinions(team.record("15")) == [("Reviewer J", 1, "")]
        refused = [
            own.put("settings", json={"double_screening": True}),
            own.post("upload", content=b"{}"),
            own.post("imports/undo", json={"number": 1}),
            own.get("export", params={"unblinded": True}),
            own.get("progress", params={"unblinded": True}),
            own.post("links", json={"name": "Reviewer J", "lead": True}),
            own.post("rename", json={"name": "A"}),
        ]
        assert [reply.status_code for reply in refused] == [403] * len(refused)
        server.post("links/revoke", name="reviewer j")
        assert own.get("articles").status_code == 401
    assert server.get("links") == []


def test_three_reviewers_lose_nothing_whatever_happens(team, tmp_path):
    server, chance, confirmed = team.server, random.Random(0), {}
    ids, cards = [str(n) for n in range(30, 38)], {}
    server.double_screening(True)
    for step in range(160):
        who, key, action = chance.choice("XYZ"), chance.choice(ids), chance.random()
        request = {"reviewer": who, "key": f"step-{step}"}
        # A lost reply makes the page send the same request again.
        times = 1 + (chance.random() < 0.3)
        if step % 70 == 69:
            server.kill()
            server.start()
        if action < 0.55:
            # A card may have been open for a long time.
            card = cards.pop((who, key), None) or team.card(who, key)
            request |= {"id": card["id"], "label": chance.choice([0, 1, 1, "retract"])}
            request |= {"seen": card["state"], "settle": card["in_conflict"], "note": f"n{step}"}
            replies = [server.http.post("labels", json=request) for _ in range(times)]
            assert {one.status_code for one in replies} in ({200}, {409})
            if replies[0].is_success and replies[0].json()["recorded"]:
                confirmed[request["key"]] = request["label"]
        elif action < 0.7:
            cards[who, key] = team.card(who, key)
        elif action < 0.92:
            path, request["id"] = chance.choice(["undo", "undo", "skip"]), key
            for _ in range(times):
                assert server.http.post(path, json=request).status_code in (200, 204, 409)
        elif action < 0.96:
            rows = f"id,title,label,reviewer\n{key},Item {key},{step % 2},{who}\n"
            server.http.post("upload", params={"decisions": True}, content=rows).raise_for_status()
        else:
            other = chance.choice([one for one in ids if one != key])
            pair = chance.choice(["merge", "merge", "split"])
            server.post("duplicates", id=key, other_ids=[other], pair=pair, reviewer=who)

    def agree():
        team.at_rest()
        server.settled()
        exported = team.exported("jsonl")
        stored = {
            key: (one.get("label"), "conflict" in one) for key in ids for one in [exported[key]]
        }
        shown = {
            key: ((card["decision"] or {}).get("label"), card["in_conflict"])
            for key in ids
            for card in [team.card("", key)]
        }
        published = team.served.predictions() if team.served else exported
        return (
            stored == shown
            and all(published[key].get("label") == stored[key][0] for key in ids)
            and exported
        )

    server.double_screening(False)
    articles = [one for one in eventually(agree, 30).values() if "duplicate_of" not in one]
    with Collection(team.directory) as collection:
        logged = [(one["key"], one["label"]) for one in collection.decisions() if "key" in one]
        flow = collection.report(tmp_path / "report.html").sections[0].figures[0].rows
    assert len(confirmed) > 40
    assert dict(logged).items() >= confirmed.items()
    assert len(dict(logged)) == len(logged) or team.served
    counts = {row["step"]: row["records"] for row in flow}
    for name, label in (("Included by people", 1), ("Excluded by people", 0)):
        assert counts[name] == sum(one.get("label") == label for one in articles)
    assert verify(team.directory) == []
