import os
import shutil
from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.litsift.review.reviewing import Person, Server

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda *arguments: servers.enter_context(closing(Server(*arguments)))


# Playwright keeps an event loop running, which must not outlive the tests that use it.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which(os.environ.get("LITSIFT_BROWSER", "chromium"))
    assert program, "run `make programs`, or set LITSIFT_BROWSER to Chromium's or Chrome's path"
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    people = []

    def new_person(url, **settings):
        people.append(Person(browser.new_context(**settings), url))
        return people[-1]

    yield new_person
    for person in people:
        person.page.context.close()
    assert not any(person.errors for person in people)
