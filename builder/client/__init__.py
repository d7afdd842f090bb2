"""Talks to a running server: is it up, does it generate, and what does it say?"""

import io
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from builder.client.replies import (
    DONE,
    BadReply,
    Reply,
    error_message,
    event_data,
    parse_models,
    parse_reply,
)
from builder.common.errors import InputError, WorkError, root_cause

Transport = Callable[[str, Mapping[str, Any] | None], tuple[int, Iterator[str]]]
"""Sends a GET, or a POST if there is a body. Gives the status and the reply's lines."""

REPLY_TIMEOUT = 600
_CHAT, _COMPLETIONS = "/v1/chat/completions", "/v1/completions"
# What each path is asked, to see that it answers.
QUESTIONS: dict[str, dict[str, object]] = {
    _CHAT: {"messages": [{"role": "user", "content": "Hello"}]},
    _COMPLETIONS: {"prompt": "Hello"},
    "/v1/embeddings": {"input": "Hello"},
    "/v1/rerank": {"query": "Hello", "documents": ["Hello"]},
}
SCORING_PATHS = ("/v1/embeddings", "/v1/rerank")
BUSY = (408, 425, 429, 503)


class Unreachable(WorkError):
    """Nothing answers, which is normal while a server starts."""


class Silent(Unreachable):
    """The server took the connection, and said nothing in time."""


class Refused(WorkError):
    def __init__(self, path: str, status: int, reply: str) -> None:
        fix = "check the API key" if status in (401, 403) else ""
        reason = error_message(reply.encode()) or "no reason given"
        super().__init__(f"{path} answered HTTP {status}: {reason}", fix=fix)
        self.status = status


def http_transport(url: str, api_key: str | None, fingerprint: str | None = None) -> Transport:
    """A transport straight to the server. The environment's proxy is only for the internet.

    TLS trusts the certificate with that `fingerprint`, or else the system's authorities.
    """
    import ssl

    import requests
    import urllib3

    if api_key and not api_key.strip().isprintable():
        raise InputError(
            "the API key holds a line break or a control character", fix="export it as one line"
        )

    headers = {"Accept-Encoding": b"identity", "Connection": b"close"}
    if api_key:
        headers["Authorization"] = f"Bearer {api_key.strip()}".encode()

    trust: dict[str, Any] = {"assert_fingerprint": fingerprint}
    if url.startswith("https:") and not fingerprint:
        trust = {"ssl_context": ssl.create_default_context()}

    def lines(response: requests.Response) -> Iterator[str]:
        response.raw.auto_close = False  # or the wrapper could not read its last line
        try:
            with io.TextIOWrapper(response.raw, "utf-8", "replace") as text:  # type: ignore[type-var]
                yield from (line.rstrip("\n") for line in text)
        except urllib3.exceptions.HTTPError as error:
            raise Unreachable(f"{url} broke off its reply: {root_cause(error)}") from error

    def send(path: str, body: Mapping[str, Any] | None) -> tuple[int, Iterator[str]]:
        method, timeout = ("GET", 10) if body is None else ("POST", REPLY_TIMEOUT)
        # A new one each time: a server may close a connection without saying that it will.
        session = requests.Session()
        session.trust_env = False
        adapter = requests.adapters.HTTPAdapter()
        adapter.init_poolmanager(1, 1, **trust)
        session.mount("https://", adapter)
        try:
            response = session.request(
                method,
                url + path,
                json=body,
                headers=headers,
                timeout=timeout,
                stream=True,
                allow_redirects=False,
                verify=not fingerprint,  # which is checked in place of a chain and a name
            )
        except requests.exceptions.SSLError as error:
            raise Unreachable(
                f"{url} does not answer over TLS: {root_cause(error)}",
                fix="" if fingerprint else "if its authority is your own, name it in SSL_CERT_FILE",
            ) from error
        except requests.RequestException as error:
            kind = Silent if isinstance(error, requests.Timeout) else Unreachable
            raise kind(f"{url} does not answer: {root_cause(error)}") from error
        return response.status_code, lines(response)

    return send


