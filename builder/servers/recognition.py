"""Which server a command starts, and with what. Each server says how it is recognised."""

import ipaddress
import re
from collections.abc import Sequence
from itertools import takewhile

from msgspec import Struct

from builder.launch.plan import LOOPBACK
from builder.recipe.schema import Recipe
from builder.servers import SERVERS
from builder.servers.base import Server, flags
from builder.servers.scripts import split_scripts

_LONGEST_COMMAND = 4  # words


class Recognised(Struct, frozen=True):
    """`arguments` are those of the server's own program."""

    name: str
    server: Server
    arguments: tuple[str, ...]
    is_named: bool = False  # by the command, and not only by the image

    def value(self, flags: Sequence[str]) -> str | None:
        """Of the last of these flags, in either spelling."""
        value = None
        for word, following in zip(self.arguments, (*self.arguments[1:], ""), strict=False):
            flag, equals, rest = word.partition("=")
            if flag.replace("_", "-") in flags:
                value = rest if equals else following
        return value

    def number(self, flags: Sequence[str]) -> int | None:
        text = self.value(flags) or ""
        return int(text) if re.fullmatch(r"[1-9][0-9]{0,4}", text) else None

    @property
    def address(self) -> str | None:
        """Where it listens. None if a variable, a name or a file decides."""
        usual = None if self.value(["--config"]) else self.server.program.host
        host = self.value(["--host"]) or usual or ""
        try:
            return LOOPBACK if host == "localhost" else str(ipaddress.ip_address(host.strip("[]")))
        except ValueError:
            return None

    @property
    def key_variables(self) -> tuple[str, ...]:
        """Those from which a shell fills in its --api-key."""
        words = re.sub(r"--api[-_]key[= ]", "--api-key ", " ".join(self.arguments))
        given = takewhile(lambda word: word[0] != "-", words.partition("--api-key ")[2].split())
        return tuple(name for word in given for name in re.findall(r"^\$\{?(\w+)", word))

    @property
    def model(self) -> str | None:
        program, first = self.server.program, next(iter(self.arguments), "-")
        bare = first if program.takes_model_first and not first.startswith("-") else None
        model = self.value(program.model_flags) or bare
        return model if self.server.api_key_variable and model and _is_literal(model) else None

    @property
    def served_name(self) -> str | None:
        name = self.value(self.server.program.name_flags)
        return self.model if name is None else name if _is_literal(name) else None


def recognise_server(image: str, entrypoint: str | None, command: Sequence[str]) -> Recognised:
    words = split_scripts([*filter(None, [entrypoint]), *command])
    for index in range(len(words)):
        start = " ".join(words[index : index + _LONGEST_COMMAND])
        for name, server in SERVERS.items():
            pattern = server.program.command
            if pattern and (found := re.match(rf"(?:\S*/)?(?:{pattern})(?!\S)", start)):
                rest = [*words[index + len(found[0].split()) :], ";"]
                end = next(n for n, word in enumerate(rest) if re.fullmatch(r"[;&|<>]+", word))
                return Recognised(name, server, tuple(rest[:end]), is_named=True)
    start = " ".join([image, *words[:1]])
    for name, server in SERVERS.items():
        if not entrypoint and server.program.images and re.search(server.program.images, start):
            return Recognised(name, server, tuple(words))
    name, server = next(each for each in SERVERS.items() if each[1].keeps_entrypoint)
    return Recognised(name, server, tuple(words))


def written_command(recipe: Recipe, extra_args: Sequence[str]) -> Recognised:
    """The recipe's own command, as the server that the recipe names reads it."""
    serve = recipe.serve
    words = (*serve.command, *flags(serve.args), *extra_args)
    found = recognise_server(recipe.image.base, serve.entrypoint, words)
    if found.name == serve.server:
        return found
    return Recognised(serve.server, SERVERS[serve.server], found.arguments)


def _is_literal(text: str) -> bool:
    return text.isprintable() and not re.search("[$`]", text)
