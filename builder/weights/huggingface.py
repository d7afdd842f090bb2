"""hf://: the Hugging Face Hub and its mirrors.

huggingface_hub downloads the weights where the Hub offers Xet. Small files, and all files of a
mirror, come over plain HTTP with our own reader, which is faster there and resumes after a kill.
"""

import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import msgspec

from builder.common.errors import HostError, InputError, WorkError
from builder.common.reporting import Advance
from builder.recipe.source import ModelSource
from builder.weights.checksums import checksum
from builder.weights.hub_cache import HubCache
from builder.weights.hub_client import Hub, HubClient, NotFoundError, T
from builder.weights.store import Access, Listing, RemoteFile, Store, Write

HUB = Hub(
    ("https://huggingface.co", "https://hf.co"),
    "HF_ENDPOINT",
    "HF_TOKEN",
    timeout_variable="HF_HUB_DOWNLOAD_TIMEOUT",
)
SMALLEST_FOR_XET = 16 << 20  # below this, its extra requests cost more than they save
LARGEST_FOR_HTTP = 50 * 10**9  # the Hub serves a larger file only through Xet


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


class HuggingFace(Store):
    mismatch_fix = "the mirror or a proxy serves other bytes than it lists; try another"

    def __init__(self, source: ModelSource, access: Access) -> None:
        self._source = source
        self._client = HubClient(HUB, source, access, _saved_token)
        self._cache = HubCache(source, access)
        self._access = access
        self.is_offline = access.enabled("HF_HUB_OFFLINE")
        self._xet_failed = False
        self._api = f"/api/models/{source.location}"
        self._branch = source.revision or "main"
        self._commit = ""

    def listing(self, commit: str | None) -> Listing:
        if self.is_offline:
            if not (cached := self._cache.listing(commit or self._branch)):
                raise self._offline_error()
            self._commit = cached.commit or ""
            return cached
        revision = self._ask_at(commit, self._revision) if commit else self._revision(self._branch)
        if not re.fullmatch(r"\w{7,64}", revision.sha):
            raise WorkError("the Hub did not name a commit", where=self._source)
        self._commit = revision.sha
        siblings = revision.siblings or []
        if siblings and all(s.size is not None and (s.blob_id or s.lfs) for s in siblings):
            files = [_file(s.rfilename, s.size or 0, s.blob_id, s.lfs) for s in siblings]
        else:  # some mirrors give sizes and hashes only in the tree
            files = self._ask_at(self._commit, self._tree)
        return Listing(tuple(files), self._commit)

    def cached(self, file: RemoteFile) -> Path | None:
        return self._cache.find(file, self._commit)

    def download_whole(self, file: RemoteFile, target: Path, advance: Advance) -> None:
        if not self._uses_xet(file):
            return
        from builder.weights.xet import download_with_xet

        try:
            download_with_xet(
                target,
                advance,
                self._access.ca_file,
                repo_id=self._source.location,
                filename=file.path,
                revision=self._commit,
                endpoint=self._client.endpoint,
                token=self._client.token or False,
            )
        except Exception as error:  # its errors share no base class, and may quote an address
            advance(0)
            self._xet_failed = True
            message = f"Xet failed for {file.path} with {type(error).__name__}; trying plain HTTP"
            self._access.reporter.warn(message)

    def download(self, file: RemoteFile, start: int, write: Write) -> None:
        if self.is_offline:
            raise self._offline_error()
        self._client.download(self._path(file), start, file.path, write)

    def download_range(self, file: RemoteFile, start: int, size: int, write: Write) -> None:
        if self.is_offline:
            raise self._offline_error()
        self._client.download(self._path(file), start, file.path, write, last=start + size - 1)

    def close(self) -> None:
        self._client.close()

    def _path(self, file: RemoteFile) -> str:
        return f"/{self._source.location}/resolve/{self._commit}/{quote(file.path)}"

    def _uses_xet(self, file: RemoteFile) -> bool:
        if self.is_offline or self._access.enabled("HF_HUB_DISABLE_XET"):
            return False
        if file.size > LARGEST_FOR_HTTP:
            return True
        # A mirror passes on the Hub's Xet address, and to follow that would go around the mirror.
        if self._client.is_mirror or self._xet_failed or file.size < SMALLEST_FOR_XET:
            return False
        return "X-Xet-Hash" in self._client.head(self._path(file), file.path)

    def _offline_error(self) -> HostError:
        return HostError(
            "HF_HUB_OFFLINE is set, and the Hugging Face cache does not hold the whole model",
            where=self._source,
            fix="unset it, or set model.source to a folder",
        )

    def _ask_at(self, commit: str, ask: Callable[[str], T]) -> T:
        """`ask(commit)`. For a mirror that lists only branches, the branch if it is at `commit`."""
        try:
            return ask(commit)
        except NotFoundError:
            answer = ask(self._branch)
            if self._revision(self._branch).sha != commit:
                raise
            return answer

    def _revision(self, name: str) -> _Revision:
        path = f"{self._api}/revision/{quote(name, safe='')}?blobs=true"
        return self._client.json(path, _Revision)[0]

    def _tree(self, name: str) -> list[RemoteFile]:
        path = f"{self._api}/tree/{quote(name, safe='')}"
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
    return RemoteFile.hashed(path, size, expected)


def _saved_token() -> str | None:
    """The token of `hf auth login`."""
    from huggingface_hub import get_token

    try:
        return get_token()
    except (OSError, UnicodeError) as error:
        fix = "run `hf auth login` again, or set HF_TOKEN"
        raise InputError("the saved Hugging Face login cannot be read", fix=fix) from error
