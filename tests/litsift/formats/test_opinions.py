"""Several reviewers' opinions travel in files. The articles are invented."""

import pytest

from litsift import Collection
from tests.support import write

ARTICLES = [{"id": key, "title": title} for key, title in enumerate(("Tea", "Plums", "Rice"), 1)]
LOG = [
    *({"id": key, "label": 1, "reviewer": "A", "note": "Fits"} for key in (1, 2, 3)),
    *({"id": key, "label": int(key == 1), "reviewer": "B"} for key in (1, 2, 3)),
    {"id": 3, "label": 0, "reviewer": "consensus", "note": "Mice"},
]


def standings(collection):
    return {
        one["id"]: (
            one.get("label"),
            {said["reviewer"]: (said["label"], said["note"]) for said in one["opinions"]},
        )
        for one in collection.predictions()
    }


@pytest.mark.parametrize("task", ["review", "biosift"])
@pytest.mark.parametrize("suffix", ["jsonl", "csv", "xlsx", "ris", "bib", "xml"])
def test_an_export_brings_every_opinion_to_a_new_collection(tmp_path, task, suffix):
    path = tmp_path / f"export.{suffix}"
    with Collection(tmp_path / "first", task) as first, Collection(tmp_path / "new", task) as new:
        first.add(ARTICLES)
        first.label(LOG)
        first.export(path)
        assert first.label(path).recorded == 0
        new.add(path)
        assert new.label(path).disputed == ["2"]
        assert standings(new) == standings(first)
        assert new.label(path).recorded == 0


def test_rayyans_file_again_reverts_no_opinion_from_the_page(tmp_path):
    notes = 'RAYYAN-INCLUSION: {"A"=>"Excluded", "B"=>"Included"}'
    path = write(tmp_path / "rayyan.ris", f"TY  - JOUR\nTI  - Tea\nN1  - {notes}\nER  - \n")
    with Collection(tmp_path / "collection", "review") as collection:
        collection.add(path)
        (key,) = collection.label(path).disputed
        saved = {"key": "a-save", "labelled_from": "review"}
        collection.label({"id": key, "label": 1, "reviewer": "A"} | saved)
        assert collection.label(path).recorded == 0
        assert standings(collection) == {key: (1, {"A": (1, ""), "B": (1, "")})}
