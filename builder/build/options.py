"""What a build is asked for, and what it reports."""

from typing import Literal

from msgspec import Struct

from builder.engine.choosing import BuilderName


class BuildOptions(Struct, frozen=True, kw_only=True):
    """The flags of `imgkit build`."""

    force: bool = False
    pull_base: bool = False
    builder: BuilderName = "auto"
    tags: tuple[str, ...] = ()
    push: bool = False
    create_repository: bool = False
    locked: bool = False


class Built(Struct, frozen=True, omit_defaults=True):
    recipe: str
    image: str | None
    status: Literal["built", "unchanged", "failed"]
    digest: str | None  # the image's id, or after `--push` the registry's digest
    tags: tuple[str, ...] = ()
    pulled: bool = False
    pushed: bool = False
    error: str | None = None
