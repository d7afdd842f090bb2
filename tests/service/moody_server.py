"""Stands where vLLM's server does, and answers as the JSON in /code/mood says at that moment.

`chat` and `plain` are what it generates, `post` is a status or "wait", and `metrics` is "grow",
"stand" or missing. It has TLS if /code/tls.pem exists.
"""

import itertools
import json
import ssl
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TOKENS = itertools.count()
CERTIFICATE = Path("/code/tls.pem")


def mood():
    return json.loads(Path("/code/mood").read_text())


class Handler(BaseHTTPRequestHandler):
    def reply(self, status, text):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        if self.path != "/metrics":
            self.reply(200, '{"data": [{"id": "model", "max_model_len": 12288}]}')
        elif metrics := mood().get("metrics"):
            tokens = next(TOKENS) if metrics == "grow" else 7
            self.reply(200, f"up {time.time()}\nvllm:generation_tokens_total{{e=0}} {tokens}\n")
        else:
            self.reply(404, "")

    def do_POST(self):
        body, now = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), mood()
        if now.get("post") == "wait":
            time.sleep(600)
        text = now.get("chat" if "chat" in self.path else "plain", "Hi") * body.get("max_tokens", 1)
        reply = {
            "choices": [{"text": text}],
            "usage": {"completion_tokens": body.get("max_tokens")},
        }
        text = json.dumps(reply)
        self.reply(
            now.get("post", 200), f"data: {text}\ndata: [DONE]" if "stream" in body else text
        )


if __name__ == "__main__":
    for line in ("a line of the log", "Starting to load model m...", "Model loading took 1 GiB"):
        print(line, flush=True)
    port = int(sys.argv[sys.argv.index("--port") + 1])
    server = ThreadingHTTPServer(("0.0.0.0", port), Handler)
    if CERTIFICATE.exists():
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(CERTIFICATE)
        if "--ssl-cert-reqs" in sys.argv:
            context.verify_mode = ssl.CERT_REQUIRED
        server.socket = context.wrap_socket(server.socket, server_side=True)
    server.serve_forever()
