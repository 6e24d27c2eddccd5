"""Reading files: PubMed XML beside Biopython and pubmed_parser, memory, and the other formats."""

import gc
import gzip
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pubmed_parser
from Bio import Entrez

from benchmarks.common import DATA, print_table, timed
from litsift.api.sources import read_sources
from litsift.formats.own_table import Columns
from litsift.formats.writers.choices import ExportFormat
from litsift.formats.writers.export import write_records
from streams.records.article import copy_record

FORMATS = DATA / "formats"
ARTICLES = 1200
# Enough for several of the readers' batches.
ARTICLES_FOR_MEMORY = 5000
REPEATS = 5
XML_HEAD = (
    '<?xml version="1.0" encoding="utf-8"?>\n<!DOCTYPE PubmedArticleSet PUBLIC '
    '"-//NLM//DTD PubMedArticle, 1st January 2025//EN" '
    '"https://dtd.nlm.nih.gov/ncbi/pubmed/out/pubmed_250101.dtd">\n<PubmedArticleSet>\n'
)
# Each file's records, and how many of its lines come before them.
OTHERS = {
    "RIS": ("asreview_baseline.ris", 0),
    "MEDLINE": ("pubmed_set.nbib", 0),
    "Web of Science": ("wos_tagged.ris", 2),
    "CSV": ("ovid_psycinfo.csv", 1),
    "PubTator text": ("biored_test.pubtator", 0),
}
# The high-water mark of `resource` starts at that of the parent process.
PEAK = """import re, sys
from litsift.api.sources import read_sources
for _ in read_sources([sys.argv[1]]): pass
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])"""


def litsift_count(path):
    return sum(len(copies) for _, copies, _ in read_sources([path]))


def biopython_count(path):
    with gzip.open(path) as file:
        return len(Entrez.read(file, validate=False)["PubmedArticle"])


def pubmed_parser_count(path):
    return sum(1 for _ in pubmed_parser.parse_medline_xml(str(path)))


def records_of(*names):
    texts = (gzip.decompress((FORMATS / name).read_bytes()).decode() for name in names)
    return re.findall(r"<PubmedArticle>.*?</PubmedArticle>\n?", "".join(texts), re.S)


def write_xml(path, records, count):
    with gzip.open(path, "wt", compresslevel=1, encoding="utf-8") as file:
        file.write(XML_HEAD)
        file.writelines(records[number % len(records)] for number in range(count))
        file.write("</PubmedArticleSet>\n")
    return path


def turn(reader, path):
    # No reader should pay for the garbage of the one before it.
    gc.collect()
    return timed(reader, path)


def rates(readers, path):
    """Return each reader's best articles a second. Taking turns spreads the machine's noise."""
    runs = [[turn(reader, path) for reader in readers] for _ in range(REPEATS)]
    assert len({count for run in runs for _, count in run}) == 1
    return [round(max(count / took for took, count in own)) for own in zip(*runs, strict=True)]


def peak_megabytes(path):
    return round(int(subprocess.check_output([sys.executable, "-c", PEAK, path])) / 1000)


def pubmed_row(name, records, folder):
    path = write_xml(folder / "pubmed.xml.gz", records, ARTICLES)
    ours, *peers = rates((litsift_count, biopython_count, pubmed_parser_count), path)
    small = peak_megabytes(write_xml(path, records, ARTICLES_FOR_MEMORY))
    large = peak_megabytes(write_xml(path, records, 10 * ARTICLES_FOR_MEMORY))
    return {
        "records": name,
        "litsift": ours,
        "Biopython": peers[0],
        "pubmed_parser": peers[1],
        "times the faster": f"{ours / max(peers):.1f}",
        "peak MB": small,
        "at ten times the size": large,
    }


def other_row(name, folder):
    file, heading = OTHERS[name]
    lines = (FORMATS / file).read_text("utf-8-sig").splitlines(keepends=True)
    body = "".join(lines[heading:]) + "\n"
    copies = -(-ARTICLES // litsift_count(FORMATS / file))
    (path := folder / file).write_text("".join(lines[:heading]) + body * copies, "utf-8")
    return {"format": name, "articles a second": rates([litsift_count], path)[0]}


def exported_rows(folder):
    """Time the formats of which there is no real file, on real records as litsift writes them."""
    files = [FORMATS / OTHERS["RIS"][0]]
    records = [copy_record(copy) for _, copies, _ in read_sources(files) for copy in copies]
    records *= ARTICLES // len(records)
    for chosen in (ExportFormat.RIS, ExportFormat.BIBTEX, ExportFormat.ENDNOTE_XML):
        arguments = records, folder / "export", chosen, Columns(["topic"], {}, [], [])
        took = min(timed(write_records, *arguments)[0] for _ in range(REPEATS))
        read = rates([litsift_count], folder / "export")[0]
        yield {"format": chosen, "written": round(len(records) / took), "read": read}


def main():
    recent = records_of("pubmed26_baseline.xml.gz", "pubmed26_update.xml.gz")
    # Without reference lists, which litsift skips, the peers have their best chance.
    bare = [re.sub(r"<ReferenceList>.*</ReferenceList>", "", one, flags=re.S) for one in recent]
    with tempfile.TemporaryDirectory() as name:
        folder, inputs = Path(name), {"2026 files": recent, "without references": bare}
        rows = [pubmed_row(title, records, folder) for title, records in inputs.items()]
        print_table("PubMed XML, articles a second", rows)
        print_table("Other formats", [other_row(name, folder) for name in OTHERS])
        print_table("Exports, articles a second", list(exported_rows(folder)))
