"""A loopback mirror of the Harmony vocabulary's host, with a small file in the real one's place."""

import hashlib
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from builder.model.vocabularies import ORIGIN, VOCABULARIES, Vocabulary
from tests.weights.tiny_model import write

NAME, CONTENT = "o200k_base.tiktoken", b"IQ== 0\nIg== 1\n"


@pytest.fixture
def mirrored_vocabulary(imgkit, tmp_path, monkeypatch):
    """The file that the mirror serves. The project's site file names the mirror."""
    pinned = Vocabulary(NAME, len(CONTENT), hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setitem(VOCABULARIES, "o200k_base", pinned)
    root = write(tmp_path / "mirror", {f"encodings/{NAME}": CONTENT})
    handler = partial(SimpleHTTPRequestHandler, directory=root)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        mirrors = {ORIGIN: f"http://127.0.0.1:{server.server_port}"}
        imgkit.write("imgkit.yaml", json.dumps({"version": 1, "mirrors": mirrors}))
        imgkit.env["no_proxy"] = "127.0.0.1"
        yield root / "encodings" / NAME
        server.shutdown()
