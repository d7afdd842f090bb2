"""Streams from the gateway at ADDRESS PORT until its input ends, and prints what each one said.

The first line is the word of a first request. The long streams outlast a pod's notice.
"""

import json
import ssl
import sys
from functools import partial
from http.client import HTTPSConnection
from itertools import product

from tests.up.traffic import KEY, Reply, without_a_break


def word(model, length):
    connection = HTTPSConnection(
        *sys.argv[1:], timeout=60, context=ssl._create_unverified_context()
    )
    body = json.dumps({"model": model, "stream": True, "words": length})
    connection.request("POST", "/v1/chat/completions", body, {"Authorization": f"Bearer {KEY}"})
    reply = connection.getresponse()
    return Reply(reply.status, reply.read().decode()).word


if __name__ == "__main__":
    print(word("chat", 1), flush=True)
    kinds = product(("chat", "alone"), (2, 20, 170, 180, 190))
    with without_a_break(*(partial(word, *kind) for kind in kinds)) as words:
        sys.stdin.read()
    print(json.dumps(words))