def require_healthy(transport: Transport, path: str) -> None:
    status, lines = transport(path, None)
    reply = "\n".join(lines)
    if not 200 <= status < 300:
        raise Refused(path, status, reply)


def get_text(transport: Transport, path: str) -> str | None:
    """The text at a path that only some servers have. None if this one does not give it."""
    status, lines = transport(path, None)
    text = "\n".join(lines)
    if status in BUSY:
        raise Refused(path, status, text)
    return text if status == 200 else None


def first_model(transport: Transport) -> str:
    return model_names(transport)[0]


def model_names(transport: Transport) -> list[str]:
    status, lines = transport("/v1/models", None)
    reply = "\n".join(lines)
    if models := parse_models(reply.encode()):
        return [model.id for model in models]
    raise Refused("/v1/models", status, reply)


def first_token(transport: Transport, model: str) -> str:
    """Have the server generate. Returns the path that did: chat's, or plain completions'."""
    settings = {"model": model, "max_tokens": 1, "temperature": 0}
    path, status, lines = _ask(transport, "Hello", settings)
    reply = _parsed(path, "\n".join(lines))
    if not (reply.text() or (reply.usage and reply.usage.completion_tokens)):
        raise Refused(path, status, "the reply holds no token")
    return path


def first_answer(transport: Transport, model: str) -> str:
    """Have the server generate or, if its model cannot, embed or rank. Returns the path."""
    try:
        return first_token(transport, model)
    except Refused as refusal:
        empty = None  # a server that ranks may also embed, as zeros
        for path in () if refusal.status in (*BUSY, 200, 401, 403) else SCORING_PATHS:
            status, lines = transport(path, {"model": model, **QUESTIONS[path]})
            text = "\n".join(lines)
            if status in BUSY:
                raise Refused(path, status, text) from refusal
            if status != 200:
                continue
            if _parsed(path, text).has_scores():
                return path
            empty = empty or Refused(path, status, "the reply is empty or all zeros")
        if empty:
            raise empty from refusal
        raise


def greedy_reply(
    transport: Transport, model: str, prompt: str, max_tokens: int, *, plain: bool = False
) -> Reply:
    """One whole reply. With `plain`, the prompt gets no chat template, if the server allows."""
    settings = {"model": model, "max_tokens": max_tokens, "temperature": 0}
    if plain:
        status, lines = transport(_COMPLETIONS, {**settings, "prompt": prompt})
        text = "\n".join(lines)
        if status == 200:
            return _parsed(_COMPLETIONS, text)
    path, _, lines = _ask(transport, prompt, settings)
    return _parsed(path, "\n".join(lines))


def chat(transport: Transport, model: str, prompt: str, **sampling: object) -> Iterator[str]:
    """The answer, piece by piece as it is generated."""
    settings = {"model": model, **{k: v for k, v in sampling.items() if v is not None}}
    path, _, lines = _ask(transport, prompt, settings | {"stream": True})
    has_streamed = False
    for line in lines:
        if (data := event_data(line.encode())) == DONE:
            return
        if data:
            has_streamed = True
            yield _parsed(path, data.decode()).text()
    if has_streamed:
        raise WorkError("the server broke off its answer", fix="see `imgkit logs`")
    # A server that cannot stream may say so with an empty HTTP 200.
    path, _, lines = _ask(transport, prompt, settings)
    yield _parsed(path, "\n".join(lines)).text()


def _ask(
    transport: Transport, prompt: str, settings: Mapping[str, object]
) -> tuple[str, int, Iterator[str]]:
    path = _CHAT
    status, lines = transport(path, {**settings, "messages": [{"role": "user", "content": prompt}]})
    reply = "" if status == 200 else "\n".join(lines)
    if status in (404, 405) or "chat template" in reply.lower().replace("_", " "):
        path = _COMPLETIONS
        status, lines = transport(path, {**settings, "prompt": prompt})
        reply = "" if status == 200 else "\n".join(lines)
    if status != 200:
        raise Refused(path, status, reply)
    return path, status, lines


def _parsed(path: str, text: str) -> Reply:
    try:
        return parse_reply(text.encode())
    except BadReply as error:
        raise Refused(path, 200, text) from error
