"""Reads the replies of an OpenAI-compatible server: whole ones, and the events of a stream."""

import msgspec

from builder.common.masking import mask

DONE = b"[DONE]"
_MESSAGE_LIMIT = 500


class _Function(msgspec.Struct):
    name: str | None = None
    arguments: object = None  # JSON in a string, from a server that keeps to the API


class ToolCall(msgspec.Struct):
    id: str | None = None
    type: str | None = "function"
    function: _Function | None = None


class Message(msgspec.Struct):
    content: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[ToolCall] | None = None


class Choice(msgspec.Struct):
    text: str | None = None
    delta: Message | None = None
    message: Message | None = None
    finish_reason: str | None = None

    def piece(self) -> str:
        if said := self.delta or self.message:
            return (said.reasoning_content or said.reasoning or "") + (said.content or "")
        return self.text or ""


class Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Embedding(msgspec.Struct):
    embedding: list[float]


class _Ranked(msgspec.Struct):
    relevance_score: float
    index: int = 0


class Reply(msgspec.Struct):
    choices: list[Choice] | None = None
    usage: Usage | None = None
    data: list[_Embedding] | None = None
    results: list[_Ranked] | None = None
    error: object = None
    kind: str | None = msgspec.field(name="object", default=None)

    def text(self) -> str:
        return self.choices[0].piece() if self.choices else ""

    def has_scores(self) -> bool:
        """Whether there is a ranking, or an embedding not all zeros. NaN already fails as JSON."""
        return bool(self.results or (self.data and any(self.data[0].embedding)))


class ServedModel(msgspec.Struct):
    id: str
    max_model_len: int | None = None  # not every server states it
    owned_by: str | None = None
    parent: str | None = None  # an adapter's model


class _Models(msgspec.Struct):
    data: list[ServedModel]


class BadReply(Exception):
    """A reply that is an error or cannot be read. `error_message` gives the server's own words."""


_decode_reply = msgspec.json.Decoder(Reply, strict=False).decode
_NOT_JSON = (msgspec.DecodeError, UnicodeError, RecursionError)


def event_data(line: bytes) -> bytes:
    """What a line of a stream carries: JSON, `DONE`, or nothing."""
    return line[5:].strip() if line.startswith(b"data:") else b""


def parse_reply(data: bytes) -> Reply:
    try:
        reply = _decode_reply(data)
    except _NOT_JSON as error:
        raise BadReply("not an OpenAI event") from error
    if reply.error or reply.kind == "error":
        raise BadReply("error in the stream")
    return reply


def parse_models(data: bytes) -> list[ServedModel]:
    """The models that a server lists. Empty if the reply is no such list."""
    try:
        return msgspec.json.decode(data, type=_Models, strict=False).data
    except _NOT_JSON:
        return []


def error_message(body: bytes, api_key: str = "") -> str:
    """The message in an error's body, on one line and without the API key."""
    found: object
    try:
        found = msgspec.json.decode(body)
    except _NOT_JSON:
        found = body.decode(errors="replace")
    for key in ("error", "detail", "message"):
        if isinstance(found, dict) and found.get(key):
            found = found[key]
    return " ".join(mask(str(found), [api_key]).split())[:_MESSAGE_LIMIT]
