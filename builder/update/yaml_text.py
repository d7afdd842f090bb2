"""Changes single values in YAML text, and leaves every other character as it is."""

import json
import re
from collections.abc import Iterator, Sequence

import yaml
from msgspec import Struct

Keys = Sequence[str | int]

_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")  # an anchor or a tag, before a value
_PLAIN = re.compile(r"\w[\w./@-]*(?::[\w./@-]+)*")
_SPACE = r"(?:\s|#[^\r\n]*(?![^\r\n]))*"


class NotEditable(Exception):
    """The place is not written out in the text, as when an alias stands for it."""


class _Written(Struct):
    start: int
    end: int
    text: str | None = None  # a scalar's
    children: "dict[str | int, _Child] | None" = None
    is_flow: bool = False
    is_list: bool = False


class _Child(Struct):
    start: int  # of its key, or else of its value
    value: _Written


def with_value(text: str, keys: Keys, value: str | None) -> str:
    """`text` with a scalar or a null at `keys`. Any map on the way that is missing is added."""
    span, depth = _parse(text), 0
    while depth < len(keys) and span.children and keys[depth] in span.children:
        span, depth = span.children[keys[depth]].value, depth + 1
    if depth == len(keys) and span.text and value is not None:
        start = span.start + len(_match(_PROPERTIES, text, span.start))
        mark = text[start] if text[start] in "'\"" else ""
        written = f"'{value}'" if mark == "'" else json.dumps(value) if mark else _scalar(value)
        return text[:start] + written + text[span.end :]
    if depth == len(keys) or span.text is not None:
        return _replaced(text, span, _inline(keys[depth:], value, is_json=False))
    if span.children is None or span.is_list:
        raise NotEditable
    return _with_entry(text, span, keys[depth:], value, is_top=not depth)


def without(text: str, keys: Keys) -> str:
    """`text` without an item or a key, and the comment on its line. Other comments stay."""
    parent = _parse(text)
    for key in keys[:-1]:
        parent = _entry(parent, key).value
    entry, siblings = _entry(parent, keys[-1]), list((parent.children or {}).values())
    start, end, place = entry.start, entry.value.end, siblings.index(entry)
    if parent.is_flow:
        if comma := _match(re.compile(rf"{_SPACE}, *"), text, end):
            return _cut(text, start, end + len(comma))
        if not place:
            return _cut(text, start, end)
        before = siblings[place - 1].value.end
        at = before + len(_match(re.compile(_SPACE), text, before))
        if "\n" not in text[at:start]:
            return text[:at] + text[end:]
        return text[:at] + _cut(text, start, end)[at + 1 :]
    if parent.is_list:
        start = [dash.end() - 1 for dash in re.finditer(r"(?m)^ *-(?=\s)", text[: start + 1])][-1]
    if text[_line_start(text, start) : start].strip():  # the first key of an item, after its dash
        return text[:start] + text[siblings[place + 1].start :]
    text = _cut(text, start, end)
    if len(siblings) > 1:
        return text
    return _replaced(text, _at(_parse(text), keys[:-1]), "[]" if parent.is_list else "{}")


def _with_entry(text: str, span: _Written, keys: Keys, value: str | None, *, is_top: bool) -> str:
    first = next(iter((span.children or {}).values()), None)
    if span.is_flow or first is None:
        is_json = first is not None and text[first.start] == '"'
        entry = _inline(keys, value, is_json=is_json)[1:-1]
        at = first.start if first else span.end - 1
        return text[:at] + entry + (", " if first else "") + text[at:]
    column = first.start - _line_start(text, first.start)
    unit = min(map(len, re.findall(r"(?m)^ +(?=\w)", text)), default=2)
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = [f"{' ' * (column + unit * n)}{_scalar(str(key))}:" for n, key in enumerate(keys)]
    added = newline + newline.join(lines) + f" {_scalar(value)}"
    # A new section goes last. A new key goes first, above any comment on the key after it.
    comments_above = re.search(r"(?:\r?\n *(?:#[^\r\n]*)?(?=\r?\n))*\r?\n *\Z", text[: first.start])
    is_last = is_top or len(keys) > 1
    at = comments_above.start() if comments_above and not is_last else _line_end(text, span.end)
    return text[:at] + added + text[at:]


def _inline(keys: Keys, value: str | None, *, is_json: bool) -> str:
    written = json.dumps if is_json else _scalar
    if not keys:
        return written(value)
    return f"{{{written(str(keys[0]))}: {_inline(keys[1:], value, is_json=is_json)}}}"


def _scalar(value: str | None) -> str:
    return value if value and _PLAIN.fullmatch(value) else json.dumps(value)


def _replaced(text: str, span: _Written, new: str) -> str:
    """The value starts on its key's line, where a comment may stand now."""
    colon = re.search(rf":({_SPACE})\Z", text[: span.start])
    if colon is None:
        raise NotEditable
    if "\n" in colon[1]:
        rest = text[colon.start() + 1 : _line_end(text, colon.start())]
        return f"{text[: colon.start()]}: {new}{rest}{text[_line_end(text, span.end) :]}"
    return text[: span.start] + ("" if colon[1] else " ") + new + text[span.end :]


def _cut(text: str, start: int, end: int) -> str:
    """Take a stretch out, with its lines if no other value is on them."""
    first, last = _line_start(text, start), _line_end(text, end)
    if text[first:start].strip() or not re.fullmatch(r"\s*(?:#.*)?", text[end:last]):
        return text[:start] + text[end:]
    return text[:first] + re.sub(r"\A\r?\n", "", text[last:])


def _line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def _line_end(text: str, at: int) -> int:
    return at + len(_match(re.compile(r"[^\r\n]*"), text, at))


def _match(pattern: re.Pattern[str], text: str, at: int) -> str:
    found = pattern.match(text, at)
    return found[0] if found else ""


def _entry(span: _Written, key: str | int) -> _Child:
    if not span.children or key not in span.children:
        raise NotEditable
    return span.children[key]


def _at(span: _Written, keys: Keys) -> _Written:
    return _at(_entry(span, keys[0]).value, keys[1:]) if keys else span


def _parse(text: str) -> _Written:
    # The two parsers count characters differently, and agree on lines and columns.
    starts = [0, *(each.end() for each in re.finditer("\r\n|[\r\n\x85\u2028\u2029]", text))]
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    events: Iterator[yaml.Event] = yaml.parse(text, loader)

    def offset(mark: object) -> int:
        line, column = getattr(mark, "line", 0), getattr(mark, "column", 0)
        return int(starts[line] + column) if line < len(starts) else len(text)

    def read(event: yaml.Event) -> _Written:
        start, end = offset(event.start_mark), offset(event.end_mark)
        if not isinstance(event, yaml.CollectionStartEvent):
            scalar = event.value if isinstance(event, yaml.ScalarEvent) else None
            return _Written(start, start + len(text[start:end].rstrip()), scalar)
        is_list = isinstance(event, yaml.SequenceStartEvent)
        children: dict[str | int, _Child] = {}
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            first = read(inner)
            value = first if is_list else read(next(events))
            children[len(children) if is_list else first.text or ""] = _Child(first.start, value)
            end = value.end
        end = offset(inner.end_mark) if event.flow_style else end
        return _Written(start, end, None, children, bool(event.flow_style), is_list)

    return read(next(event for event in events if isinstance(event, yaml.NodeEvent)))
