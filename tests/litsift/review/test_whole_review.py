"""A real review on the page, from an empty folder to the flow of its first update.

The records and their relevance are Meijboom et al.'s, from the SYNERGY data set. The searches,
DOIs, PDFs, disagreements and reasons are invented, and the test keeps its own count of them.
"""

import csv
import json
import re
from collections import Counter

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.pdfs import write_pdf
from tests.support import litsift, read_jsonl, write

PHONE = {"width": 360, "height": 700}
REASONS = ["No switch back", "Not a study"]
TRIAL = " Registered as NCT09990001."


@pytest.fixture
def records(data):
    real = [one for one in read_jsonl(data / "llm/meijboom.jsonl.gz") if one.get("abstract")]
    # Only titles that differ from their start, so that the test knows every duplicate.
    starts = Counter(one["title"].lower()[:25] for one in real)
    distinct = [one for one in real if starts[one["title"].lower()[:25]] == 1]
    return [one | {"doi": f"10.5555/invented.{n}"} for n, one in enumerate(distinct[:300])]


def as_ris(path, records):
    entries = (
        f"TY  - JOUR\nTI  - {one['title']}\nAB  - {' '.join(one['abstract'].split())}\n"
        f"DO  - {one['doi']}\nPY  - 2020\nER  - \n"
        for one in records
    )
    return write(path, "\n".join(entries))


def as_csv(path, records, *columns):
    with path.open("w", encoding="utf-8", newline="") as file:
        (writer := csv.DictWriter(file, columns, extrasaction="ignore")).writeheader()
        writer.writerows(records)
    return path


class Reviewer:
    """A person at the page, who knows each record by its DOI."""

    def __init__(self, person, name, server, look):
        self.person, self.page, self.name, self.server, self.look = (
            person,
            person.page,
            name,
            server,
            look,
        )
        person.call_self(name)

    def upload(self, path, source, searched):
        self.person.go("Imports")
        self.page.locator("#imports").get_by_role("button", name="Add articles").click()
        self.page.set_input_files("#upload-dialog [type=file]", path)
        for field, value in {
            "source": source,
            "searched": searched,
            "strategy": "biosimilar*",
        }.items():
            self.page.fill(f"#upload-dialog [name={field}]", value)
        self.page.get_by_role("button", name="Add", exact=True).click()
        self.person.sees("#upload-result b", path.name)
        self.page.keyboard.press("Escape")

    def doi_shown(self):
        self.person.article()
        return self.page.get_by_role("link", name="DOI").get_attribute("href").split("/", 3)[-1]

    def screen(self, answer, by_keys, in_all=None):
        """Decide some by keyboard, and the rest by the page's own requests, which is quicker."""
        self.person.go("Review")
        decided = []
        for _ in range(by_keys):
            decided.append(doi := self.doi_shown())
            self.person.press({1: "r", 0: "i", "maybe": "m"}[answer(doi)])
        self.look(self, "review")
        self.person.go("Imports")
        while len(decided) != in_all:
            card = self.server.post("next", reviewer=self.name)["article"]
            if card is None or (in_all is None and card["withheld"] != "second_opinion"):
                break
            decided.append(doi := card["links"]["DOI"].split("/", 3)[-1])
            self.server.post("labels", id=card["id"], label=answer(doi), reviewer=self.name)
        self.server.post("release", reviewer=self.name)
        return decided

    def assess(self, keys, count):
        self.person.go("Full text")
        for _ in range(count):
            self.person.press(keys[self.doi_shown()])
        self.person.sees("#article", "No full text is waiting")

    def settle(self, key):
        self.person.go("Team")
        self.page.wait_for_selector("#team .conflicts a")
        self.look(self, "team")
        self.page.click("#team .conflicts a")
        self.person.sees("#article", "Conflict")
        self.person.press(key)
        expect(self.page.locator("#conflict-badge")).to_be_hidden()

    def take_step(self, name):
        self.person.go("PRISMA")
        self.page.get_by_role("button", name=name).click()
        self.page.locator("#round-dialog").get_by_role("button", name="Confirm").click()
        expect(self.page.locator("#round-dialog")).to_be_hidden()

    def flow(self):
        self.person.go("Imports")
        self.person.go("PRISMA")
        lines = self.page.wait_for_selector(".flow").inner_text()
        return {text: int(n) for text, n in re.findall(r"(.+) \(n\s=\s(\d+)\)", lines)}

    def download(self, name):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=name).click()
        return download.value.path()


@pytest.fixture
def look(tmp_path):
    """Check a screen at a desk's width and a phone's, and keep its pictures."""

    def at(reviewer, name):
        page, desk = reviewer.page, reviewer.page.viewport_size
        for size in (PHONE, desk):
            page.set_viewport_size(size)
            page.screenshot(path=tmp_path / f"{name}-{size['width']}.png", full_page=name != "full")
            assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], name
        found = Axe().run(page).response["violations"]
        assert [(one["id"], one["nodes"][0]["html"]) for one in found] == [], name

    return at


