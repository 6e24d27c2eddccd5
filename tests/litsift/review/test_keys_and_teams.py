"""Keys, notes, names, links and accessibility, in headless Chromium. All articles are invented."""

import asyncio
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager, suppress

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from litsift import Collection
from tests.litsift.review.reviewing import NO_AUDITS, TWO_CRITERIA, collect
from tests.support import LEARNING_TASK, fruit_articles, orchard, write

PHONE = {"width": 360, "height": 700}


def test_keys_decide_only_what_was_read_and_no_note_is_lost(tmp_path, serve, visit):
    server = serve(collect(tmp_path, fruit_articles(5), TWO_CRITERIA + NO_AUDITS))
    person, held = visit(server.link), []
    page = person.page
    first = person.article()
    page.route("**/api/next?", held.append, times=1)
    page.keyboard.type("inruin it")
    while not held:
        page.wait_for_timeout(10)
    held.pop().continue_()
    second = person.article()
    page.keyboard.type(" further")
    expect(page.locator("#note")).to_have_value("ruin it further")
    assert server.labels() == {first: 0}

    page.reload()
    expect(page.locator("#note")).to_have_value("ruin it further")
    assert person.press("2", "s") == second
    page.evaluate("sessionStorage.removeItem('litsift.drafts')")
    person.press("u")
    expect(page.locator("#note")).to_have_value("ruin it further")
    expect(page.locator("#criteria [aria-pressed=true]")).to_have_accessible_name("Has pear: No")
    person.press("i")

    third = person.article()
    page.keyboard.type("rr", delay=80)
    fourth = person.press("r")
    assert server.labels() == {first: 0, second: 0, third: 1, fourth: 1}

    # The server undoes, but its reply is lost.
    page.route("**/api/undo?", lambda route: (route.fetch(), route.abort()), times=1)
    person.press("u")
    person.sees("#failure", "Not confirmed")
    person.press("u")
    assert (person.article(), len(server.labels())) == (fourth, 3)

    person.press("r")
    person.press("r")
    person.sees("#article", "Nothing left to read")
    page.keyboard.type("nunusual")
    page.wait_for_selector("#review[aria-busy=false]")
    page.goto(f"{server.url}#article/{third}")
    person.press("n")
    page.keyboard.type("Added later")
    person.sees("#unsaved", "not saved yet")
    page.keyboard.press("Enter")
    person.sees("#saved", "Saved")
    assert server.records()[third]["note"] == "Added later"
    assert len(server.labels()) == 5


