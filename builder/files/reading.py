"""From bytes to nodes, within limits, whichever editor saved the file."""

import json
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from msgspec.structs import replace

from builder.common.errors import InputError
from builder.common.reporting import trace
from builder.files.nodes import Location, Mapping, Scalar, Sequence, YamlNode

MAX_FILE_BYTES = 4 << 20
MAX_DEPTH = 64
MAX_VALUES = 200_000

_LOOK_ALIKE = r"(?am)^[ -]*(?:[\w.+-]+(?::[\xa0\u3000]|\uff1a)|[\xa0\u3000])"
_QUOTE_IT = "put quotes around a value that holds ': ' or starts with one of { [ * & ! @ % `"


def display_path(path: Path) -> str:
    """The shortest way to name `path` to someone in the current folder."""
    try:
        return str(path.relative_to(Path.cwd()))
    except (ValueError, OSError):
        return str(path)


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """The text of a UTF-8 or UTF-16 file, with no byte order mark and with Unix line ends."""
    trace("read", str(path))
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", where=display_path(path)) from error
    if len(data) > limit:
        raise InputError(
            f"the file is over the limit of {limit:,} bytes",
            where=display_path(path),
            fix="check that this is the file you meant",
        )
    return decode_text(data, display_path(path))


def decode_text(data: bytes, source: str) -> str:
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"this is not {encoding.removesuffix('-sig').upper()} text",
            where=f"{source}:{line}",
            fix="save the file as UTF-8 (from GBK: iconv -f GBK -t UTF-8)",
        ) from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_yaml(path: Path, draft: str | None = None) -> YamlNode:
    """A file's document. A `draft` is read as if it were in the file."""
    text = read_text(path) if draft is None else draft
    return parse_yaml(text, Location(display_path(path), 1, path.absolute().parent))


def parse_yaml(text: str, origin: Location) -> YamlNode:
    """Parse one document. An `origin` with no line, such as a flag, gives nodes with none."""
    try:
        return _Composer(text, origin).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        # The parser only trips over a look-alike on a later line.
        if alike := re.search(_LOOK_ALIKE, text):
            raise InputError(
                f"not valid YAML: this line has a {unicodedata.name(alike[0][-1])}",
                where=_on_line(origin, text.count("\n", 0, alike.end()) + 1),
                fix="type a plain colon and a plain space after each key, and indent with spaces",
            ) from error
        raise InputError(
            f"not valid YAML: {error.problem}",
            where=_on_line(origin, line),
            fix=_syntax_fix("".join(text.split("\n")[line - 1 : line])),
        ) from error
    except (yaml.YAMLError, UnicodeError) as error:
        odd = yaml.reader.Reader.NON_PRINTABLE.search(text)
        raise InputError(
            f"not valid YAML: it holds the character {odd[0] if odd else '?'!a}",
            where=_on_line(origin, text.count("\n", 0, odd.start() if odd else 0) + 1),
            fix="remove it",
        ) from error


def _on_line(origin: Location, line: int) -> Location:
    return Location(origin.source, line, origin.folder) if origin.line else origin


def _syntax_fix(line: str) -> str:
    if "\t" in line[: len(line) - len(line.lstrip())]:
        return "indent with spaces, not tabs"
    if line.startswith("```"):
        return "remove the ``` lines, which belong to the page that this was copied from"
    return f"check the indentation, and {_QUOTE_IT}"


class _Composer(yaml.composer.Composer, yaml.resolver.BaseResolver):
    """PyYAML's composer, over its C parser. The C composer crashes on deep nesting."""

    def __init__(self, text: str, origin: Location) -> None:
        yaml.composer.Composer.__init__(self)
        yaml.resolver.BaseResolver.__init__(self)
        parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(text)
        self.check_event, self.get_event = parser.check_event, parser.get_event
        self.peek_event = parser.peek_event
        self._origin = origin
        self._depth = self._values = self._characters = 0

    def document(self) -> YamlNode:
        root = self.get_node() if self.check_node() else None
        while self.check_node():
            start = self.peek_event()
            if getattr(self.get_node(), "value", None) != "":
                fix = "remove the '---', or move the rest to a file of its own"
                raise InputError(
                    "a second YAML document starts here", where=self._at(start), fix=fix
                )
        self._values = 0  # counted again, with aliases expanded
        return self._convert(root, 0) if root else Scalar("", self._origin)

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        self._count(event, self._depth)
        if (tag := getattr(event, "tag", None)) not in (None, self.DEFAULT_SCALAR_TAG):
            message = f"YAML tags such as '{tag}' are not read"
            raise InputError(message, where=self._at(event), fix=_QUOTE_IT)
        if not isinstance(event, yaml.AliasEvent):
            self.anchors.pop(event.anchor, None)  # YAML allows an anchor's reuse; PyYAML does not
            event.style = getattr(event, "style", None) or tag  # !!str is as good as quotes
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def _convert(self, node: yaml.Node, depth: int) -> YamlNode:
        self._count(node, depth, len(node.value) if isinstance(node.value, str) else 0)
        if isinstance(node, yaml.ScalarNode):
            return Scalar(node.value, self._at(node), quoted=bool(node.style))
        if isinstance(node, yaml.SequenceNode):
            return Sequence(tuple(self._convert(n, depth + 1) for n in node.value), self._at(node))
        children = (self._convert(child, depth + 1) for pair in node.value for child in pair)
        return Mapping(_entries(children), self._at(node))

    def _at(self, marked: Any) -> Location:
        return _on_line(self._origin, marked.start_mark.line + 1)

    def _count(self, marked: object, depth: int, characters: int = 0) -> None:
        self._values += 1
        self._characters += characters
        if depth > MAX_DEPTH:
            message = f"values nest deeper than {MAX_DEPTH}"
            raise InputError(message, where=self._at(marked), fix="flatten them")
        if self._values > MAX_VALUES or self._characters > MAX_FILE_BYTES:
            raise InputError(
                f"the file expands past {MAX_VALUES:,} values or {MAX_FILE_BYTES:,} characters",
                where=self._at(marked),
                fix="look for aliases (*name) that repeat each other",
            )


def _entries(children: Iterator[YamlNode]) -> dict[str, YamlNode]:
    entries: dict[str, YamlNode] = {}
    for key, value in zip(children, children, strict=True):
        if not isinstance(key, Scalar):
            raise InputError("a key must be plain text", where=key.at, fix=_QUOTE_IT)
        if key.text in entries:
            raise InputError(
                f"duplicate key '{key.text}' (first at {entries[key.text].at})",
                where=key.at,
                fix="keep one of the two",
            )
        # People look for a value on its key's line, even when it starts on the next.
        entries[key.text] = value if value.at.line == key.at.line else replace(value, at=key.at)
    return _merged(entries.pop("<<")) | entries if "<<" in entries else entries


def _merged(node: YamlNode) -> dict[str, YamlNode]:
    entries: dict[str, YamlNode] = {}
    for source in node.items if isinstance(node, Sequence) else (node,):
        if not isinstance(source, Mapping):
            raise InputError("'<<' takes a map", where=node.at, fix="point it at one: <<: *name")
        entries = source.entries | entries
    return entries
