"""The headers of safetensors and GGUF files, which say where each tensor lies."""

import struct
from collections.abc import Iterator
from math import prod
from typing import IO, Annotated, Any

import msgspec
from msgspec import Meta, Struct

LARGEST_HEADER = 100 << 20  # the limit that safetensors sets on its own
# Each is several times what any published model has.
_MOST_DIMENSIONS, _MOST_KEYS, _MOST_TENSORS, _MOST_VALUES = 16, 10_000, 100_000, 4_000_000
# GGUF's types of value, by their number. 8 is a string, and 9 an array.
_NUMBERS = dict(zip((*range(8), 10, 11, 12), "BbHhIif?Qqd", strict=True))
_STRING, _ARRAY = 8, 9
_LONGEST_KEPT_ARRAY = 2000  # one figure for each layer; a vocabulary is only counted
# The values and the bytes in a block of each of GGML's types, by their number.
_BLOCKS = {
    0: (1, 4), 1: (1, 2), 2: (32, 18), 3: (32, 20), 6: (32, 22), 7: (32, 24), 8: (32, 34),
    10: (256, 84), 11: (256, 110), 12: (256, 144), 13: (256, 176), 14: (256, 210), 16: (256, 66),
    17: (256, 74), 18: (256, 98), 19: (256, 50), 20: (32, 18), 21: (256, 110), 22: (256, 82),
    23: (256, 136), 24: (1, 1), 29: (256, 56), 30: (1, 2), 39: (32, 17),
}  # fmt: skip

_LARGEST_SIZE = 1 << 50
_Dimension = Annotated[int, Meta(ge=0, le=_LARGEST_SIZE)]


class HeaderError(ValueError):
    """What is wrong with a file, in words that follow its name."""


class Span(Struct, frozen=True):
    """A tensor's bytes, counted from the start of its file."""

    name: str
    start: int
    end: int
    shape: tuple[int, ...] = ()
    dtype: str = ""


class LongArray(Struct, frozen=True):
    """Stands for an array of GGUF's metadata whose values are not kept."""

    length: int


class _TensorHeader(Struct):
    dtype: str = ""
    shape: Annotated[tuple[_Dimension, ...], Meta(max_length=_MOST_DIMENSIONS)] = ()
    data_offsets: tuple[_Dimension, _Dimension] = (0, 0)


def safetensors_spans(file: IO[bytes]) -> list[Span]:
    size = int.from_bytes(file.read(8), "little")
    try:
        text = file.read(size) if size <= LARGEST_HEADER else b""
        entries = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        entries.pop("__metadata__", None)
        tensors = {
            name: msgspec.json.decode(raw, type=_TensorHeader) for name, raw in entries.items()
        }
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise HeaderError("has a damaged header") from error
    spans = []
    for name, each in tensors.items():
        start, end = (8 + size + offset for offset in each.data_offsets)
        spans.append(Span(name, start, end, each.shape, each.dtype))
    if any(span.end < span.start or prod(span.shape) > _LARGEST_SIZE for span in spans):
        raise HeaderError("has a damaged header")
    return spans


class _Gguf:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._values = 0
        self.position = 0

    def take(self, size: int) -> bytes:
        self.position += size
        if self.position > LARGEST_HEADER or len(data := self._file.read(size)) < size:
            raise HeaderError("has a header that is cut short, or is too large")
        return data

    def number(self, code: str) -> Any:
        return struct.unpack(f"<{code}", self.take(struct.calcsize(code)))[0]

    def count(self, code: str, most: int, what: str) -> int:
        if (count := self.number(code)) > most:
            raise HeaderError(f"has a header that lists {count:,} {what}")
        return int(count)

    def text(self) -> str:
        return self.take(int.from_bytes(self.take(8), "little")).decode(errors="replace")

    def value(self, kind: int) -> Any:
        if kind == _STRING:
            return self.text()
        if kind != _ARRAY:
            return self.number(_NUMBERS[kind])
        inner = self.number("I")
        count = self.count("Q", _MOST_VALUES - self._values, "more values")
        self._values += count
        if count <= _LONGEST_KEPT_ARRAY:
            return [self.value(inner) for _ in range(count)]
        if inner == _STRING:
            for _ in range(count):
                self.text()
        else:
            self.take(count * struct.calcsize(_NUMBERS[inner]))
        return LongArray(count)

    def tensors(self, count: int) -> Iterator[tuple[int, int, str, tuple[int, ...]]]:
        """Each tensor's offset, size, name and shape. The size is 1 where its type is unknown."""
        for _ in range(count):
            name = self.text()
            dimensions = self.count("I", _MOST_DIMENSIONS, "dimensions for a tensor")
            shape = tuple(self.number("Q") for _ in range(dimensions))[::-1]  # rows first
            values = prod(shape)
            in_block, block_bytes = _BLOCKS.get(self.number("I"), (values or 1, 1))
            yield self.number("Q"), values // in_block * block_bytes, name, shape


def gguf_spans(file: IO[bytes], size: int) -> tuple[dict[str, Any], list[Span]]:
    """The file's metadata and tensors. `size` is the whole file's."""
    reader = _Gguf(file)
    try:
        if reader.take(4) != b"GGUF" or reader.number("I") not in (2, 3):
            raise HeaderError("does not begin as version 2 or 3 of GGUF does")
        count = reader.count("Q", _MOST_TENSORS, "tensors")
        keys = reader.count("Q", _MOST_KEYS, "keys")
        metadata = {reader.text(): reader.value(reader.number("I")) for _ in range(keys)}
        tensors = sorted(reader.tensors(count))
    except (KeyError, RecursionError) as error:
        raise HeaderError("has a damaged header") from error
    alignment = metadata.get("general.alignment", 32)
    has_zeros = "" in metadata or any(not name for _, _, name, _ in tensors)  # they read as no name
    if has_zeros or not (isinstance(alignment, int) and alignment > 0):
        raise HeaderError("has a damaged header")
    first = reader.position + -reader.position % alignment
    if (whole := max((first + offset + n for offset, n, *_ in tensors), default=0)) > size:
        raise HeaderError(f"is cut short: {size:,} of {min(whole, 1 << 64):,} bytes")
    # A tensor ends where the next begins, whatever its type.
    starts = [first + offset for offset, *_ in tensors]
    places = zip(tensors, starts, [*starts[1:], size], strict=False)
    return metadata, [Span(name, start, end, shape) for (*_, name, shape), start, end in places]
