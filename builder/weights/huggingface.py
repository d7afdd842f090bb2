"""hf://: the Hugging Face Hub and its mirrors.

huggingface_hub supplies the saved login. Its downloader is not used: it checks sizes and not
hashes, starts a file afresh after a kill, and can be given a CA only for the whole process.
"""

import re
from contextlib import AbstractContextManager
from urllib.parse import quote

import msgspec

from builder.errors import HostError, InputError, WorkError
from builder.recipe.source import ModelSource
from builder.weights.checksums import Checksum, checksum
from builder.weights.hub_client import Hub, HubClient
from builder.weights.store import Access, Listing, RemoteFile, Stream

HUB = Hub(
    ("https://huggingface.co", "https://hf.co"),
    "HF_ENDPOINT",
    "HF_TOKEN",
    timeout_variable="HF_HUB_DOWNLOAD_TIMEOUT",
)


class _Lfs(msgspec.Struct):
    oid: str | None = None
    sha256: str | None = None


class _Sibling(msgspec.Struct, rename="camel"):
    rfilename: str
    size: int | None = None
    blob_id: str | None = None
    lfs: _Lfs | None = None


class _Revision(msgspec.Struct):
    sha: str
    siblings: list[_Sibling] | None = None


class _TreeEntry(msgspec.Struct):
    type: str
    path: str
    size: int = 0
    oid: str | None = None
    lfs: _Lfs | None = None


class HuggingFace:
    mismatch_fix = "the mirror or a proxy serves other bytes than it lists; try another"

    def __init__(self, source: ModelSource, access: Access) -> None:
        if access.enabled("HF_HUB_OFFLINE"):
            raise HostError(
                "the Hub is needed, and HF_HUB_OFFLINE is set",
                where=source,
                fix="unset it, or set model.source to a folder",
            )
        self._source = source
        self._client = HubClient(HUB, source, access, _saved_token)
        self._commit = ""

    def listing(self, commit: str | None) -> Listing:
        api = f"/api/models/{self._source.location}"
        wanted = quote(commit or self._source.revision or "main", safe="")
        revision, _ = self._client.json(f"{api}/revision/{wanted}?blobs=true", _Revision)
        if not re.fullmatch(r"\w{7,64}", revision.sha):
            raise WorkError("the Hub did not name a commit", where=self._source)
        self._commit = revision.sha
        siblings = revision.siblings or []
        if siblings and all(s.size is not None and (s.blob_id or s.lfs) for s in siblings):
            files = [_file(s.rfilename, s.size or 0, s.blob_id, s.lfs) for s in siblings]
        else:  # some mirrors give sizes and hashes only in the tree
            files = self._tree(f"{api}/tree/{self._commit}")
        return Listing(tuple(files), self._commit)

    def checksum(self, file: RemoteFile) -> Checksum | None:
        return file.checksum

    def open(self, file: RemoteFile, start: int) -> AbstractContextManager[Stream]:
        path = f"/{self._source.location}/resolve/{self._commit}/{quote(file.path)}"
        return self._client.stream(path, start, file.path)

    def close(self) -> None:
        self._client.close()

    def _tree(self, path: str) -> list[RemoteFile]:
        files: list[RemoteFile] = []
        query, asked = "recursive=true&expand=false", set()
        while query:
            if query in asked:
                raise WorkError("the Hub's listing goes round in a circle", where=self._source)
            asked.add(query)
            entries, query = self._client.json(f"{path}?{query}", list[_TreeEntry])
            files += [_file(e.path, e.size, e.oid, e.lfs) for e in entries if e.type == "file"]
        return files


def _file(path: str, size: int, blob: str | None, lfs: _Lfs | None) -> RemoteFile:
    # The git blob of a large file is only its pointer.
    expected = checksum("sha256", lfs.sha256 or lfs.oid) if lfs else checksum("git-sha1", blob)
    return RemoteFile(path, size, expected.value if expected else "", expected)


def _saved_token() -> str | None:
    """The token of `hf auth login`."""
    from huggingface_hub import get_token

    try:
        return get_token()
    except (OSError, UnicodeError):
        fix = "run `hf auth login` again, or set HF_TOKEN"
        raise InputError("the saved Hugging Face login cannot be read", fix=fix) from None
