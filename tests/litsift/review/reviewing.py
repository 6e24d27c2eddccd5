"""`litsift review` as users start it, and a reviewer at its page."""

import re
import subprocess

import httpx
from playwright.sync_api import expect

from litsift import Collection
from tests.support import FRUIT_TASK, LITSIFT, ROOT, eventually, write

NO_AUDITS = "\n[alerts]\naudit = 0\n"
TWO_CRITERIA = """
name = "fruit"
guidelines = '''
Relevant:
- Has an <b>apple</b>.
- Has a pear.'''
[criteria.has_apple]
[criteria.has_pear]
[lfs.apple]
criterion = "has_apple"
words = ["apple*"]
[lfs.pear]
criterion = "has_pear"
regex = ['ear', '\\d%']
"""


def collect(folder, articles, task=FRUIT_TASK + NO_AUDITS):
    with Collection(folder / "collection", write(folder / "task.toml", task)) as collection:
        collection.add(articles)
    return collection.directory


class Server:
    def __init__(self, directory, *options):
        self.directory, self._options, self.port = directory, options, 0
        self._log = directory.parent / "review.log"
        self.start()

    def start(self):
        """A second start takes the port of the first."""
        arguments = ["review", "--dir", self.directory, "--port", self.port, *self._options]
        with self._log.open("w") as log:
            self.process = subprocess.Popen([*LITSIFT, *map(str, arguments)], stderr=log, cwd=ROOT)
        eventually(lambda: "\n" in self._log.read_text() or self.process.poll() is not None)
        found = re.search(r"(http://127\.0\.0\.1:(\d+)/)(?:#token=(.+))?", self._log.read_text())
        assert found, self._log.read_text()
        self.link, self.url, self.port, self.token = found[0], found[1], int(found[2]), found[3]
        self.http = self.client(self.token or self._options[-1])

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.Client(base_url=f"{self.url}api/", timeout=60, headers=headers)

    def kill(self):
        self.http.close()
        self.process.kill()
        self.process.wait()

    def close(self):
        self.http.close()
        self.process.terminate()
        assert self.process.wait(30) == 0
        assert self._log.read_text() == f"Review at {self.link}\n", self._log.read_text()

    def get(self, path, status=200, **query):
        return _checked(self.http.get(path, params=query), status)

    def post(self, path, body=None, status=200, **fields):
        return _checked(self.http.post(path, json=fields if body is None else body), status)

    def double_screening(self, wanted):
        _checked(self.http.put("settings", json={"double_screening": wanted}), 200)

    def next_id(self, reviewer="", **fields):
        return (self.post("next", reviewer=reviewer, **fields)["article"] or {}).get("id")

    def ids(self, **query):
        return [one["id"] for one in self.get("articles", limit=200, **query)["articles"]]

    def settled(self, articles=None):
        """Wait until all is learned and indexed, and return the overview."""

        def overview():
            seen = self.post("visit")
            behind = seen["learning"] or seen["unindexed"] or seen["unlogged"]
            return not behind and articles in (None, seen["articles"]) and seen

        return eventually(overview, 60)

    def records(self):
        with Collection(self.directory) as collection:
            return {record["id"]: record for record in collection.predictions()}

    def labels(self):
        return {key: one["label"] for key, one in self.records().items() if "label" in one}


def _checked(response, status):
    assert response.status_code in ((200, 204) if status == 200 else (status,)), response.text
    return response.json() if response.content else None


class Person:
    """A browser of one's own."""

    def __init__(self, context, url):
        self.page, self.errors = context.new_page(), []
        self.page.on("pageerror", self.errors.append)
        self.page.goto(url)

    def sees(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def article(self):
        return self.page.wait_for_selector(
            "#review[aria-busy=false] #article:not([data-id=''])"
        ).get_attribute("data-id")

    def press(self, *keys):
        """Press keys on the article shown, and return its id once the page is at rest again."""
        shown = self.article()
        for key in keys:
            self.page.keyboard.press(key)
        self.page.wait_for_selector("#review[aria-busy=false]", state="attached")
        return shown

    def write_note(self, text):
        self.press("n")
        self.page.keyboard.insert_text(text)
        self.page.keyboard.press("Enter")

    def tab_to(self, name):
        """Reach a control with the Tab key alone."""
        for _ in range(60):
            self.page.keyboard.press("Tab")
            if self.page.evaluate("document.activeElement.textContent").strip().startswith(name):
                return self.page.keyboard.press("Enter")
        raise AssertionError(f"Tab never reaches {name}")

    def call_self(self, name, whose=None):
        self.page.click("#name-button")
        self.page.fill("#name-dialog [name=reviewer]", name)
        if whose:
            self.page.check(f"#whose [value={whose}]")
        self.page.keyboard.press("Enter")
        self.sees("#name-button", name)

    def go(self, name):
        self.page.get_by_role("navigation").get_by_role("link", name=name).click()
