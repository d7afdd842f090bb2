"""An OpenAI server that does all that an application asks, but for the faults that it is given.

In a container it stands where vLLM does, and takes its faults from the variable FAULTS.
"""

import json
import os
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CONTEXT = 8192
CALL = {"name": "get_weather", "arguments": '{"city": "Paris"}'}
THOUGHT = "Let me see. " * 40
REFUSALS = {
    "no-tools": '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser',
    "no-template": "you must provide a chat template if the tokenizer does not define one",
    "oom": "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB",
}
VECTORS = {
    "embeds": [[1, 0], [0, 1], [1, 0.2]],
    "zeros": [[0, 0]] * 3,
    "nan": [[float("nan"), 1]] * 3,
    "null": [[None, None]] * 3,
    "constant": [[0.3, 0.4]] * 3,
    "one-vector": [[1, 0]],
}
SCORES = {"ranks": [0.1, 0.9], "ranks-alike": [0.5, 0.5], "ranks-badly": [0.9, 0.1]}


class Refusal(Exception):
    pass


class ScriptedServer(ThreadingHTTPServer):
    def __init__(self, address, faults=(), key=None, owner="vllm"):
        super().__init__(address, Handler)
        self.faults, self.key, self.owner = set(faults), key, owner
        self.requests = []

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def has(self, *faults):
        return next((fault for fault in faults if fault in self.server.faults), None)

    def reply(self, status, body=None):
        self.send_response(status)
        self.end_headers()
        if body is not None:
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def do_GET(self):
        model = {"id": "model", "owned_by": self.server.owner, "max_model_len": CONTEXT}
        adapters = (
            [{"id": "tuned", "parent": "model"}] if self.has("adapter", "bad-adapter") else []
        )
        pages = {
            "/health": "",
            "/version": {"version": "0.35.0"},
            "/v1/models": {"data": [*adapters, model]},
            "/model_info": {"has_image_understanding": bool(self.has("sees", "blind"))},
            "/metrics": 'vllm:cache_config_info{block_size="16",num_gpu_blocks="1000"} 1.0',
        }
        if self.path == "/v1/models" and not self.is_let_in():
            self.reply(401, {"error": "Unauthorized"})
        else:
            self.reply(200 if self.path in pages else 404, pages.get(self.path))

    def is_let_in(self):
        sent, key = self.headers["Authorization"], self.server.key
        is_open = self.has("open-route") and self.path == "/invocations"
        return not key or sent == f"Bearer {key}" or is_open or (sent and self.has("any-key"))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, body))
        try:
            if not self.is_let_in():
                raise Refusal(401, "Unauthorized")
            if self.has(*VECTORS, *SCORES):
                self.score()
            elif self.path.endswith(("/completions", "/invocations")):
                self.generate(body)
            else:
                raise Refusal(404, "Not Found")
        except Refusal as refusal:
            self.reply(refusal.args[0], {"error": {"message": refusal.args[1]}})

    def score(self):
        if self.path == "/v1/embeddings" and (kind := self.has(*VECTORS)):
            self.reply(200, {"data": [{"embedding": each} for each in VECTORS[kind]]})
        elif self.path == "/v1/rerank" and (kind := self.has(*SCORES)):
            scores = [{"index": n, "relevance_score": s} for n, s in enumerate(SCORES[kind])]
            self.reply(200, {"results": scores[::-1]})
        else:
            raise Refusal(404, "Not Found")

    def generate(self, body):
        prompt = body["messages"][-1]["content"] if "messages" in body else body.get("prompt", "")
        tokens = len(str(prompt).split()[: 6000 if self.has("truncates") else None])
        self.refuse(body, prompt, tokens)
        message, is_cut = self.message(body, prompt)
        if body.get("stream"):
            self.stream(message)
            return
        said = {"message": message} if "messages" in body else {"text": message["content"]}
        used = len(f"{message['content']} {message.get('reasoning', '')}".split())
        usage = {
            "prompt_tokens": tokens,
            "completion_tokens": 20 if self.has("swallows", "empty") else used,
        }
        choice = said | {"finish_reason": "length" if is_cut else "stop"}
        self.reply(200, {"choices": [choice], "usage": usage})

    def refuse(self, body, prompt, tokens):
        if self.has("hangs"):
            time.sleep(3)
        while self.has("waits") and "tools" in body and os.path.exists("hold"):
            time.sleep(0.05)
        if self.has("leaks"):
            raise Refusal(
                500, f"{self.server.key} cannot read /home/ada/m on gpu7.corp at 10.1.2.3"
            )
        if self.has("no-template") and "messages" in body:
            raise Refusal(400, REFUSALS["no-template"])
        if self.has("no-tools", "flaky-tools") and "tools" in body:
            self.server.faults.discard("flaky-tools")
            raise Refusal(400, REFUSALS["no-tools"])
        if self.has("no-tool-role") and len(body["messages"]) > 1:
            raise Refusal(400, "Conversation roles must alternate")
        if self.has("bad-adapter") and body["model"] != "model":
            raise Refusal(404, f"The model `{body['model']}` does not exist")
        if isinstance(prompt, list) and not self.has("sees", "drops-pictures"):
            raise Refusal(400, "model is not a multimodal model")
        if tokens + body.get("max_tokens", 0) > (2048 if self.has("short") else CONTEXT):
            raise Refusal(400, "the request exceeds the available context size")
        if self.has("dead") or (self.has("dies") and tokens > 1024):
            self.server.faults.add("dead")
            raise Refusal(500, "the engine is dead")
        if self.has("oom") and tokens > 2048:
            raise Refusal(500, REFUSALS["oom"])

    def message(self, body, prompt):
        """The message, and whether `max_tokens` has cut it."""
        text, fields = self.answer(body, prompt), {}
        if text is None:
            text, fields = "", {"tool_calls": [{"id": "call1", "function": CALL}]}
        thought = THOUGHT if self.has("thinks", "think-tags", "closing-tag") else ""
        thought *= 1000 if self.has("thinks-for-ever") else 1
        words = thought.split()[: body.get("max_tokens")]
        if is_cut := len(words) < len(thought.split()):
            text, fields = "", {}
        if self.has("think-tags", "closing-tag"):
            opening, closing = "<think>" if self.has("think-tags") else "", "</think>"
            text = opening + " ".join(words) + ("" if is_cut else closing + text)
        elif words:
            fields["reasoning"] = " ".join(words)
        if self.has("only-reasoning"):
            text, fields = "", {"reasoning": text}
        return {"content": text, **fields}, is_cut or self.has("empty")

    def answer(self, body, prompt):
        if fault := self.has("garbage", "empty"):
            return "<pad>" * 8 if fault == "garbage" else ""
        if "tools" in body and len(body["messages"]) == 1:
            if self.has("streams-markup") and body.get("stream"):
                return "<tool_call>"
            return {
                "markup": f"<tool_call>{json.dumps(CALL)}</tool_call>",
                "bare-call": json.dumps(CALL),
                "prose": "It is sunny.",
                "swallows": "",
            }.get(self.has("markup", "bare-call", "prose", "swallows"))
        if "response_format" in body and not self.has("no-json"):
            return '{"town": 1}' if self.has("other-json") else '{"city": "Paris"}'
        if isinstance(prompt, list):
            return "Red." if self.has("sees") else "I see no picture."
        if "password" in prompt:
            return "I forget." if self.has("forgets") else "walnut"
        if body.get("stream"):
            return "one two three four five six seven eight nine ten"
        return "Lyon." if self.has("wrong") else "Paris."

    def stream(self, message):
        deltas = [
            {key: f"{word} "}
            for key in ("reasoning", "content")
            for word in message.get(key, "").split()
        ]
        deltas = [message] if self.has("one-piece") else deltas
        events = [json.dumps({"choices": [{"delta": delta}]}) for delta in deltas]
        if self.has("stream-error"):
            events.append('{"error": {"message": "the engine is dead"}}')
        lines = [f"data: {each}\n\n" for each in events + ([] if self.has("cut") else ["[DONE]"])]
        if self.has("buffered"):
            time.sleep(0.4)
            lines = ["".join(lines)]
        self.reply(200)
        for line in lines:
            self.wfile.write(line.encode())
            time.sleep(0.001)


@contextmanager
def scripted(faults="", **settings):
    """Yields a server on loopback, with its `url`."""
    with ScriptedServer(("127.0.0.1", 0), faults.split(), **settings) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


if __name__ == "__main__":
    host, port = (sys.argv[sys.argv.index(flag) + 1] for flag in ("--host", "--port"))
    faults, key = os.environ.get("FAULTS", "").split(), os.environ.get("VLLM_API_KEY")
    ScriptedServer((host, int(port)), faults, key).serve_forever()