@contextmanager
def behind_tls(port, folder):
    """Yield the port of a proxy on loopback that ends TLS."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
    command = ["openssl", *options.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)

    async def copy(reader, writer):
        with closing(writer), suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)

    async def relay(reader, writer):
        replies, requests = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, requests), copy(replies, writer))

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    starting = asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)
    proxy = asyncio.run_coroutine_threadsafe(starting, loop).result()
    yield proxy.sockets[0].getsockname()[1]
    loop.call_soon_threadsafe(proxy.close)


def test_a_team_with_personal_links_behind_a_proxy(tmp_path, serve, visit):
    server = serve(collect(tmp_path, fruit_articles(4)))
    with behind_tls(server.port, tmp_path) as port:
        lead = visit(f"https://127.0.0.1:{port}/#token={server.token}", ignore_https_errors=True)
        own = lead.press("r")
        assert "token" not in lead.page.url
        lead.call_self("Reviewer A")
        lead.go("Team")
        lead.sees("[aria-label=Reviewers]", "Reviewer A11")
        lead.page.fill("#link-form [name=reviewer]", "Reviewer B")
        lead.page.keyboard.press("Enter")
        link = lead.page.input_value("#link-result input")
        other = visit(link, ignore_https_errors=True, viewport=PHONE)
        other.sees("#name-button", "Reviewer B")

        lead.page.goto(f"https://127.0.0.1:{port}/#article/{(shared := other.article())}")
        other.write_note("Mine")
        lead.press("r")
        lead.sees("#team", "Reviewer A22")
        other.press("i")
        other.sees("#failure", "Reviewer A has decided that it is relevant")
        expect(other.page.locator("#note")).to_have_value("Mine")
        other.press("i")
        other.sees("#told", "Both are kept")
        assert [one["note"] for one in server.records()[shared]["opinions"]] == ["", "Mine"]

        lead.page.check("#double")
        other.sees("#tally", "0 decided · 0 relevant")
        other.go("Progress")
        other.sees("#progress", "The figures are hidden")
        expect(other.page.get_by_text("Show them anyway")).to_be_hidden()
        lead.page.get_by_role("button", name="Revoke the link of Reviewer B").click()
        other.sees("#token-hint", "revoked")
        assert server.labels() == {own: 1}


def test_lists_dialogs_and_reasons_say_what_they_mean(tmp_path, serve, visit):
    articles, labels = orchard(250)
    for article, label in zip(articles, labels, strict=True):
        article["abstract"] += " all its 77" * label["label"]
    task = f"{LEARNING_TASK}[lfs.kiwi]\nwords = 'kiwi'\notherwise = 'irrelevant'\nweight = 3\n"
    with Collection(collect(tmp_path, articles, task + NO_AUDITS)) as collection:
        collection.label(labels[:100])
        for reviewer, label in (("A", 0), ("B", 1)):
            collection.label(
                [{"id": n, "label": label} for n in range(100, 130)], reviewer=reviewer
            )
    server = serve(collection.directory)
    person = visit(server.link)
    page = person.page
    person.article()
    expect(page.locator("#legend")).to_be_visible()
    marked = set(page.locator("#article mark").all_inner_texts())
    assert "orchard" in marked
    assert marked.isdisjoint(("all", "its", "77"))
    assert "Against: Not found: Kiwi" in page.text_content("#why")

    person.go("Team")
    page.get_by_role("button", name="Next").click()
    person.sees("#team", "26–30 of 30")

    person.go("Collection")
    page.select_option("[name=show]", "undecided")
    page.fill("[name=text]", "orchard")
    person.sees("#found", f"{sum(one['label'] for one in labels[100:])} articles")
    page.reload()
    person.tab_to("Export")
    person.sees("#export-scope", f"the {sum(one['label'] for one in labels[100:])} articles that")
    person.sees("#export-scope", "as Excel workbook")
    page.keyboard.press("Escape")

    person.tab_to("Add articles")
    sheet = write(tmp_path / "a.csv", "id,label\nabsent,1\n")
    page.set_input_files("#upload-dialog [type=file]", sheet)
    page.check("[name=decisions]")
    page.get_by_role("button", name="Add", exact=True).click()
    page.keyboard.press("Escape")
    person.sees("#told", "which the collection lacks: absent")


@pytest.mark.parametrize(
    "settings", [{}, {"viewport": PHONE, "color_scheme": "dark"}], ids=["desk", "phone"]
)
def test_every_page_passes_an_accessibility_check(tmp_path, serve, visit, settings):
    twins = [
        {
            "id": journal,
            "title": "An apple a day in winter",
            "authors": ["Author A"],
            "journal": journal,
        }
        for journal in ("Fruit", "Trees")
    ]
    articles = write(tmp_path / "a.jsonl", "")
    with Collection(collect(tmp_path, [*fruit_articles(9), *twins], TWO_CRITERIA)) as collection:
        collection.add(articles)
        collection.label({"id": n % 3, "label": n % 2, "reviewer": "AB"[n % 2]} for n in range(5))
    person, problems = visit(serve(collection.directory).link, **settings), []
    shown = {"Review": "#why h2", "Collection": "#rows li", "Imports": "#imports table"}
    shown |= {"Duplicates": "#pair table", "Progress": ".chart", "Team": ".conflicts"}
    for name, selector in [*shown.items(), ("", "#help-dialog")]:
        person.go(name) if name else person.page.keyboard.press("?")
        person.page.wait_for_selector(selector)
        assert person.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
        found = Axe().run(person.page).response["violations"]
        problems += [(name, one["id"], one["nodes"][0]["html"]) for one in found]
    assert problems == []
