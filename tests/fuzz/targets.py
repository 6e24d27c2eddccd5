"""Each of our parsers as a function of bytes. Anything that escapes one is a fault."""

import json
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from lfs import Article, InvalidRecordError, TaskError, Voter, find_mentions, load_task
from lfs.queries.nodes import QueryError
from lfs.queries.parsing import parse_query
from litsift.api.sources import read_sources
from streams.records.article import Copy, encode_copy
from streams.records.lf_output import OutputReader, Outputs
from streams.runners.kafka.broker import Message
from streams.runners.kafka.codec import parse_arrival, parse_label_message
from streams.state.task_version import TaskVersion
from streams.steps.deduplicate import group
from streams.steps.intake import intake
from streams.steps.vote import vote
from tests.litsift.formats import samples, vendor_samples
from tests.support import FRUIT_TASK, read_labels

EMPTY_STORE = SimpleNamespace(
    **dict.fromkeys(("articles", "origins", "candidates", "versions"), lambda _: {}),
    pairs=lambda _: [],
)

_SCRATCH = tempfile.TemporaryDirectory()
FILE = Path(_SCRATCH.name, "input")
BIOC = {"id": "1", "passages": [{"infons": {"type": "title"}, "offset": 0, "text": "Fatigue"}]}
BIOC["passages"][0]["annotations"] = [{"infons": {"type": "Disease", "identifier": "D1"}}]
BIOC_XML = """<collection><document><id>1</id><passage><infon key="type">title</infon>
<offset>0</offset><text>Fatigue</text><annotation><infon key="type">Disease</infon>
<location offset="0" length="7"/><text>Fatigue</text></annotation></passage>
</document></collection>"""
RECORD = samples.FIRST | {"revision": 2, "sections": [{"name": "a", "text": "b"}], "mesh": ["A"]}
RECORD |= {"entities": [{"source": "x"}], "votes": {"mention": 1}, "model": 1, "label": 1}
DECISION = {"id": 1, "votes": {}, "decision": {"time": 1, "label": 1, "labels": {"relevant": 1}}}


@cache
def _long_covid():
    task = load_task("longcovid")
    return Voter(task), TaskVersion.of(task.spec)


def query(data):
    with suppress(QueryError):
        parse_query.__wrapped__(data.decode(errors="replace"))


def grammar(data):
    text = data.decode(errors="replace")
    for mention in find_mentions(text):
        assert text[mention.start : mention.end] == mention.text != ""
    _long_covid()[0].matches(Article("1", text, text))


def task(data):
    # A task may name Python files, which would be run.
    if b"python" not in data:
        FILE.write_bytes(data)
        with suppress(TaskError):
            Voter(load_task(FILE)).vote([Article("1", "An apple", "No pear, é")])


def file(data):
    FILE.write_bytes(data)
    for _, copies, rejections in read_sources([FILE]):
        assert all(map(encode_copy, copies))
        assert all(one.reason.encode() for one in rejections)
    for _ in read_labels([FILE], ["relevant"]):
        pass


def record(data):
    """Take a message as far as each worker would."""
    (voter, task_version), message = _long_covid(), Message(0, 1, b"1", data, None)
    with suppress(InvalidRecordError):
        admitted = intake([parse_arrival(message)], EMPTY_STORE).admitted.values()
        admitted = group(admitted, EMPTY_STORE).admitted
        assert all(encode_copy(Copy(one.article)) and one.version.to_bytes() for one in admitted)
        assert all(vote(admitted, voter, task_version, 1).to_json(task_version))
    with suppress(InvalidRecordError):
        parse_label_message(message, task_version.columns)
    with suppress(InvalidRecordError):
        Outputs.of([OutputReader(task_version).output(data)], task_version)


SEEDS = {
    query: [
        '"long covid"[tiab] OR (fatigue* AND SARS-CoV-2[mh]) NOT review[pt]',
        '"brain fog"[tiab:~2] AND 2020/01/05:2021[dp] AND ("2020"[dp] : "3000"[dp]) hasabstract',
    ],
    grammar: [
        "Long COVID and post-acute sequelae of SARS-CoV-2 infection (PASC) in long-haulers",
        "No persistent symptoms 6 months after COVID\u201019; the post-COVID \ufb01nding, İ ß",
    ],
    task: [
        FRUIT_TASK,
        "fragments.a = 'x|y'\n[criteria.c]\nprevalence = 0.1\n[lfs.q]\nquery = 'a[ti] b'\n"
        "[lfs.r]\nregex = ['\\b{a}\\d{1,3}(?=z)', 'é[a-z]+']\nnegation = true\nunless.words = 'b'\n"
        "weight = 2\nvote = 0.2\n[lfs.t]\nlearn = 'labels'\n[alerts]\nshare = 0.1",
    ],
    file: [
        *samples.TEXT_FORMATS.values(),
        samples.XML,
        *vendor_samples.CITATIONS.values(),
        *(vendor_samples.BIBTEX, vendor_samples.ABSTRACTS, vendor_samples.SUMMARIES),
        BIOC_XML,
        json.dumps([BIOC]),
        json.dumps(RECORD) + "\n" + json.dumps(DECISION),
        "1|t|Fatigue\n1|a|Tired.\n1\t0\t7\tFatigue\tDisease\tD1\n\n",
        "31000001\n31000002\n",
        "id\ttitle\tyear\tincluded\n1\tFatigue\t3/4/21\tyes\n",
    ],
    record: [json.dumps(RECORD), json.dumps(DECISION), '{"id": 7, "deleted": true}'],
}
TARGETS = {target.__name__: target for target in SEEDS}
