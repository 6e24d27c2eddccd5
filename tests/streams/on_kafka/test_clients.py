"""What other programs can send to a served prefix, and what they get back."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from kafka import KafkaProducer

from litsift import prefix_status, publish
from litsift.schemas import schemas
from tests.support import (
    EXAMPLES,
    FRUIT_TASK,
    KAFKA,
    ROOT,
    eventually,
    exported,
    fruit_articles,
    litsift,
    shell_blocks,
    write,
)


@pytest.fixture
def task(tmp_path):
    return write(tmp_path / "fruit.toml", FRUIT_TASK + "[lfs.script]\noutside = true\nweight = 5")


def test_publish_then_serve_then_read_the_curators_folder(served, tmp_path):
    bad = write(tmp_path / "bad.jsonl", '{"title": "no id"}\n')
    published = litsift("publish", EXAMPLES, bad, "--prefix", served.prefix, status=1)
    assert "Published 40 records" in published.stderr
    served.start("longcovid")
    served.drained()
    status = json.loads(litsift("status", "--prefix", served.prefix, "--json").stdout)
    assert (status["articles"], status["dead_letters"]) == (40, 1)
    assert served.read("dead-letters")[0]["place"] == f"{bad} line 1"
    assert served.read("labels") == []
    eventually(lambda: len(exported(served.directory)) == 40)
    assert '"Long COVID"' in litsift("explain", "invented-01", "--dir", served.directory).stdout


def test_the_consumer_groups_show_no_lag_to_other_tools(served, task):
    served.start(task)
    for first_id in (0, 300):
        served.send(fruit_articles(300, first_id=first_id), keyed=True)
        served.drained()

    def committed(role):
        offsets = served.admin.list_group_offsets(group := f"{served.prefix}.{role}")[group]
        return sum(one.offset for one in offsets.values())

    eventually(lambda: committed("votes") == committed("aggregate") == 600, 30)


def test_the_python_api_publishes_and_serves(served, task):
    assert publish(fruit_articles(30), {"title": "no id"}, prefix=served.prefix)[:2] == (30, 1)
    code = f"import litsift; litsift.serve({str(task)!r}, prefix={served.prefix!r})"
    served.start(task, command=[sys.executable, "-c", code], wait=False)
    eventually(lambda: prefix_status(served.prefix)["articles"] == 30)


def test_outside_votes_on_any_partition_and_tombstones(served, task):
    served.start(task)
    served.send([{"id": name, "title": "stone"} for name in "abcd"])
    served.drained()
    outside = [{"id": name, "votes": {"script": 1}} for name in "abc"]
    stale = {"id": "d", "revision": 0, "votes": {"script": 1}}
    wrong = [{"id": "d", "votes": {"scirpt": 1}}, {"id": "d", "votes": {"script": 7}}]
    served.send([*outside, stale, *wrong], "lf-outputs", partition=0)
    served.send([(b"c", None)])
    assert served.drained()["articles"] == 3
    newest = served.predictions()
    assert [newest[name]["votes"]["script"] for name in "abd"] == [1, 1, None]
    assert [newest[name]["relevant"] for name in "abcd"] == [True, True, False, False]
    assert newest["a"]["votes"]["stone"] == 0
    assert newest["c"]["deleted"]
    reasons = " ".join(letter["reason"] for letter in served.read("dead-letters"))
    assert "no LF named scirpt" in reasons
    assert "from 0 to 1" in reasons


def test_any_compression_and_transactions(served, task):
    served.start(task)
    for number, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        served.send(fruit_articles(50, first_id=50 * number), compression_type=codec)
    producer = KafkaProducer(bootstrap_servers=KAFKA, transactional_id=served.prefix)
    producer.init_transactions()
    for article in fruit_articles(5, first_id=200):
        producer.begin_transaction()
        producer.send(f"{served.prefix}.articles", json.dumps(article).encode(), partition=1)
        producer.commit_transaction()
    producer.begin_transaction()
    producer.send(f"{served.prefix}.articles", b'{"id": "aborted"}', partition=1).get()
    producer.abort_transaction()
    producer.begin_transaction()
    producer.send(f"{served.prefix}.labels", b'{"id": "0", "label": 1}')
    producer.commit_transaction()
    producer.close()
    assert served.drained()["articles"] == 205
    eventually(lambda: len(exported(served.directory)) == 205)


def test_kcat_and_a_shell_script_follow_the_manual(served, tmp_path):
    """The commands are the manual's own, with this test's prefix."""
    page = (ROOT / "docs" / "how-to" / "other-programs.md").read_text()
    (text,) = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    served.start(write(tmp_path / "mine.toml", text))
    for block in shell_blocks("how-to/other-programs.md"):
        if "kcat" in block:
            script = block.replace("litsift.", f"{served.prefix}.").replace("127.0.0.1:9092", KAFKA)
            shell = ["bash", "-eo", "pipefail", "-c", script]
            printed = subprocess.run(shell, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
            served.drained()
    newest = {one["id"]: one for one in map(json.loads, printed.splitlines())}
    assert len(newest) == 40
    assert (newest["invented-01"]["source"], newest["invented-02"]["deleted"]) == ("human", True)
    (counted,) = (lf for lf in served.status()["lfs"] if lf["name"] == "my_script")
    ayes = [one for one in newest.values() if one["votes"]["my_script"] == 1]
    assert 0 < len(ayes) / 39 == pytest.approx(counted["coverage"])

    served.send([b"{", {"id": "invented-01", "publication_types": ["Retracted Publication"]}])
    eventually(lambda: any(alert["kind"] == "retracted" for alert in served.read("alerts")))
    for topic, schema in schemas().items():
        saved = (ROOT / "docs" / "schemas" / f"{topic}.json").read_text()
        assert saved == json.dumps(schema, indent=2) + "\n"
        validator = jsonschema.Draft202012Validator(schema)
        known = schema["$defs"][schema["$ref"].rpartition("/")[2]]["properties"]
        values = [message.value for message in served.messages(topic)]
        for record in (json.loads(value) for value in values if value not in (None, b"{")):
            validator.validate(record)
            assert topic == "articles" or record.keys() <= known.keys()


def test_an_early_prediction_is_published_again_as_the_model_learns(served, task):
    served.start(task, "votes", "aggregate")
    served.send([{"id": "early", "title": "plum"}])
    served.drained()
    first = served.predictions()["early"]
    # In this stream "plum" turns out to be noise.
    noisy = [
        article | {"abstract": article["abstract"].replace("plum", "") + " plum" * (number % 2)}
        for number, article in enumerate(fruit_articles(2000))
    ]
    served.send(noisy)
    later = eventually(lambda: (one := served.predictions()["early"])["probability"] < 0.3 and one)
    assert first["relevant"]
    assert (later["relevant"], later["revision"]) == (False, 1)
    assert later["sequence"] > first["sequence"]


@pytest.mark.parametrize(
    ("variable", "arguments"),
    [
        ("LITSIFT_KAFKA", ["serve", "--task", "longcovid"]),
        ("LITSIFT_KAFKA", ["publish", EXAMPLES]),
        ("LITSIFT_REDIS", ["serve", "--task", "longcovid"]),
        ("LITSIFT_REDIS", ["status"]),
    ],
)
@pytest.mark.parametrize("silent", [False, True])
def test_an_unreachable_service_is_one_line_that_names_it(tmp_path, variable, arguments, silent):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if silent:
            ours.listen()
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        setting = f"redis://:hunter2@{address}" if variable == "LITSIFT_REDIS" else address
        result = litsift(*arguments, status=2, env=os.environ | {variable: setting}, cwd=tmp_path)
    (line,) = result.stderr.splitlines()
    assert address in line
    assert "hunter2" not in line


def test_the_operators_tutorial_works_as_written(served, tmp_path):
    """Where the reader is told to wait, a command is repeated until it shows the result."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script = "".join(shell_blocks("tutorials/operator.md")).replace(" --prefix litsift", "")
    script = re.sub(r"litsift (serve|publish|status|doctor|label)", r"\g<0> --prefix $P", script)
    waits = {"status": "40 articles", "doctor": "", "export": "invented-11"}
    for command, shown in waits.items():
        until = f"until \\g<0> 2>&1 | grep '{shown}'; do sleep 0.5; done"
        script = re.sub(f"litsift {command} .*", until, script)
    own = {"P": served.prefix, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    shell = ["timeout", "180", "bash", "-eo", "pipefail", "-c", script]
    subprocess.run(shell, cwd=tmp_path, env=os.environ | own, check=True)
    assert served.predictions()["invented-11"]["label"] == 0
