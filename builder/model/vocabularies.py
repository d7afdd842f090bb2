"""The vocabularies that a server would otherwise download as it starts, each with its hash."""

from msgspec import Struct

from builder.common.errors import InputError
from builder.recipe.source import ModelSource

ORIGIN = "https://openaipublic.blob.core.windows.net"


class Vocabulary(Struct, frozen=True):
    file: str
    size: int
    sha256: str  # the openai-harmony library takes no other file

    @property
    def url(self) -> str:
        return f"{ORIGIN}/encodings/{self.file}"


VOCABULARIES = {
    "o200k_base": Vocabulary(
        "o200k_base.tiktoken",
        3_613_922,
        "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
    ),
}


def vocabulary(source: ModelSource) -> Vocabulary:
    if source.location not in VOCABULARIES:
        fix = f"choose from: {', '.join(VOCABULARIES)}"
        raise InputError("imgkit knows no such vocabulary", where=source, fix=fix)
    return VOCABULARIES[source.location]
