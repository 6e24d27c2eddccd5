"""The page in headless Chromium. All articles are invented."""

import csv
import sqlite3
import threading
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from litsift import Collection
from tests.litsift.review.reviewing import TWO_CRITERIA, collect
from tests.support import EXAMPLES, fruit_articles, read_jsonl, write

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
WITH_TOKEN = """const fetch = (url, given = {}) =>
    window.fetch(url, {...given, headers: {...given.headers, Authorization: "Bearer %s"}});
    const body"""
TOKEN = "an-invented-token-for-a-test"


def upload(person, path):
    person.page.set_input_files("#upload-dialog [type=file]", path)
    person.page.get_by_role("button", name="Add", exact=True).click()
    person.sees("#upload-result b", path.name)
    report = person.page.inner_text("#upload-result")
    person.page.keyboard.press("Escape")
    return report


def export_csv(person):
    person.tab_to("Export")
    person.page.select_option("#export-dialog select", "csv")
    with person.page.expect_download() as download:
        person.tab_to("Download")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def test_a_review_from_upload_to_export(tmp_path, serve, visit):
    server = serve(tmp_path / "new", "--task", "longcovid")
    person = visit(server.link)
    person.sees("#article", "No articles yet")
    person.tab_to("Add articles")
    assert "40 new" in upload(person, EXAMPLES)

    person.write_note("Seen at one year")
    keys = "rrirririirriiiriiiii"
    decided = {person.press(key): int(key == "r") for key in keys}
    person.sees("#tally", "20 decided · 8 relevant · 20 left")
    *_, last = decided
    person.press("u")
    assert person.press("r") == last
    decided[last] = 1
    skipped = person.press("s")
    person.sees("#saved", "Skipped")

    server.kill()
    assert server.labels() == decided
    person.write_note("Typed while it was down")
    unsaved = person.press("i")
    person.sees("#failure", "Not confirmed: litsift cannot be reached")
    server.start()
    assert person.press("i") == unsaved != skipped
    expect(person.page.locator("#failure")).to_be_hidden()
    decided[unsaved] = 0

    # Undo reaches back past the restart.
    person.page.reload()
    for expected in (unsaved, skipped, last):
        person.press("u")
        assert person.article() == expected
    person.press("r")
    assert person.press("i") not in decided.keys() - {unsaved}
    person.press("u")
    del decided[unsaved]

    person.tab_to("Collection")
    rows = export_csv(person)
    assert len(rows) == 40
    assert {key: int(row["label"]) for key, row in rows.items() if row["label"]} == decided
    assert rows[next(iter(decided))]["note"] == "Seen at one year"

    # A second search, which overlaps the first, after screening began.
    first = next(one for one in read_jsonl(EXAMPLES) if one["id"] == next(iter(decided)))
    second = f"TY  - JOUR\nTI  - {first['title']}\nAB  - {first['abstract']}\nER  - \n"
    second += "TY  - JOUR\nTI  - Long COVID in invented beekeepers\nER  - \n"
    person.tab_to("Add articles")
    assert "1 new, 1 duplicate" in upload(person, write(tmp_path / "2.ris", second))
    person.page.keyboard.press("/")
    person.page.keyboard.type("beekeeper")
    expect(person.page.locator("#rows li")).to_have_count(1)
    person.page.keyboard.press("Enter")
    expect(person.page.locator("#rows a")).to_be_focused()
    person.page.keyboard.press("Enter")
    added = person.press("r")
    person.sees("#rows li", "Relevant")
    assert export_csv(person).keys() == {added}
    assert server.labels().items() >= decided.items()

    person.go("Progress")
    expect(person.page.locator(".chart")).to_have_accessible_name("10 relevant found after 21 read")
    person.sees("#progress", "Not yet")
    person.sees("[aria-label='Labeling functions']", "persistent_symptoms")


