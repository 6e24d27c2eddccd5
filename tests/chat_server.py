"""A stand-in for a language model's server, on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ChatServer(ThreadingHTTPServer):
    """`reply` is given the article, the questions and the request.

    It returns an (answer, quotation) for each question, or else a status and a body.
    """

    def __init__(self, reply):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.requests = reply, []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that has timed out is gone when its reply is written."""


def completion(content, **message):
    return 200, {"choices": [{"message": {"content": content, **message}}]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request := request | {"key": self.headers["authorization"]})
        system, user = (message["content"] for message in request["messages"])
        questions = re.findall(r"^\d+\. (.*)", system, re.MULTILINE)
        if isinstance(reply := self.server.reply(json.loads(user), questions, request), list):
            answers = ({"answer": answer, "quotation": words} for answer, words in reply)
            reply = completion(json.dumps(dict(enumerate(answers, 1))))
        self.send_response(reply[0] if self.path == "/v1/chat/completions" else 404)
        self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(json.dumps(reply[1]).encode())

    def log_message(self, *_):
        pass
