"""The values that a fix may quote: from the log, from the recipe, and worked out from both."""

import inspect
import math
from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec import Struct

from builder.recipe.schema import Recipe
from builder.servers import SERVERS

_MIB = 1 << 20
_SHORTEST_CONTEXT = 1024


class Setup(Struct, frozen=True):
    """What is known of a failure besides its log."""

    recipe: Recipe | None = None
    engine: str | None = None  # its command
    server: str | None = None  # where there is no recipe to name it

    @property
    def names(self) -> set[str]:
        """The server, the target and the engine, as a fix's `when` names them."""
        names = {self.recipe.serve.server, self.recipe.target} if self.recipe else set()
        return names.union(filter(None, (self.engine, self.server)))


def _from_recipe(recipe: Recipe | None) -> dict[str, object]:
    if recipe is None:
        return {"context_key": "serve.context"}
    serve, container = recipe.serve, recipe.container
    flag = SERVERS[serve.server].flag_names.get("context")
    shm = container.shm_size if container.ipc != "host" else None
    return {
        "context_key": flag and "serve.context",
        "context": serve.context or serve.args.get(flag or ""),
        "tensor_parallel": serve.tensor_parallel,
        "shm_size": shm and _size(shm),
        "more_shm": shm and _size(max(2 * shm, 16 << 30)),
        "memory_limit": container.memory and _size(container.memory),
        "more_memory": container.memory and _size(2 * container.memory),
    }


def _size(size: int) -> str:
    mib = math.ceil(size / _MIB)
    return f"{mib}m" if mib % 1024 else f"{mib // 1024}g"


def half_context(context: str) -> int | None:
    return int(context) // 2 if int(context) >= 2 * _SHORTEST_CONTEXT else None


def fitting_context(length: str, needed: str, room: str) -> int:
    """The part of a context's `length` for whose cache there is `room`."""
    tokens = int(int(length) * float(room) / float(needed))
    return tokens - tokens % 256


def free_share(free: str, total: str) -> float | None:
    """A little under the part of a device that is free, if a model could live in that."""
    percent = math.floor(100 * float(free) / float(total)) - 1
    return percent / 100 if percent >= 10 else None


def dividing_degree(heads: str, degree: str) -> int:
    return max(n for n in range(1, min(int(degree), 1024)) if int(heads) % n == 0)


def block_factor(width: str, block: str) -> int | None:
    """How many times wider each device's part must be. Past 8, no likely degree divides."""
    factor = int(block) // math.gcd(int(width), int(block))
    return factor if factor <= 8 else None


def block_degree(width: str, block: str, tensor_parallel: str) -> int:
    whole = int(width) * int(tensor_parallel)
    degrees = range(1, int(tensor_parallel))
    return max(n for n in degrees if int(tensor_parallel) % n == whole % (n * int(block)) == 0)


def dotted_version(packed_version: str) -> str:
    """A driver's packed version with a dot: 12020 is 12.2."""
    return f"{int(packed_version) // 1000}.{int(packed_version) % 1000 // 10}"


# Each is worked out from the values that its parameters name.
_FORMULAS: tuple[Callable[..., object], ...] = (
    half_context, fitting_context, free_share, dividing_degree, block_factor, block_degree,
    dotted_version,
)  # fmt: skip
GIVEN_NAMES = frozenset((
    "engine", "context_key", "context", "tensor_parallel", "shm_size", "more_shm", "memory_limit",
    "more_memory", *(formula.__name__ for formula in _FORMULAS),
))  # fmt: skip


def figures(captured: Mapping[str, str], recipe: Recipe | None, engine: str) -> dict[str, str]:
    """The values for a fix's placeholders, except those that are unknown or cannot be computed."""
    given = _from_recipe(recipe) | {"engine": engine, **captured}
    values = {name: str(value) for name, value in given.items() if value}
    for formula in _FORMULAS:
        with suppress(KeyError, ValueError, ArithmeticError):
            if value := formula(*(values[name] for name in inspect.signature(formula).parameters)):
                values.setdefault(formula.__name__, str(value))
    return values
