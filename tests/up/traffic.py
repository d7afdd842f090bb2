"""Clients of a stack: one request, and streams without a break."""

import json
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import NamedTuple

KEY = "a-clients-key"


class Reply(NamedTuple):
    status: int | None
    text: str
    container: str | None = None
    retry_after: str | None = None

    @property
    def word(self):
        """The one word of a whole stream. Otherwise, what went wrong."""
        events = [line[6:] for line in self.text.splitlines() if line.startswith("data: ")]
        if self.status != 200 or events[-1:] != ["[DONE]"]:
            return f"{self.status}: {self.text[-200:]}"
        (word,) = {json.loads(each)["choices"][0]["delta"]["content"] for each in events[:-1]}
        return word.strip()


def ask(port, model="chat", *, words=2, key=KEY):
    body = json.dumps({"model": model, "stream": True, "words": words})
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    try:
        with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            connection.request("POST", "/v1/chat/completions", body, headers)
            reply = connection.getresponse()
            named = map(reply.getheader, ("X-Container", "Retry-After"))
            return Reply(reply.status, reply.read().decode(), *named)
    except Exception as error:
        return Reply(None, repr(error))


@contextmanager
def without_a_break(*clients):
    """Calls each client again and again. Gives a list that fills with what they return."""
    results, is_over = [], threading.Event()

    def repeat(client):
        while not is_over.is_set():
            try:
                results.append(client())
            except Exception as error:
                results.append(repr(error))
                is_over.wait(0.1)

    threads = [threading.Thread(target=repeat, args=(client,)) for client in clients]
    for thread in threads:
        thread.start()
    try:
        yield results
    finally:
        is_over.set()
        for thread in threads:
            thread.join()
