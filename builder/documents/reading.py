"""From bytes to nodes, within limits, whichever editor saved the file."""

import codecs
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import yaml
from msgspec.structs import replace

from builder.documents.nodes import Location, Mapping, Node, Scalar, Sequence
from builder.errors import InputError

MAX_FILE_BYTES = 4 << 20
MAX_DEPTH = 64
MAX_VALUES = 200_000

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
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
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", where=display_path(path)) from None
    if len(data) > limit:
        raise InputError(
            f"the file is over the limit of {limit:,} bytes",
            where=display_path(path),
            fix="check that this is the file you meant",
        )
    return decode_text(data, display_path(path))


def decode_text(data: bytes, source: str) -> str:
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"this is not {encoding.removesuffix('-sig').upper()} text",
            where=f"{source}:{line}",
            fix="save the file as UTF-8 (from GBK: iconv -f GBK -t UTF-8)",
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    if data[:1] == b"\0":
        return "utf-16-be"
    return "utf-16-le" if data[1:2] == b"\0" else "utf-8-sig"


def read_yaml(path: Path) -> Node:
    return parse_yaml(read_text(path), Location(display_path(path), 1, path.absolute().parent))


def parse_yaml(text: str, origin: Location) -> Node:
    """Parse one document. An `origin` with no line, such as a flag, gives nodes with none."""
    try:
        events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        return _Composer(events, origin).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        # The parser only trips over a look-alike on a later line.
        if alike := re.search(_LOOK_ALIKE, text):
            raise InputError(
                f"not valid YAML: this line has a {unicodedata.name(alike[0][-1])}",
                where=_on_line(origin, text.count("\n", 0, alike.end()) + 1),
                fix="type a plain colon and a plain space after each key, and indent with spaces",
            ) from None
        raise InputError(
            f"not valid YAML: {error.problem}",
            where=_on_line(origin, line),
            fix=_syntax_fix("".join(text.split("\n")[line - 1 : line])),
        ) from None
    except (yaml.YAMLError, UnicodeError):
        odd = yaml.reader.Reader.NON_PRINTABLE.search(text)
        raise InputError(
            f"not valid YAML: it holds the character {odd[0] if odd else '?'!a}",
            where=_on_line(origin, text.count("\n", 0, odd.start() if odd else 0) + 1),
            fix="remove it",
        ) from None


def _on_line(origin: Location, line: int) -> Location:
    return Location(origin.source, line, origin.folder) if origin.line else origin


def _syntax_fix(line: str) -> str:
    if "\t" in line[: len(line) - len(line.lstrip())]:
        return "indent with spaces, not tabs"
    if line.startswith("```"):
        return "remove the ``` lines, which belong to the page that this was copied from"
    return f"check the indentation, and {_QUOTE_IT}"


class _Composer:
    """Builds nodes from parser events, counting what aliases would expand to."""

    def __init__(self, events: Iterator[yaml.Event], origin: Location) -> None:
        self._events = events
        self._origin = origin
        self._anchors: dict[str, tuple[Node, int, int, int]] = {}
        self._values = 0
        self._characters = 0
        self._deepest = 0

    def document(self) -> Node:
        root: Node | None = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self._node(next(self._events), 0)
                if root is None:
                    root = node
                elif not (isinstance(node, Scalar) and node.text == ""):
                    raise InputError(
                        "a second YAML document starts here",
                        where=self._at(event),
                        fix="remove the '---', or move the rest to a file of its own",
                    )
        return Scalar("", self._origin) if root is None else root

    def _at(self, event: yaml.Event) -> Location:
        return _on_line(self._origin, event.start_mark.line + 1 if event.start_mark else 1)

    def _node(self, event: yaml.Event, depth: int) -> Node:
        at = self._at(event)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), depth, at)
        tag = getattr(event, "tag", None)
        if tag not in (None, "tag:yaml.org,2002:str"):
            raise InputError(f"YAML tags such as '{tag}' are not read", where=at, fix=_QUOTE_IT)
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = depth
        self._count(1, len(getattr(event, "value", "")), depth, at)
        node: Node
        if isinstance(event, yaml.ScalarEvent):
            node = Scalar(event.value, at, quoted=bool(event.style or tag))
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Sequence(tuple(self._children(depth)), at)
        else:
            node = Mapping(_entries(self._children(depth)), at)
        if anchor := getattr(event, "anchor", None):
            size = (self._values - values, self._characters - characters, self._deepest - depth)
            self._anchors[anchor] = (node, *size)
        self._deepest = max(deepest, self._deepest)
        return node

    def _children(self, depth: int) -> Iterator[Node]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self._node(event, depth + 1)

    def _alias(self, anchor: str, depth: int, at: Location) -> Node:
        if anchor not in self._anchors:
            raise InputError(f"'*{anchor}' names no value above it", where=at, fix=_QUOTE_IT)
        node, values, characters, height = self._anchors[anchor]
        self._count(values, characters, depth + height, at)
        return node

    def _count(self, values: int, characters: int, depth: int, at: Location) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise InputError(f"values nest deeper than {MAX_DEPTH}", where=at, fix="flatten them")
        if self._values > MAX_VALUES or self._characters > MAX_FILE_BYTES:
            raise InputError(
                f"the file expands past {MAX_VALUES:,} values or {MAX_FILE_BYTES:,} characters",
                where=at,
                fix="look for aliases (*name) that repeat each other",
            )


def _entries(children: Iterator[Node]) -> dict[str, Node]:
    entries: dict[str, Node] = {}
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


def _merged(node: Node) -> dict[str, Node]:
    entries: dict[str, Node] = {}
    for source in node.items if isinstance(node, Sequence) else (node,):
        if not isinstance(source, Mapping):
            raise InputError("'<<' takes a map", where=node.at, fix="point it at one: <<: *name")
        entries = source.entries | entries
    return entries
