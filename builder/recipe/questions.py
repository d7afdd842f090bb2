"""A recipe's `tests`: its own questions for `imgkit test`."""

import re
from typing import Annotated

from msgspec import Struct

from builder.common.errors import InputError
from builder.files import Parser, YamlNode, decode
from builder.files.decoding import mismatch, scalar_text
from builder.recipe.values import Name

PROBE_NAMES = (
    "chat", "stream", "tools", "reasoning", "json", "long", "image", "embedding", "key", "memory",
)  # fmt: skip
EVERY_PROBE = "all"


def _read_name(node: YamlNode, key: str) -> str:
    name = decode(node, Name, key)
    if name in (*PROBE_NAMES, EVERY_PROBE):
        raise InputError(
            f"'{name}' cannot name a test, since `imgkit test` uses that name itself",
            where=node.at,
            fix=f"rename it, such as to my-{name}",
        )
    return name


def _read_pattern(node: YamlNode, key: str) -> str:
    text = scalar_text(node, key)
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        fix = f"{error}; put a backslash before a literal ( [ * + or ?"
        raise mismatch(node, key, "a regular expression", fix) from error
    return text


TestName = Annotated[str, Parser(_read_name, {"type": ["string", "number", "boolean"]})]


class Question(Struct, frozen=True):
    """A prompt, and a regular expression that must be found in its greedy answer."""

    prompt: str
    expect: Annotated[str, Parser(_read_pattern, {"type": ["string", "number", "boolean"]})]

    def __post_init__(self) -> None:
        for key in ("prompt", "expect"):
            if not getattr(self, key).strip():
                raise InputError(f"'{key}' is empty", fix="fill it in, or remove the test")