def test_two_reviewers_at_once(tmp_path, serve, visit):
    server = serve(collect(tmp_path, fruit_articles(12)))
    one, other = visit(server.link), visit(server.link, viewport={"width": 360, "height": 700})
    one.call_self("Reviewer A")
    other.call_self("Reviewer B")
    seen = [person.press("r") for _ in range(2) for person in (one, other)]
    assert len({*seen, one.article(), other.article()}) == 6

    one.go("Team")
    one.page.check("#double")
    one.sees("#team", "None. An article appears here")
    one.go("Review")
    other.page.reload()
    # Each keeps the article in hand, and then gets the other's, with no sign of the decision.
    mine, theirs = one.press("i"), other.press("i")
    other.sees("#why", "Yours is the second opinion")
    expect(other.page.locator("#article .pill, #article mark")).to_have_count(0)
    for person in (one, other):
        for _ in range(3):
            person.press("r" if person.article() in seen[1:] else "i")
    assert server.labels() == dict.fromkeys(seen[1:], 1) | {mine: 0, theirs: 0}

    one.sees("#conflict-badge", "1")
    other.go("Team")
    other.sees("[aria-label=Agreement]", "Reviewer A and Reviewer B683%0.67")
    other.page.click(".conflicts a")
    other.sees("#article", "Your decision here settles it")
    assert other.press("i") == seen[0]
    other.sees("#team", "None. An article appears here")
    other.sees("[aria-label=Agreement]", "0.67")
    settled = server.records()[seen[0]]
    assert (settled["label"], settled["note"]) == (0, "Settled by Reviewer B.")
    for name in ("Review", "Collection", "Team"):
        other.go(name)
        assert other.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_criteria_blinding_failures_and_text_that_looks_like_markup(tmp_path, serve, visit):
    hostile = {
        "id": f"a/b #?&%20+{MARKUP}",
        "title": f"🍏 {MARKUP} apples",
        "abstract": f"BACKGROUND: A pear, 94.2% ripe. RESULTS: {MARKUP}",
        "journal": MARKUP,
        "authors": [MARKUP],
        "doi": "javascript:alert(1)//10.1234/x",
    }
    server = serve(collect(tmp_path, [hostile], TWO_CRITERIA), "--token", TOKEN)
    person = visit(server.link)
    page = person.page
    for token in ("wrong", TOKEN):
        page.fill("#token-dialog input", token)
        page.keyboard.press("Enter")
        person.sees("#token-hint", "not the right one")
    person.sees("h1:not(#page-name)", hostile["title"])
    person.call_self(MARKUP)
    expect(page.locator("#article mark")).to_have_text(["apples", "pear", "94.2%"])
    expect(page.locator(".abstract h2")).to_have_text(["BACKGROUND", "RESULTS"])
    expect(page.locator("#guidelines li")).to_have_text(["Has an <b>apple</b>.", "Has a pear."])
    expect(page.get_by_role("link", name="DOI")).to_have_attribute(
        "href", "https://doi.org/10.1234/x"
    )
    person.sees("#why", "%")
    person.press("b")
    expect(page.locator("#article mark")).to_have_count(0)
    assert "%" not in page.inner_text("aside")

    person.write_note(MARKUP)
    person.press("1", "1", "2", "r")
    person.sees("#failure", "“Has pear” is marked as not met")
    with closing(sqlite3.connect(server.directory / "collection.sqlite")) as file:
        file.execute(
            "CREATE TRIGGER t AFTER INSERT ON labels BEGIN SELECT raise(FAIL, 'full'); END"
        )
        person.press("i")
        person.sees("#failure", "full")
        assert server.labels() == {}
        file.execute("DROP TRIGGER t")
    person.press("i")
    person.sees("#article", "Nothing left to read")
    record = server.records()[hostile["id"]]
    assert record["labels"] == {"has_apple": 1, "has_pear": 0}
    assert (record["label"], record["reviewer"], record["note"]) == (0, MARKUP, MARKUP)

    with Collection(server.directory) as collection:
        collection.add({"id": "later", "title": "Added by another program"})
    person.sees("h1:not(#page-name)", "Added by another program")
    person.go("Team")
    person.sees("[aria-label=Reviewers]", MARKUP)
    person.go("Collection")
    page.get_by_role("link", name="apples").click()
    person.sees(".opinions q", MARKUP)
    expect(page.locator("main img, b:text-is('bold')")).to_have_count(0)
    person.press("c")
    assert server.labels() == {}


