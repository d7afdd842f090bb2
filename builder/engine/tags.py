"""A repository's tags, and what each names now. No engine can list them."""

import hashlib
import re
from typing import TypeVar
from urllib.parse import urlsplit

import msgspec
import requests
from msgspec import Struct

from builder.common.errors import WorkError
from builder.engine.registry_http import RegistryClient

T = TypeVar("T")

_PAGE_SIZE = 1000  # the most that ECR and Distribution accept
_MOST_PAGES = 2000


class _TagPage(Struct):
    tags: list[str] | None


class _IndexEntry(Struct):
    digest: str


class _ImageIndex(Struct):
    schemaVersion: int
    manifests: list[_IndexEntry] = []


class ImageRepository(RegistryClient):
    def tags(self) -> list[str]:
        tags: list[str] = []
        asked, query = set[str](), f"n={_PAGE_SIZE}"
        while query not in asked and len(asked) < _MOST_PAGES:
            asked.add(query)
            reply = self.request("GET", f"tags/list?{query}")
            tags += self._decoded(reply, _TagPage).tags or ()
            if "next" not in reply.links:
                return [tag for tag in tags if re.fullmatch(r"\w[\w.-]{0,127}", tag, re.ASCII)]
            # Only the link's query is followed, so a login never goes to a host that a link names.
            query = urlsplit(reply.links["next"]["url"]).query
        raise WorkError("the registry's list of tags does not end", where=self.image)

    def digest(self, tag: str) -> str | None:
        """What the tag names, or None if it is not there. Docker Hub counts no HEAD as a pull."""
        reply = self.request("HEAD", f"manifests/{tag}", may_be_absent=True)
        if not reply.ok:
            return None
        digest = reply.headers.get("Docker-Content-Digest", "")
        if re.fullmatch("sha256:[0-9a-f]{64}", digest):
            return digest
        reply = self.request("GET", f"manifests/{tag}")
        self._decoded(reply, _ImageIndex)
        return f"sha256:{hashlib.sha256(reply.content).hexdigest()}"

    def platform_digests(self, digest: str) -> list[str]:
        """The digests in an index. Podman may know an image only by one of them."""
        index = self._decoded(self.request("GET", f"manifests/{digest}"), _ImageIndex)
        return [each.digest for each in index.manifests]

    def _decoded(self, reply: requests.Response, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(reply.content, type=kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            fix = "check the name, and whether a proxy answers in the registry's place"
            message = "the answer is not that of a registry"
            raise WorkError(message, where=self.image, fix=fix) from error
