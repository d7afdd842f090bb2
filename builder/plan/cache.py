"""Where a server keeps what it compiles, so that its next container need not compile it again."""

from msgspec import Struct

from builder.recipe.values import Mount

VOLUME_PREFIX = "imgkit-cache"


class CompileCache(Struct, frozen=True):
    """A named volume, and the variables that point into it. The plan holds both."""

    volume: str
    target: str
    variables: tuple[str, ...]
    driver: str | None = None  # its version, where the host was looked at

    @property
    def mount(self) -> Mount:
        return Mount(self.volume, self.target)


def is_root(user: str | None) -> bool:
    """Whether a container's USER[:GROUP] is root, as it is where none is named."""
    return (user or "0").partition(":")[0] in ("0", "root")
