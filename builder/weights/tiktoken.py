"""tiktoken://: one of OpenAI's vocabularies, as a store with one file."""

from builder.model.vocabularies import vocabulary
from builder.recipe.source import ModelSource
from builder.weights.checksums import Checksum
from builder.weights.hub_client import Hub, HubClient
from builder.weights.store import Access, Listing, RemoteFile, Store, Write


class Tiktoken(Store):
    mismatch_fix = "check that the mirror and the proxy pass the file on unchanged"

    def __init__(self, source: ModelSource, access: Access) -> None:
        self._wanted = vocabulary(source)
        folder = self._wanted.url.rpartition("/")[0]
        self._client = HubClient(Hub((folder,), "", ""), source, access)

    def listing(self, commit: str | None) -> Listing:
        wanted = self._wanted
        checksum = Checksum("sha256", wanted.sha256)
        return Listing((RemoteFile.hashed(wanted.file, wanted.size, checksum),))

    def download(self, file: RemoteFile, start: int, write: Write) -> None:
        self._client.download(f"/{file.path}", start, file.path, write)

    def close(self) -> None:
        self._client.close()
