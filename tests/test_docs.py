"""The manual's examples and tutorials work. `make docs` checks the links within it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lfs import Voter, load_task
from tests.support import ROOT, exported, shell_blocks, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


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


def test_the_curators_tutorial_works_as_written(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script = "".join(shell_blocks("tutorials/curator.md"))
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=os.environ | path, check=True)
    predictions = exported(tmp_path / "litsift-collection")
    assert all(predictions[f"invented-{n}"]["relevant"] for n in ("03", "08", "13", "41"))
    assert (tmp_path / "report.html").exists()


def test_the_command_reference_is_current_and_explains_every_option(tmp_path):
    made = tmp_path / "commands.md"
    subprocess.run(["make", "commands", f"COMMANDS={made}"], cwd=ROOT, check=True)
    assert made.read_text() == (ROOT / "docs/reference/commands.md").read_text()
    assert not re.findall(r"^\* `[^`]*`:?(?: +\[.*)?$|.*\w\.\.\.$", made.read_text(), re.M)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "CHANGELOG.md"], ids=lambda one: one.name
)
def test_links_into_the_manual_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = (page.parent / path if path else page).read_text(errors="replace")
        headings = re.findall(r"^#+ (.*)", target, re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
        assert not anchor or anchor in anchors
