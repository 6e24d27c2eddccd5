"""Other tasks and every streaming reader, on a small input and on a large one."""

import json
import subprocess
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

from benchmarks.common import cost_of, print_table, recombined
from tests.support import LITSIFT, write

SMALL, LARGE, RULES = 1000, 300_000, 500
# As many full texts would take 9 GB.
FULL_TEXTS = 30_000


def filled(template, quote=lambda text: " ".join(text.split())):
    return lambda one: template.format_map({key: quote(text) for key, text in one.items()})


def bioc(one):
    parts = [{"infons": {"type": name}, "text": one[name]} for name in ("title", "abstract")]
    return json.dumps({"id": one["id"], "passages": parts})


def coronacentral(one):
    return json.dumps({"pubmed_id": one["id"], "title": one["title"], "abstract": one["abstract"]})


PUBMED_XML = (
    "<PubmedArticle><MedlineCitation><PMID>{id}</PMID><Article><ArticleTitle>{title}</ArticleTitle>"
    "<Abstract><AbstractText>{abstract}</AbstractText></Abstract></Article></MedlineCitation>"
    "</PubmedArticle>"
)
BIOC_XML = (
    '<document><id>{id}</id><passage><infon key="type">title</infon><text>{title}</text></passage>'
    '<passage><infon key="type">abstract</infon><text>{abstract}</text></passage></document>'
)
# What starts a file, its records, what stands between two, and what ends it.
FORMATS = {
    "JSON Lines": ("", json.dumps, "\n", ""),
    "PubMed XML": ("<PubmedArticleSet>", filled(PUBMED_XML, escape), "\n", "</PubmedArticleSet>"),
    "MEDLINE": ("", filled("PMID- {id}\nTI  - {title}\nAB  - {abstract}\n"), "\n", ""),
    "Web of Science": ("", filled("PT J\nTI {title}\nAB {abstract}\nPM {id}\nER\n"), "\n", ""),
    "EndNote": ("", filled("%0 Journal Article\n%T {title}\n%X {abstract}\n"), "\n", ""),
    "PubTator text": ("", filled("{id}|t|{title}\n{id}|a|{abstract}\n"), "\n", ""),
    "BioC JSON": ("[", bioc, ",\n", "]"),
    "BioC XML": ("<collection>", filled(BIOC_XML, escape), "\n", "</collection>"),
    "CoronaCentral": ("[", coronacentral, ",\n", "]"),
    "a list of PMIDs": ("", filled("{id}"), "\n", "\n"),
}


def written(path, articles, name="JSON Lines"):
    start, record, between, end = FORMATS[name]
    with path.open("w", encoding="utf-8") as file:
        for number, article in enumerate(articles):
            file.write((between if number else start) + record(article))
        file.write(end)
    return path


def abstracts(count):
    return recombined(count, first_id=30_000_000)


def full_texts(count):
    for one in recombined(count, sentences=200):
        yield one | {"abstract": one["abstract"][:1500], "sections": [one["abstract"]]}


def row(name, large_count, small, large):
    return {
        "work": name,
        f"CPU seconds at {SMALL:,}": f"{small.cpu:.1f}",
        "large size": f"{large_count:,}",
        "CPU seconds": f"{large.cpu:.1f}",
        "peak MB": f"{small.megabytes} and {large.megabytes}",
    }


def running(folder, task, articles):
    with tempfile.TemporaryDirectory() as collection:
        file = written(folder / "articles", articles)
        return cost_of(*LITSIFT, "run", file, "--task", task, "--dir", collection)


def converting(folder, name, count):
    file = written(folder / "articles", abstracts(count), name)
    if count == SMALL:
        assert subprocess.check_output([*LITSIFT, "convert", file]).count(b"\n") == count
    return cost_of(*LITSIFT, "convert", file)


def main():
    words = {word for one in recombined(300) for word in one["title"].split() if word.isalpha()}
    rules = (f"[lfs.rule_{n}]\nwords = '{word}'\n" for n, word in enumerate(sorted(words)[:RULES]))
    with tempfile.TemporaryDirectory() as path:
        folder, rows = Path(path), []
        for name, task, articles, most in (
            ("`biosift`", "biosift", abstracts, LARGE),
            (f"{RULES} rules", write(folder / "many.toml", "".join(rules)), abstracts, LARGE),
            ("full texts of 30 KB", "longcovid", full_texts, FULL_TEXTS),
        ):
            costs = [running(folder, task, articles(count)) for count in (SMALL, most)]
            rows.append(row(f"`run`, {name}", most, *costs))
        for name in FORMATS:
            costs = [converting(folder, name, count) for count in (SMALL, LARGE)]
            rows.append(row(f"`convert`, {name}", LARGE, *costs))
    print_table("Small and large", rows)
