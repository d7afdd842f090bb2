"""A log of any size and encoding, as bounded blocks of UTF-8 with no colour.

In a block, a line feed ends a line. A carriage return ends part of one: a frame of a progress
bar, or a piece of a line that is too long to hold.
"""

import codecs
import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BufferedReader
from itertools import chain

import msgspec

BLOCK_BYTES = 1 << 20
# A cut through a long line repeats this much, so that a message on the cut is seen whole.
_OVERLAP = 2048

_ESCAPE_SEQUENCE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)")
_GZIP_MAGIC = b"\x1f\x8b"


class _DockerRecord(msgspec.Struct):
    log: str


_DOCKER_RECORD = msgspec.json.Decoder(_DockerRecord)


def blocks_of_lines(lines: Iterable[str]) -> Iterator[bytes]:
    """Each item is a line or several, with or without its line end."""
    return _blocks(_encoded(lines))


def blocks_of_file(file: BufferedReader) -> Iterator[bytes]:
    """`file` may be a pipe, and may be compressed with gzip."""
    compressed = file.peek(2).startswith(_GZIP_MAGIC)
    chunks = _unpacked(file) if compressed else iter(lambda: file.read(BLOCK_BYTES), b"")
    return _blocks(_as_utf8(chunks))


def _encoded(lines: Iterable[str]) -> Iterator[bytes]:
    for line in lines:
        for start in range(0, len(line), BLOCK_BYTES):
            yield line[start : start + BLOCK_BYTES].encode(errors="replace")
        if not line.endswith("\n"):
            yield b"\n"


def _unpacked(file: BufferedReader) -> Iterator[bytes]:
    # A rotated log that was cut short is still worth reading up to the cut.
    with gzip.open(file) as unpacked, suppress(EOFError):
        try:
            yield from iter(lambda: unpacked.read1(BLOCK_BYTES), b"")
        except zlib.error as error:
            raise gzip.BadGzipFile(f"damaged gzip data ({error})") from None


def _as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    first = next(chunks, b"")
    # A log that was truncated while open starts with NULs, which say nothing of its encoding.
    encoding = "utf-8" if first.startswith(bytes(4)) else json.detect_encoding(first)
    if encoding.startswith("utf-8"):
        yield first.removeprefix(codecs.BOM_UTF8)
        yield from chunks
    else:
        for text in codecs.iterdecode(chain([first], chunks), encoding, errors="replace"):
            yield text.encode()


def _blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    held = bytearray()
    for chunk in chunks:
        held += chunk
        if len(held) < BLOCK_BYTES:
            continue
        if end := held.rfind(b"\n") + 1 or held.rfind(b"\r") + 1:
            yield _cleaned(bytes(held[:end]))
            del held[:end]
        else:
            yield _cleaned(bytes(held)) + b"\r"
            del held[:-_OVERLAP]
    if held:
        yield _cleaned(bytes(held) + b"\n")


def _cleaned(block: bytes) -> bytes:
    if block.startswith(b'{"log":') or b'\n{"log":' in block:
        block = b"".join(map(_unwrapped, block.splitlines(keepends=True)))
    return _ESCAPE_SEQUENCE.sub(b"", block)


def _unwrapped(line: bytes) -> bytes:
    try:
        return _DOCKER_RECORD.decode(line).log.encode()
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return line