def test_a_living_review_from_its_question_to_its_flow(records, tmp_path, serve, visit, look):
    first, update = records[:240], records[240:]
    gold = {one["doi"]: one["label"] for one in records}
    relevant = [one for one in first if one["label"]]
    known, near_copy = relevant[0], next(one for one in first if not one["label"])
    server = serve(tmp_path / "review")
    ana = Reviewer(visit(server.link), "Reviewer A", server, look)
    page = ana.page

    page.fill(
        "#start [name=question]", "Patients switching back from a biosimilar to its originator"
    )
    page.fill("#start [name=include]", "- Switched to a biosimilar\nCounts those who switch back")
    page.fill("#start [name=keywords]", "switch*|transition*, biosimilar*")
    page.fill("#start [name=known]", f"{known['title']}\n10.5555/never.found")
    look(ana, "start")
    page.get_by_role("button", name="Start").click()
    ana.person.sees("#guidelines", "Counts those who switch back")

    ana.upload(as_ris(tmp_path / "medline.ris", first[:120]), "MEDLINE", "2026-11-02")
    embase = as_csv(tmp_path / "embase.csv", first[80:200], "title", "abstract", "doi")
    ana.upload(embase, "Embase", "2026-11-03")
    bare = {"title": near_copy["title"].upper()}
    scopus = as_csv(tmp_path / "scopus.csv", [*first[150:], bare], "title", "abstract", "doi")
    ana.upload(scopus, "Scopus", "2026-11-03")
    ana.person.go("Duplicates")
    ana.person.sees("#pair", near_copy["title"][:20])
    page.keyboard.press("m")
    expect(page.locator("#duplicate-badge")).to_be_hidden()

    ana.person.go("Setup")
    ana.person.sees("#known-result", "found 1 of 2 known articles. Not found: 10.5555/never.found")
    page.fill("#lists [name=reasons]", "\n".join(REASONS))
    page.locator("#lists").get_by_role("button", name="Save").click()
    ana.person.sees("#lists-result", "Saved")
    page.fill("#new-rule [name=words]", "mice, in vitro")
    page.select_option("#new-rule select", "irrelevant")
    page.get_by_role("button", name="Add a rule").click()
    ana.person.sees("#rules-result", "would become irrelevant")
    look(ana, "setup")
    assert "rule_mice" not in litsift("lfs", "--dir", server.directory, "--json").stdout
    page.click("#apply-rules")
    ana.person.sees("#rules-result", "The rules are applied")
    assert "rule_mice" in litsift("lfs", "--dir", server.directory, "--json").stdout

    # Two reviewers read 90 abstracts each. One is a maybe, and on one they disagree.
    ana.person.go("Team")
    page.check("#double")
    page.check("#double-full-text")
    ben = Reviewer(visit(server.link), "Reviewer B", server, lambda *_: None)
    unsure = []

    def anas_answer(doi):
        if not gold[doi] and not unsure:
            unsure.append(doi)
        return "maybe" if doi in unsure else gold[doi]

    read = ana.screen(anas_answer, by_keys=6, in_all=90)
    disputed = next(doi for doi in read if not gold[doi] and doi not in unsure)
    seconded = ben.screen(lambda doi: 1 if doi in (*unsure, disputed) else gold[doi], by_keys=3)
    assert sorted(seconded) == sorted(read)
    ana.settle("i")
    ana.take_step("Stop screening")
    ana.person.go("Review")
    ana.person.sees("#article", "Screening has stopped")

    # Of the reports, one cannot be had, two are excluded, and two are of one trial.
    sought = [
        one
        for one in first
        if one is known or one["doi"] in unsure or (one["label"] and one["doi"] in read)
    ]
    trial = [one["doi"] for one in sought if one["label"]][:2]
    lost, excluded, contested, retracted, *_ = (
        one["doi"] for one in sought if one["doi"] not in (*trial, *unsure)
    )
    for n, one in enumerate(one for one in sought if one["doi"] != lost):
        heading = one["title"] if n % 2 else f"An invented heading\nhttps://doi.org/{one['doi']}."
        results = "Results\nA zebrafinch." + TRIAL * (one["doi"] in trial)
        write_pdf(tmp_path / f"pdfs/{n}.pdf", f"{heading}\n{one['abstract']}", results)
    write(tmp_path / "pdfs/broken.pdf", "%PDF-1.7 and no more")
    ana.person.go("Full text")
    page.click("#attach-button")
    page.set_input_files("#attach-dialog [name=folder]", tmp_path / "pdfs")
    page.locator("#attach-dialog").get_by_role("button", name="Attach", exact=True).click()
    ana.person.sees("#attach-result", f"Attached {len(sought) - 1} of {len(sought)} PDFs")
    ana.person.sees("#attach-result", "broken.pdf was not attached: it is damaged")
    page.keyboard.press("Escape")
    ana.person.go("Imports")
    ana.server.post("release", reviewer=ana.name)
    ana.person.go("Full text")
    page.wait_for_selector("#article canvas[data-drawn]")
    page.get_by_role("img", name="Page 1").scroll_into_view_if_needed()
    look(ana, "full")
    keys = {one["doi"]: "r" for one in sought} | {lost: "x", excluded: "1", unsure[0]: "2"}
    ana.assess(keys | {excluded: "2"}, len(sought))
    ben.assess(keys | {contested: "1"}, len(sought))
    ben.person.go("Imports")
    ana.settle("r")
    ana.person.go("Studies")
    ana.person.sees("#study-panels", "Both name the trial NCT09990001")
    look(ana, "studies")
    page.get_by_role("button", name="One study").click()
    ana.person.sees("#study-panels", "Studies with several reports")

    screened, included = len(read) + 1, len(sought) - 3
    expected = {
        "Databases": 331,
        "MEDLINE": 120,
        "Embase": 120,
        "Scopus": 91,
        "Registers": 0,
        "Duplicate records removed": 40 + 50 + 1,
        "Records marked as ineligible by automation tools": len(first) - screened,
        "Records removed for other reasons": 0,
        "Records screened": screened,
        "Records excluded": screened - len(sought),
        "Reports sought for retrieval": len(sought),
        "Reports not retrieved": 1,
        "Reports assessed for eligibility": len(sought) - 1,
        "Reports excluded": 2,
        **dict.fromkeys(REASONS, 1),
        "Studies included in review": included - 1,
        "Reports of included studies": included,
    }
    assert ana.flow() == expected
    look(ana, "flow")
    ana.person.sees("#methods", f"agreed on {len(read) - 1} of {len(read)}")
    ana.person.sees("#methods", "Embase (120 records, searched 2026-11-03)")
    assert f"Records screened (n = {screened})" in ana.download("SVG").read_text()
    assert ana.download("PNG").read_bytes().startswith(b"\x89PNG")
    with ana.download("CSV").open(encoding="utf-8") as file:
        table = {row["data"]: row["n"] for row in csv.DictReader(file)}
    assert table["dbr_excluded"] == "No switch back, 1; Not a study, 1"
    assert (table["duplicates"], table["new_studies"]) == ("91", str(included - 1))
    for text in ("Records screened", "Embase", "Reports not retrieved", "Not a study"):
        ana.person.go("PRISMA")
        page.get_by_role("link", name=f"{text} (").click()
        expect(page.locator("#found")).to_have_text(re.compile(rf"(^| ){expected[text]} article"))
    look(ana, "list")
    page.get_by_role("button", name="Show all").click()
    page.fill("#filters [name=text]", "zebrafinch")
    ana.person.sees("#found", f"{len(sought) - 1} articles")

    # The update brings ten earlier records again, one of them now retracted.
    ana.take_step("Close the round")
    again = [
        one | {"publication type": "Retracted Publication"}
        for one in first
        if one["doi"] == retracted
    ]
    again += [one for one in first if one not in sought][:9]
    monthly = as_csv(
        tmp_path / "update.csv", update + again, "title", "abstract", "doi", "publication type"
    )
    ana.upload(monthly, "MEDLINE", "2026-12-01")
    ana.person.sees("#notices", "1 article decided relevant has been retracted")
    ana.person.go("Team")
    page.uncheck("#double")
    page.uncheck("#double-full-text")
    ana.person.go("PRISMA")
    ana.person.sees("#prisma", f"{len(update)} articles new since")
    ana.person.sees("#prisma", "Expect to read about")
    ana.person.sees("#prisma .error", "Retracted: ")
    assert sorted(ana.screen(gold.get, by_keys=2, in_all=-1)) == sorted(
        one["doi"] for one in update
    )
    new = sum(one["label"] for one in update)
    ana.assess(dict.fromkeys(gold, "r"), new)

    assert new
    assert ana.flow() == {
        "Studies included in previous version of review": included - 1,
        "Reports of studies included in previous version of review": included,
        **dict.fromkeys(("Databases", "MEDLINE"), len(update) + 10),
        "Registers": 0,
        "Duplicate records removed": 10,
        "Records marked as ineligible by automation tools": 0,
        "Records removed for other reasons": 0,
        "Records screened": len(update),
        "Records excluded": len(update) - new,
        "Reports sought for retrieval": new,
        "Reports not retrieved": 0,
        "Reports assessed for eligibility": new,
        "Reports excluded": 0,
        "New studies included in review": new,
        "Reports of new included studies": new,
        "Total studies included in review": included - 1 + new,
        "Reports of total included studies": included + new,
    }
    look(ana, "update")
    page.locator("#prisma .error a").click()
    ana.person.sees("#article", "This article has been retracted")
    server.post("labels", id=ana.person.article(), label=0, stage="full_text", settle=True)
    ana.person.go("PRISMA")
    ana.person.sees(".flow", "no longer included (n\xa0=\xa01)")
    expect(page.locator("#notices")).to_be_empty()
    closed = json.loads(litsift("prisma", "--dir", server.directory, "--round", 1, "--json").stdout)
    assert closed["identified"] == {"MEDLINE": 120, "Embase": 120, "Scopus": 91}
    assert (closed["screened"], closed["included_reports"]) == (screened, included)
