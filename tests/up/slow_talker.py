"""Stands where vLLM's server does. It answers with its variable SAYS, a word every 50 ms.

It ends at once if that is "crash". It takes a moment to load, and dies at once on SIGTERM.
"""

import itertools
import json
import os
import signal
import socket
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SAYS, KEY = os.environ["SAYS"], os.environ["VLLM_API_KEY"]


def values(flag):
    rest = sys.argv[sys.argv.index(flag) + 1 :]
    return list(itertools.takewhile(lambda word: not word.startswith("--"), rest))


class Handler(BaseHTTPRequestHandler):
    def reply(self, status, content, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("X-Container", socket.gethostname())
        self.end_headers()
        self.wfile.write(content.encode())

    def do_GET(self):
        self.reply(200, json.dumps({"data": [{"id": n} for n in values("--served-model-name")]}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != f"Bearer {KEY}":
            self.reply(401, "{}")
        elif body["model"] not in values("--served-model-name") or "completions" not in self.path:
            self.reply(404, "{}")
        elif body.get("stream"):
            self.stream(body.get("words", 3))
        else:
            choice = {"text": SAYS, "message": {"content": SAYS}, "finish_reason": "stop"}
            self.reply(200, json.dumps({"choices": [choice], "usage": {"completion_tokens": 1}}))

    def stream(self, words):
        self.reply(200, "", "text/event-stream")
        event = json.dumps({"choices": [{"delta": {"content": f"{SAYS} "}}]})
        for _ in range(words):
            self.wfile.write(f"data: {event}\n\n".encode())
            time.sleep(0.05)
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    if SAYS == "crash":
        sys.exit("it cannot start")
    print(f"it says {SAYS}", flush=True)
    time.sleep(0.5)
    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer(("0.0.0.0", int(values("--port")[0])), Handler).serve_forever()
