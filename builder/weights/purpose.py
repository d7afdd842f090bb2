"""What a fetch is for, and so whether a complete folder still lacks files."""

from collections.abc import Collection

from msgspec import Struct

from builder.model.mistral import WeightFormat
from builder.model.projector import projectors
from builder.recipe.source import ModelSource
from builder.weights.manifest import Manifest
from builder.weights.selection import formats_in, may_lack_format

_USUAL_FORMAT: WeightFormat = "mistral"  # of the server that imgkit chooses by itself


class Purpose(Struct, frozen=True):
    format: WeightFormat | None = None  # of a model that has two. None: no server is named
    is_adapter: bool = False
    asks_again: bool = False  # the store, for what an earlier release did not fetch

    def formats(self, present: Collection[str]) -> set[WeightFormat]:
        """The formats to fetch. One that is `present` stays, as another server may read it."""
        held = formats_in(present)
        return held | {self.format} if self.format else held or {_USUAL_FORMAT}

    def lacks(self, manifest: Manifest) -> bool:
        return self.format in (manifest.other_formats or ())

    def may_lack(self, manifest: Manifest, source: ModelSource) -> bool:
        if manifest.other_formats is not None or not self.asks_again:
            return False
        paths = [file.path for file in manifest.files]
        if source.quantization:
            return not projectors(paths)
        return may_lack_format(paths, self.format or _USUAL_FORMAT)

    def with_format(self) -> "Purpose":
        return Purpose(self.format or _USUAL_FORMAT, self.is_adapter, self.asks_again)


ANY_PURPOSE = Purpose()
