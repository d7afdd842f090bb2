"""A model's config.json, however it was saved and wherever it nests its language model."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from builder.common.errors import InputError
from builder.files import read_text
from builder.files.reading import display_path

_LANGUAGE_MODEL_KEYS = ("text_config", "llm_config", "language_config")
LARGEST = 10**12
MOST_LAYERS = 2000


class StoredTensor(Struct, frozen=True):
    """A tensor in a checkpoint. `values` is None unless a server casts it to its own dtype."""

    name: str
    bytes: int
    values: int | None
    is_matrix: bool


class Config(Struct, frozen=True):
    """Typed access to config keys. Each reader takes a key's spellings, the usual one first."""

    values: Mapping[str, Any]
    where: str
    stored: tuple[StoredTensor, ...] = ()  # where the weights' headers could be read
    files: tuple[str, ...] = ()  # the names of those beside it
    tokenizer: Mapping[str, Any] = {}  # tokenizer_config.json
    chat_template: str | None = None  # empty if the model has none, and None if that is not known
    projector_bytes: int = 0  # of the file that lets a GGUF model take pictures

    def with_values(self, values: Mapping[str, Any]) -> "Config":
        return replace(self, values=values)

    @property
    def is_nested(self) -> bool:
        return bool(self.section(*_LANGUAGE_MODEL_KEYS).values)

    def count(self, *keys: str, least: int = 1, most: int = LARGEST) -> int | None:
        number = self.number(*keys, least=least, most=most)
        if number is not None and not number.is_integer():
            raise self._bad(keys, "a whole number")
        return None if number is None else int(number)

    def number(self, *keys: str, least: float = 0, most: float = LARGEST) -> float | None:
        value = self._first(keys)
        if isinstance(value, list) and value and value.count(value[0]) == len(value):
            value = value[0]  # a few models give one figure for each layer
        if value is None or isinstance(value, list):
            return None
        try:
            number = float(str(value))
        except ValueError:
            number = math.nan
        if not least <= number <= most:
            raise self._bad(keys, f"a number from {least:g} to {most:,.0f}")
        return number

    def flag(self, *keys: str) -> bool | None:
        value = self._first(keys)
        word = str(value).strip().lower()
        if value is not None and word not in ("true", "false", "1", "0"):
            raise self._bad(keys, "true or false")
        return None if value is None else word in ("true", "1")

    def word(self, *keys: str) -> str:
        return str(self._first(keys) or "").strip().lower()

    def names(self, key: str, most: int = MOST_LAYERS) -> tuple[str, ...]:
        """A key's list, as text. By default it may be no longer than a model has layers."""
        value = self.values.get(key) or []
        items = value if isinstance(value, list) else [value]
        if len(items) > most or (isinstance(value, str) and value.count(",") > most):
            raise self._bad((key,), f"a list of at most {most:,} values")
        return tuple(str(name).strip() for name in items)

    def section(self, *keys: str) -> "Config":
        value = self._first(keys)
        return Config(value if isinstance(value, dict) else {}, self.where)

    def language_model(self) -> "Config":
        """A multimodal model's inner keys, over the outer ones."""
        inner = self.section(*_LANGUAGE_MODEL_KEYS).values
        declared = {key: value for key, value in inner.items() if value is not None}
        declared.pop("architectures", None)  # servers go by the outer model's
        outer = {key: v for key, v in self.values.items() if key not in _LANGUAGE_MODEL_KEYS}
        return self.with_values(outer | declared)

    def _first(self, keys: tuple[str, ...]) -> Any:
        return next((v for key in keys if (v := self.values.get(key)) not in (None, "")), None)

    def _bad(self, keys: tuple[str, ...], expected: str) -> InputError:
        key = next(key for key in keys if self._first((key,)) is not None)
        return InputError(
            f"'{key}' must be {expected}, not {json.dumps(self.values[key])[:60]}",
            where=self.where,
            fix="copy the value from the model's published config.json",
        )


def read_config(path: Path) -> Config:
    return parse_config(read_text(path), display_path(path))


def parse_config(text: str | bytes, where: str) -> Config:
    fix = "replace it with the model's published config.json"
    try:
        values = json.loads(text)
    except json.JSONDecodeError as error:
        line = f"{where}:{error.lineno}"
        raise InputError(f"not valid JSON: {error.msg}", where=line, fix=fix) from None
    except (ValueError, RecursionError):
        problem = "not valid JSON: it is not text, nests too deeply, or holds too long a number"
        raise InputError(problem, where=where, fix=fix) from None
    if not isinstance(values, dict):
        raise InputError("a model's config must be a JSON object", where=where, fix=fix)
    return Config(values, where)
