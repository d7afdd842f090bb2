"""A YAML document as typed: scalars are still text, and each value knows where it was written."""

import json
import re
from pathlib import Path

from msgspec import Struct

_JSON_LITERAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?|true|false")


class Location(Struct, frozen=True):
    """A line of a file, or a flag. Relative paths in the value start at `folder`."""

    source: str
    line: int = 0
    folder: Path = Path()

    def __str__(self) -> str:
        return f"{self.source}:{self.line}" if self.line else self.source


class Scalar(Struct, frozen=True):
    text: str
    at: Location
    quoted: bool = False


class Sequence(Struct, frozen=True):
    items: "tuple[YamlNode, ...]"
    at: Location


class Mapping(Struct, frozen=True):
    entries: "dict[str, YamlNode]"
    at: Location


YamlNode = Scalar | Sequence | Mapping


def is_null(node: YamlNode) -> bool:
    return (
        isinstance(node, Scalar)
        and not node.quoted
        and node.text in ("", "~", "null", "Null", "NULL")
    )


def find(node: YamlNode, *keys: str) -> YamlNode | None:
    """The value under `keys`, if the document has one."""
    for key in keys:
        if not isinstance(node, Mapping) or key not in node.entries:
            return None
        node = node.entries[key]
    return node


def locate(node: YamlNode, key: str) -> Location:
    """Where a key such as `image.steps[2].pip` was written, or else its nearest parent."""
    for part in re.findall(r"[^.\[\]]+", key):
        if isinstance(node, Mapping) and part in node.entries:
            node = node.entries[part]
        elif isinstance(node, Sequence) and part.isdigit():
            node = node.items[int(part)]
        else:
            break
    return node.at


def from_python(value: object, at: Location) -> YamlNode:
    if isinstance(value, dict):
        return Mapping({key: from_python(item, at) for key, item in value.items()}, at)
    if isinstance(value, list | tuple):
        return Sequence(tuple(from_python(item, at) for item in value), at)
    if isinstance(value, str):
        return Scalar(value, at, quoted=True)
    return Scalar(json.dumps(value), at)


def to_json(node: YamlNode) -> str:
    """A node as JSON. Unquoted numbers and booleans stay as typed; the rest is text."""
    if isinstance(node, Mapping):
        pairs = (f"{_json_text(key)}: {to_json(value)}" for key, value in node.entries.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(node, Sequence):
        return "[" + ", ".join(map(to_json, node.items)) + "]"
    if is_null(node):
        return "null"
    literal = node.text.lower() if node.text.isalpha() else node.text
    if not node.quoted and _JSON_LITERAL.fullmatch(literal):
        return literal
    return _json_text(node.text)


def _json_text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