def test_another_site_can_neither_read_nor_label(tmp_path, serve, visit):
    server = serve(collect(tmp_path, fruit_articles(5)))
    (site := tmp_path / "site").mkdir()
    write(site / "index.html", f"<iframe src='{server.url}'></iframe>")
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        page = visit(f"http://127.0.0.1:{other.server_port}/").page
        other.shutdown()
    attempts = """async (api) => {
        const body = '{"id": "1", "label": 1}';
        await fetch(`${api}upload?decisions=true`, {method: "POST", mode: "no-cors", body}).catch(String);
        const headers = {"Content-Type": "application/json"};
        await fetch(`${api}labels`, {method: "POST", headers, body}).catch(String);
        return fetch(`${api}articles`).then((reply) => reply.text(), () => "refused");
    }"""  # noqa: E501
    assert page.evaluate(attempts, f"{server.url}api/") == "refused"
    assert server.labels() == {}
    assert page.frames[1].locator("#review").count() == 0
    page.goto(server.url)
    assert "token is missing" in page.evaluate(attempts, f"{server.url}api/")
    assert "Item 1" in page.evaluate(
        attempts.replace("const body", WITH_TOKEN % server.token), f"{server.url}api/"
    )
    assert server.labels() == {"1": 1}


def test_imports_and_duplicates(tmp_path, serve, visit):
    server = serve(collect(tmp_path, []))
    person = visit(server.link)
    page, heading = person.page, "PMID,Title,Author,Year,Journal,Volume,Issue,Pages,Abstract\n"
    work = "An apple a day <b>in winter</b>,Author AB,2020"
    rows = f"30000001,{work},Invented Fruit,6,3,101-109,\n"
    rows += f",{work},Fruit Congress,32,Suppl 1,S97,Brief\n"
    person.tab_to("Add articles")
    page.fill("#upload-dialog [name=source]", MARKUP)
    page.fill("#upload-dialog [name=searched]", "2026-03-25")
    assert "2 new" in upload(person, write(tmp_path / "first.csv", heading + rows))
    person.go("Imports")
    person.tab_to("Add articles")
    second = write(tmp_path / "second.csv", f"{heading},{work},Invent Fruit,6,3,101-9,We ate.\n")
    assert "1 duplicate" in upload(person, second)
    person.sees("#imports", "3 records identified: 2 articles and 1 duplicate")
    person.sees("#imports", MARKUP)
    person.sees("#imports", "2026-03-25")

    person.sees("#duplicate-badge", "1")
    person.go("Duplicates")
    for key, saved, shown in (
        ("d", "Kept apart", "No possible"),
        ("u", "Undone", "Fruit Congress"),
        ("m", "Merged", "No possible"),
    ):
        page.wait_for_selector("#duplicates:not([aria-busy=true]) button:enabled")
        page.keyboard.press(key)
        person.sees("#pair-saved", saved)
        person.sees("#pair", shown)

    server.settled(articles=1)
    page.goto(f"{server.url}#article/30000001")
    person.sees("#article", "We ate.")
    page.get_by_text("Merged from 3 records").click()
    page.locator(".records li", has_text="Fruit Congress").get_by_role("button").click()
    server.settled(articles=2)

    person.go("Imports")
    page.get_by_role("button", name="Undo first.csv").click()
    person.tab_to("Take it out")
    person.sees("#imports", "1 record identified: 1 article and 0 duplicates")
    assert "no import 9" in server.post("imports/undo", number=9, status=422)["detail"]
