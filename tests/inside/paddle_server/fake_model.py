"""The real HTTP layer on loopback, in front of a model whose tokens are bytes."""

import itertools
import json
import threading
import time
from contextlib import contextmanager

import openai

from builder.inside.paddle_server.app import Settings
from builder.inside.paddle_server.backend import Sampling
from builder.inside.paddle_server.engine import Engine
from builder.inside.paddle_server.listener import WebServer, bind
from builder.inside.paddle_server.text import Vocabulary

BEGIN, END = 256, 257
TEMPLATE = (
    "{% if messages[0].role == 'assistant' %}{{ raise_exception('users speak first') }}{% endif %}"
    "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}"
    "{% if add_generation_prompt %}[assistant]{% endif %}"
)


class ByteTokenizer:
    def encode(self, text, *, add_special_tokens):
        return [BEGIN] * (add_special_tokens and bool(text)) + list(text.encode())

    def decode(self, tokens):
        return bytes(token for token in tokens if token < BEGIN).decode(errors="replace")


class ScriptedModel:
    """Says `answer` and the end token, again and again, while `running` is set."""

    def __init__(self):
        self.answer = "Paris, 巴黎."
        self.fail_after = None
        self.calls = []
        self.running = threading.Event()
        self.running.set()

    def generate(self, prompt, sampling):
        self.calls.append((list(prompt), sampling))
        yield None
        for count, token in enumerate(itertools.cycle([*self.answer.encode(), END])):
            while count and not self.running.wait(0.005):
                yield None
            if count == self.fail_after:
                raise MemoryError("no room for the cache")
            yield token


def make_vocabulary(folder, template=TEMPLATE):
    (folder / "config.json").write_text(json.dumps({"vocab_size": 258, "eos_token_id": END}))
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": template}))
    return Vocabulary(folder, ByteTokenizer())


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)


class Served:
    def __init__(self, folder, template, api_key):
        self.model = ScriptedModel()
        self.engine = Engine(self.model, make_vocabulary(folder, template), max_queue=2)
        self.listener = bind("127.0.0.1", 0)
        self.port = self.listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.web = WebServer(self.engine, Settings("org/tiny", 100, Sampling(top_k=20), api_key))
        self.client = openai.OpenAI(
            base_url=f"{self.url}/v1",
            api_key=api_key or "unused",
            max_retries=0,
            timeout=30,
            http_client=openai.DefaultHttpxClient(trust_env=False),
        )

    def chat(self, **fields):
        defaults = {"model": "org/tiny", "messages": [{"role": "user", "content": "Hi"}]}
        return self.client.chat.completions.create(**{**defaults, **fields})

    def complete(self, **fields):
        return self.client.completions.create(**{"model": "org/tiny", "prompt": "Hi", **fields})


@contextmanager
def serving(folder, template=TEMPLATE, api_key=None):
    served = Served(folder, template, api_key)
    thread = threading.Thread(target=served.web.run, args=([served.listener],))
    thread.start()
    try:
        wait_until(lambda: served.web.started)
        yield served
    finally:
        served.client.close()
        served.web.should_exit = True
        thread.join()
