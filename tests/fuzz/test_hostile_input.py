"""Hostile sizes, nesting and expressions end quickly, under a cap on processor time and memory."""

import multiprocessing
import resource

import pytest

from tests.fuzz.targets import file, grammar, query, record, task

CPU_SECONDS, MEMORY_BYTES = 10, 1 << 30


def expression(text):
    return f"[lfs.a]\nregex = '{text}'".encode()


HOSTILE = {
    "deep brackets": (query, b"(" * 50_000),
    "open quotes": (query, b'"' * 99_999),
    "open tags": (query, b"a[" * 40_000),
    "wide proximity": (query, b'"a b c d e f g h i j k l"[tiab:~99999]'),
    "nested repeats": (task, expression("((a{1000}){1000}){1000}(?=b)")),
    "nested empty repeats": (task, expression(r"a(((?=b){1000}){1000}){1000}")),
    "backtracking on no text": (task, expression("(?:(?:|){40}){40}(?!)")),
    "deep groups": (task, expression("(" * 5000 + "a" + ")" * 5000)),
    "deep arrays": (task, b"a = " + b"[" * 100_000),
    "endless key": (task, b"a" + b".a" * 50_000 + b" = 1"),
    "endless table name": (task, b'["a"' + b' . "a"' * 50_000 + b"]"),
    "near misses": (grammar, b"post " * 100_000),
    "ligatures": (grammar, "\ufb03".encode() * 100_000 + b" long covid"),
    "deep record": (record, b"[" * 4_000_000),
    "negations": (record, b'{"id": 1, "title": "' + b"no long covid " * 300_000 + b'"}'),
    "open markup": (record, b'{"id": 1, "abstract": "' + b"<" * 4_000_000 + b'"}'),
    "deep JSON": (file, b"[" * 200_000),
    "deep XML": (file, b"<PubmedArticleSet>" + b"<a>" * 500_000),
    "open comments": (file, b"<!--" * 500_000),
    "open entities": (file, b"<!ENTITY" * 500_000),
    "deep braces": (file, b"@a{b, title = " + b"{" * 50_000 + b"}" * 50_000 + b"}"),
    "doubling strings": (file, b"@string{a = {ha}}" + b"\n@string{a = a # a}" * 99),
    "endless titles": (file, b"%0 Book\n" + b"%T a\n" * 50_000),
    "endless groups": (file, b"1: " + b"Group " * 100_000 + b". PMID: 1.\n"),
    "endless columns": (file, b"title" + b"," * 2_000_000 + b"\na\n"),
    "open quote": (file, b"title,abstract\n" + b'"' * 2_000_001),
}


def capped(name):
    target, data = HOSTILE[name]
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    target(data)


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_input_is_read_or_refused(name):
    process = multiprocessing.get_context("forkserver").Process(target=capped, args=(name,))
    process.start()
    process.join()
    assert process.exitcode == 0
