"""The manual's examples work, and its links lead somewhere."""

import re
import shutil
import subprocess
import sys

import pytest

from lfs import Voter, load_task
from tests.support import ROOT, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [
        pytest.param(block, id=page.name)
        for page in PAGES
        for block in pattern.findall(page.read_text())
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_a_python_example_runs(code, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script = write(tmp_path / "example.py", code)
    assert subprocess.run([sys.executable, script], cwd=tmp_path, check=False).returncode == 0


@pytest.mark.parametrize("text", blocks("toml"))
def test_a_task_example_loads(text, tmp_path):
    assert Voter(load_task(write(tmp_path / "example.toml", text))).names


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = (page.parent / path if path else page).read_text(errors="replace")
        headings = re.findall(r"^#+ (.*)", target, re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
        assert not anchor or anchor in anchors
