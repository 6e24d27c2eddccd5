"""A stand-in for NCBI on loopback, with its documented limits and reported faults."""

import json
import re
import threading
import time
from dataclasses import dataclass
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.litsift.formats.samples import pubmed_article, pubmed_xml

KEY = "invented0key0123"
TERM = re.compile(r'\((.*)\) AND \("(.*?)"\[crdt\] : "(.*?)"\[crdt\]\)(?: AND (\d+):(\d+)\[uid\])?')


@dataclass
class Paper:
    arrived: date
    title: str = "An invented apple"
    revised: date | None = None
    mesh: str = ""
    annotated: bool = False


class Loopback:
    """`faults` maps a tool to the replies that it gives first: a status and a body, or "drop"."""

    def __init__(self):
        self.papers, self.faults, self.requests = {}, {}, []
        self.withheld, self.too_fast, self.splits_by_number = set(), 0, True
        self.is_limited = True
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.ncbi = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def asked(self, tool):
        return [form for _, name, form in self.requests if name == tool]

    def answer(self, tool, form):
        now, service = time.monotonic(), tool == "biocjson"
        recent = [
            one for one in self.requests if now - one[0] < 1 and (one[1] == "biocjson") == service
        ]
        self.requests.append((now, tool, form))
        if form.get("api_key", KEY) != KEY:
            return 400, json.dumps({"error": "API key invalid", "api-key": form["api_key"]})
        if self.is_limited and len(recent) >= (10 if "api_key" in form else 3):
            self.too_fast += 1
            return 429, json.dumps({"error": "API rate limit exceeded"})
        if self.faults.get(tool):
            return self.faults[tool].pop(0)
        return 200, getattr(self, f"_{tool}")(form)

    def _esearch(self, form):
        word, first, last, low, high = TERM.fullmatch(form["term"]).groups()
        first, last = _day(first), _day(last)
        hits = [
            n
            for n, one in self.papers.items()
            if first <= one.arrived <= last and word in one.title
        ]
        if form.get("datetype") == "mdat":
            first, last = _day(form["mindate"]), _day(form["maxdate"])
            hits = [
                n
                for n in hits
                if first <= (self.papers[n].revised or self.papers[n].arrived) <= last
            ]
        if low:
            hits = [n for n in hits if self.splits_by_number and int(low) <= n <= int(high)]
        listed = sorted(hits, reverse=True)[: min(int(form.get("retmax", 20)), 9999)]
        ids = "".join(f"<Id>{n}</Id>" for n in listed)
        return f"<eSearchResult><Count>{len(hits)}</Count><IdList>{ids}</IdList></eSearchResult>"

    def _efetch(self, form):
        asked = [int(pmid) for pmid in form["id"].split(",")]
        assert len(asked) <= 200
        return pubmed_xml(
            *(self._xml(n) for n in asked if n in self.papers and n not in self.withheld)
        )

    def _xml(self, pmid):
        paper = self.papers[pmid]
        mesh = f"<MeshHeadingList><DescriptorName>{paper.mesh}</DescriptorName></MeshHeadingList>"
        abstract = "<Abstract><AbstractText>A pear.</AbstractText></Abstract>"
        return pubmed_article(pmid, paper.title, abstract, mesh)

    def _biocjson(self, form):
        asked = [int(pmid) for pmid in form["pmids"].split(",")]
        assert len(asked) <= 100
        if not all(self.papers[n].annotated for n in asked):
            raise LookupError
        mention = {"text": "apple", "infons": {"type": "Species", "identifier": "3750"}}
        title = {"infons": {"type": "title"}, "text": "x", "annotations": [mention]}
        return json.dumps({"PubTator3": [{"_id": f"{n}|None", "passages": [title]} for n in asked]})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._reply(urlsplit(self.path).query)

    def do_POST(self):
        assert "?" not in self.path
        self._reply(self.rfile.read(int(self.headers["Content-Length"])).decode())

    def _reply(self, query):
        tool = urlsplit(self.path).path.rpartition("/")[2].removesuffix(".fcgi")
        try:
            reply = self.server.ncbi.answer(tool, dict(parse_qsl(query)))
        except LookupError:
            reply = 400, json.dumps({"detail": "Could not retrieve publications"})
        if reply != "drop":
            self.send_response(reply[0])
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(reply[1].encode())

    def log_message(self, *_):
        pass


def _day(text):
    return date.fromisoformat(text.replace("/", "-"))
