"""The probes of answers that a program reads: a tool call, and JSON."""

import json
import re
from contextlib import suppress
from typing import Any

import msgspec

from builder.client import Refused
from builder.probes.answers import Answer, answer_in
from builder.probes.failures import FAILURES, still_thinking, verdict_on
from builder.probes.report import Verdict
from builder.probes.session import Session
from builder.probes.stream import stream_events
from builder.probes.text import QUESTION


def _object_of(name: str, kind: dict[str, object]) -> dict[str, object]:
    fields = {"properties": {name: {"type": "string", **kind}}, "required": [name]}
    return {"type": "object", **fields, "additionalProperties": False}


_FOR_TOOLS = "if applications need tools, serve a model that is trained for them"
_TOOL = "get_weather"
_ASK_FOR_TOOL = "What is the weather in Paris now? Use the tool."
_FUNCTION = {
    "name": _TOOL,
    "description": "Get the current weather in a city.",
    "parameters": _object_of("city", {"description": "The name of the city."}),
}
_TOOLS = {"tools": [{"type": "function", "function": _FUNCTION}], "tool_choice": "auto"}
# A call as each family writes it: a tag, a special token, or only JSON or Python.
_MARKUP = re.compile(
    r"<[^<>\s]{0,20}(?:tool.?call|function.?call|python_tag|action_start|START_ACTION)[^<>\s]{0,20}>"
    rf"|\[TOOL_CALLS\]|<function[= ]|<invoke |to=functions\.|functools\["
    rf'|\A[\[\s]*(?:\{{[^{{]*"name": ?"{_TOOL}"|{_TOOL}\(\w+=)',
    re.IGNORECASE,
)
_CITIES = ["London", "Paris", "Rome"]
_SCHEMA = {"name": "capital", "strict": True, "schema": _object_of("city", {"enum": _CITIES})}
_TOKENS = 96


def probe_tools(session: Session) -> Verdict:
    try:
        answer = session.ask(_ASK_FOR_TOOL, _TOKENS, **_TOOLS)
    except Refused as refusal:
        if session.expected.may_call_tools or refusal.status != 400:
            raise
        return Verdict("warn", "the server takes no tools, and the model knows none", _FOR_TOOLS)
    session.offers.add("tools")
    if _MARKUP.search(answer.text):
        message = f"the call is left in the content as text: {session.quoted(answer.text)}"
        return Verdict("error", message, session.fix("tools"))
    if answer.calls:
        return _judge_call(session, answer)
    if answer.is_still_thinking:
        return still_thinking(answer.tokens)
    if not answer.text and (answer.tokens or 0) > 2:
        message = f"the model wrote {answer.tokens} tokens, and neither a call nor text came out"
        return Verdict("error", message, session.fix("tools"))
    message = f"the server takes tools, but the model called none: {session.quoted(answer.text)}"
    return Verdict("warn", message, _FOR_TOOLS)


def _judge_call(session: Session, answer: Answer) -> Verdict:
    call = answer.calls[0]
    name, text = (call.function.name, call.function.arguments) if call.function else (None, None)
    arguments = _json_in(text) if isinstance(text, str) else None
    made = session.quoted(f"{name}({text})")
    if not isinstance(arguments, dict):
        message = f"the call's arguments are not a JSON object in a string: {made}"
        return Verdict("warn" if answer.is_cut else "error", message, session.fix("tools"))
    if leaked := _markup_in_stream(session, answer):
        message = f"in a stream, the call is left in the content as text: {session.quoted(leaked)}"
        return Verdict("error", message, session.fix("tools"))
    messages = [
        {"role": "user", "content": _ASK_FOR_TOOL},
        {"role": "assistant", "content": "", "tool_calls": [msgspec.to_builtins(call)]},
        {"role": "tool", "tool_call_id": call.id, "content": "Sunny, 21 degrees."},
    ]
    try:
        session.ask_briefly("", 8, messages=messages, **_TOOLS)
    except Refused as refusal:
        failed = verdict_on(session, refusal, "tool_result")
        return Verdict(failed.level, f"the tool's result is refused: {failed.message}", failed.fix)
    if name == _TOOL and "paris" in str(arguments.get("city")).lower():
        return Verdict("ok", f"it called {name} for Paris, and took the result")
    return Verdict("warn", f"the call is well formed, but poor: {made}", "serve a stronger model")


def _markup_in_stream(session: Session, whole: Answer) -> str | None:
    """The same answer as a stream, which a server parses with other code, if it holds a call."""
    request = session.request(_ASK_FOR_TOOL, (whole.tokens or 0) + _TOKENS) | _TOOLS
    with suppress(*FAILURES):  # which `stream` reports
        text = answer_in(*(event for _, event in stream_events(session, request))).text
        return text if _MARKUP.search(text) else None
    return None


def probe_json(session: Session) -> Verdict:
    # The question asks for no JSON, so only a server that enforces the schema gives it.
    wanted = {"type": "json_schema", "json_schema": _SCHEMA}
    answer = session.ask(QUESTION, _TOKENS, response_format=wanted)
    session.offers.add("json")
    found, said = _json_in(answer.content), session.quoted(answer.content)
    if found in [{"city": city} for city in _CITIES]:
        return Verdict("ok", f"the answer follows the schema: {json.dumps(found)}")
    if found is not None:
        return Verdict("warn", f"the JSON does not follow the schema: {said}", session.fix("json"))
    if answer.is_still_thinking:
        return still_thinking(answer.tokens)
    if answer.is_cut and re.fullmatch(r'\s*\{(\s*"city"\s*(:\s*("\w+"\s*)?)?|\s*)', answer.content):
        fix = "ask for JSON in the prompt too, or serve a stronger model"
        return Verdict("warn", f"the model fills its JSON with white space: {said}", fix)
    fix = session.fix("reasoning" if answer.thinking_mark else "json")
    return Verdict("error", f"the answer is not JSON, despite `response_format`: {said}", fix)


def _json_in(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None
