"""Streams from the gateway at ADDRESS PORT until its input ends, and prints what each one said.

The first line has the first word of each model. The long streams outlast a pod's notice.
"""

import json
import ssl
import sys
import time
from contextlib import suppress
from functools import partial
from http.client import HTTPSConnection
from itertools import product

from tests.up.traffic import KEY, Reply, without_a_break

MODELS = ("chat", "alone")


def word(model, length):
    connection = HTTPSConnection(
        *sys.argv[1:], timeout=60, context=ssl._create_unverified_context()
    )
    body = json.dumps({"model": model, "stream": True, "words": length})
    connection.request("POST", "/v1/chat/completions", body, {"Authorization": f"Bearer {KEY}"})
    reply = connection.getresponse()
    return Reply(reply.status, reply.read().decode()).word


def first_word(model):
    """A pod is ready a moment before its Service leads to it."""
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        with suppress(ConnectionRefusedError):
            if (said := word(model, 1)).isalpha():
                return said
        time.sleep(0.2)
    return word(model, 1)


if __name__ == "__main__":
    print(*map(first_word, MODELS), flush=True)
    kinds = product(MODELS, (2, 20, 170, 180, 190))
    with without_a_break(*(partial(word, *kind) for kind in kinds)) as words:
        sys.stdin.read()
    print(json.dumps(words))
