"""The receipts that patches leave in an image. Reading them runs nothing in it."""

import msgspec
from msgspec import Struct

from builder.common.errors import WorkError
from builder.engine.connection import Engine
from builder.engine.files import read_files
from builder.inside.patcher.receipts import RECEIPTS

_RECEIPTS_LIMIT = 16 << 20


class PatchedFile(Struct, frozen=True):
    file: str
    path: str
    before: str | None
    after: str | None


class Receipt(Struct, frozen=True):
    version: int
    patch: str
    why: str
    digest: str
    package: str | None
    package_version: str | None
    files: list[PatchedFile]


def read_receipts(engine: Engine, container: str, image: str) -> list[Receipt]:
    """The receipts in a container of `image`, by their patches' names."""
    receipts = []
    for path, _, file in read_files(engine, container, str(RECEIPTS), limit=_RECEIPTS_LIMIT):
        try:
            if file and path.suffix == ".json":
                receipts.append(msgspec.json.decode(file.read(), type=Receipt))
        except msgspec.DecodeError as error:
            raise WorkError(f"cannot read the receipt {path}: {error}", where=image) from error
    return sorted(receipts, key=lambda each: each.patch)
