"""One round of probes: the requests that they share, and what they have learnt so far."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from builder.client import BUSY, Refused, Transport, Unreachable
from builder.client.garbage import garbage_in
from builder.client.replies import BadReply, Reply, ServedModel, parse_models, parse_reply
from builder.common.masking import mask
from builder.common.text import version_numbers
from builder.model.formats import ModelTraits
from builder.probes.answers import Answer, answer_in
from builder.probes.dialect import Fact, dialect_of, parser_names, server_owning
from builder.probes.report import Verdict, anonymous
from builder.probes.subject import Subject, TimedReply, TooSlow, fetch
from builder.servers import SERVERS
from builder.servers.runtime import runtime_facts

CHAT, COMPLETIONS = "/v1/chat/completions", "/v1/completions"
EMBEDDINGS, RERANK = "/v1/embeddings", "/v1/rerank"
_PAUSES_WHILE_BUSY = (0.5, 2)
_LEAST_ROOM, _MOST_ROOM = 256, 4096  # tokens, for an answer that starts with thinking
_PARSER = re.compile(r"\{(tools|reasoning)_parser\}")


class Limits(Struct, frozen=True):
    """How much a round may ask of a server."""

    request_seconds: float = 300
    thinking_seconds: float = 90  # what the room to think is sized for
    longest_prompt: int = 131_072  # tokens
    total_seconds: float = math.inf


class ProbeEnded(Exception):
    """Ends a probe early, with its verdict."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict


class Session:
    def __init__(self, subject: Subject, limits: Limits) -> None:
        self.subject, self.expected, self.limits = subject, subject.expected, limits
        self._deadline = time.monotonic() + limits.total_seconds
        self._pages: dict[str | None, str] = {}
        self._tokens_a_second = 0.0
        self.server = self.expected.server
        self.dialect = dialect_of(self.server)
        self.model = subject.model or ""
        self.adapters = dict(subject.adapters)
        self.context: int | None = None  # as the server states it
        self.route = CHAT  # the one that does the model's work
        self.offers: set[str] = set()
        self.answers: list[Answer] = []

    def read_models(self) -> None:
        """Learn the model, its adapters, its context and the server from the list of models."""
        reply = self.fetch("/v1/models")
        models = parse_models(reply.text.encode())
        if not (models or self.model):
            raise self.refusal("/v1/models", reply)
        self.model = self.model or next((m for m in models if not m.parent), models[0]).id
        listed = next((each for each in models if each.id == self.model), ServedModel(self.model))
        if not self.dialect.owned_by and (owner := server_owning({m.owned_by for m in models})):
            self.server, self.dialect = owner, dialect_of(owner)
        for name in (each.id for each in models if each.parent == self.model):
            asked_as = self.dialect.adapter_name.format(model=self.model, name=name)
            self.adapters.setdefault(name, asked_as)
        self.context = listed.max_model_len
        if not self.context and self.server and self.server in SERVERS:
            query = runtime_facts(SERVERS[self.server]).context
            found = re.search(query.pattern, self._page(query.path))
            self.context = (int(found[1]) or None) if found else None

    def fetch(
        self, path: str, body: Mapping[str, Any] | None = None, transport: Transport | None = None
    ) -> TimedReply:
        for pause in (*_PAUSES_WHILE_BUSY, 0):
            seconds = min(self.limits.request_seconds, self._deadline - time.monotonic())
            reply = fetch(transport or self.subject.transport, path, body, seconds)
            if reply.status not in BUSY:
                break
            time.sleep(pause)
        return reply

    def refusal(self, path: str, reply: TimedReply) -> Refused:
        return Refused(path, reply.status, mask(reply.text, self.subject.private))

    def post(self, path: str, body: Mapping[str, Any]) -> Reply:
        reply = self.fetch(path, {"model": self.model, **body})
        with suppress(BadReply):
            if reply.status == 200:
                return parse_reply(reply.text.encode())
        raise self.refusal(path, reply)

    def request(self, prompt: object, tokens: int) -> dict[str, Any]:
        """The body that asks for a greedy answer of at most `tokens`."""
        asked = {"messages": [{"role": "user", "content": prompt}]}
        most = min(tokens, self.context // 2) if self.context else tokens
        settings = {"model": self.model, "temperature": 0, "max_tokens": most}
        return settings | (asked if self.route == CHAT else {"prompt": prompt})

    def ask_briefly(self, prompt: object, tokens: int, **fields: object) -> Answer:
        """An answer of at most `tokens`, even if it is all thinking. Garbage ends the probe."""
        started = time.monotonic()
        reply = self.post(self.route, self.request(prompt, tokens) | fields)
        if not reply.choices:
            raise Refused(self.route, 200, "the reply holds no answer")
        answer = answer_in(reply)
        speed = (answer.tokens or 0) / max(time.monotonic() - started, 1e-3)
        self._tokens_a_second = max(self._tokens_a_second, speed)
        self.accept(answer)
        return answer

    def ask(self, prompt: object, tokens: int, **fields: object) -> Answer:
        """An answer that has `tokens` after its thinking, as far as time allows."""
        if not self.thinks:
            answer = self.ask_briefly(prompt, tokens, **fields)
            if not (answer.is_cut and self.thinks):
                return answer
        return self.ask_briefly(prompt, tokens + self.room(self.limits.thinking_seconds), **fields)

    def room(self, seconds: float) -> int:
        """About the tokens that the server generates in that time."""
        return max(_LEAST_ROOM, min(int(self._tokens_a_second * seconds), _MOST_ROOM))

    def accept(self, answer: Answer) -> None:
        self.answers.append(answer)
        if fault := garbage_in(answer.content) or garbage_in(answer.reasoning):
            raise ProbeEnded(Verdict("error", fault, self.fix("garbage")))

    @property
    def thinks(self) -> bool:
        return any(answer.has_thought for answer in self.answers)

    def fact(self, name: Fact) -> tuple[str, ...]:
        """The groups of the first of the server's patterns for it that matches."""
        for source in self.dialect.facts.get(name, ()):
            if found := re.search(source.pattern, self._page(source.path)):
                return found.groups()
        return ()

    def figure(self, name: Fact) -> int | None:
        groups = self.fact(name)
        return math.prod(int(each.replace(",", "")[:18]) for each in groups) if groups else None

    def _page(self, path: str | None) -> str:
        if path not in self._pages:
            self._pages[path] = "" if path else self.subject.read_log()
            route = path and path.format(model=quote(self.model, safe=""))
            with suppress(Unreachable, TooSlow):
                if route and (reply := self.fetch(route)).status == 200:
                    self._pages[path] = reply.text
        return self._pages[path]

    def fix(self, fault: str) -> str:
        """The fix for a fault, in this server's words."""
        text, parsers = self.dialect.fixes[fault], self.expected.parsers
        if _PARSER.search(text) and not parsers:  # then the served name may tell
            version = version_numbers("".join(self.fact("version"))) or None
            parsers = parser_names(self.server, version, ModelTraits(self.model))
        if (wanted := _PARSER.search(text)) and wanted[1] not in parsers:
            text += f". {self.dialect.fixes[f'unknown_{wanted[1]}_parser']}"
        return _PARSER.sub(lambda found: parsers.get(found[1], "NAME"), text)

    def shown(self, text: str) -> str:
        return anonymous(text, self.subject.private)

    def quoted(self, text: str) -> str:
        """The start of an answer, for a message."""
        shown = self.shown(text)
        return f'"{shown[:100]}…"' if len(shown) > 100 else f'"{shown}"'
