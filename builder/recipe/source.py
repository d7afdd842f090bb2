"""Where a model's weights come from, and the folder they live in on this host."""

import hashlib
import os
import re
from pathlib import Path, PurePath
from typing import Literal

import msgspec

from builder.common.errors import InputError

Scheme = Literal["hf", "s3", "bos", "modelscope", "tiktoken", "local"]

_FORMS = "hf://ORG/NAME, modelscope://ORG/NAME, s3://BUCKET/PREFIX, bos://BUCKET/PREFIX or a folder"
_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):(/*)(.*)")
# No name starts with "_", which leaves those folders of models_dir free for the other stores.
_REPOSITORY = re.compile(r"[^\W_][\w.-]{0,95}/\w[\w.-]{0,95}")
_BUCKET = r"[A-Za-z0-9][A-Za-z0-9._-]{1,254}"
_WEB_PAGE = r"https?://(?:www\.)?(?:(huggingface\.co|hf\.co)|modelscope\.(?:cn|ai)/models)/([\w.-]+/[\w.-]+)"
_SNAPSHOT = r"(.*)/models--(?:[^/]+?--)?([^/]+)/snapshots/[^/]+"
GGUF_SUFFIX = re.compile(r"(?:-\d{5}-of-(00\d{3}))?\.gguf$", re.IGNORECASE)
_LONGEST_FOLDER_NAME = 200  # bytes; file systems stop at 255


class ModelSource(msgspec.Struct, frozen=True):
    scheme: Scheme
    location: str  # ORG/NAME on a hub, BUCKET/KEY in an object store, or a folder's path
    revision: str | None = None
    quantization: str | None = None  # which of a repository's GGUF files, such as Q4_K_M

    def __str__(self) -> str:
        if self.scheme == "local":
            return self.location
        chosen = f":{self.quantization}" if self.quantization else ""
        revision = f"@{self.revision}" if self.revision else ""
        return f"{self.scheme}://{self.location}{chosen}{revision}"

    @property
    def name(self) -> str:
        """The last part of the path, which is the name a model is served under by default."""
        snapshot = re.fullmatch(_SNAPSHOT, self.location)
        name = snapshot[2] if snapshot else PurePath(self.location).name
        return (GGUF_SUFFIX.sub("", name) if self.is_gguf_file else name) or "model"

    @property
    def is_gguf_file(self) -> bool:
        return self.scheme == "local" and GGUF_SUFFIX.search(self.location) is not None

    def gguf_files(self) -> list[Path]:
        """Every part of a local GGUF file, in order."""
        path, split = Path(self.location), GGUF_SUFFIX.search(self.location)
        if not (split and split[1]):
            return [path]
        parts = range(1, max(1, int(split[1])) + 1)
        return [path.with_name(f"{self.name}-{n:05}-of-{split[1]}.gguf") for n in parts]

    def folder(self, models_dir: Path) -> Path:
        """Where the weights live. No two sources share a folder, and none lies inside another's."""
        if self.scheme == "local":
            return Path(self.location)
        if self.scheme in ("s3", "bos", "tiktoken"):
            return models_dir / f"_{self.scheme}" / _folder_name(self.location)
        root = models_dir if self.scheme == "hf" else models_dir / f"_{self.scheme}"
        organisation, name = self.location.split("/")
        suffix = f"@{_folder_name(self.revision, room=100)}" if self.revision else ""
        chosen = f"+{self.quantization}" if self.quantization else ""
        return root / organisation / f"{name}{chosen}{suffix}"


def parse_source(text: str, relative_to: Path | None = None) -> ModelSource:
    """Read a model source. A relative folder is taken from `relative_to`, if that is given."""
    text = text.strip()
    if not text or re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", text):
        raise InputError(f"{text!r} is not a model source", fix=f"write {_FORMS}")
    uri = _URI.fullmatch(text)
    scheme, slashes, rest = (uri[1].lower(), uri[2], uri[3].rstrip("/")) if uri else ("", "", "")
    if slashes and re.match(r"[^/]*:.*@", rest):
        raise InputError(
            f"the {scheme}:// model source holds a password or a key",
            fix="take it out, and pass credentials through the environment",
        )
    match scheme, slashes:
        case "hf", "//":
            return _in_hub("hf", rest)
        case "modelscope", "//":
            return _in_hub("modelscope", rest)
        case "tiktoken", "//" if re.fullmatch(r"\w+", rest):  # a vocabulary, and not a model
            return ModelSource("tiktoken", rest)
        case "s3", "//":
            return _in_bucket("s3", rest)
        case "bos", "//" | "/":  # Baidu's own tools write both
            return _in_bucket("bos", rest)
    if slashes or scheme in ("hf", "modelscope", "s3", "bos"):
        raise _not_a_source(text)
    path = os.path.expanduser(text)
    return ModelSource("local", os.path.normpath(os.path.join(relative_to or "", path)))


def is_cache_link(path: Path) -> bool:
    """Whether this is a file of a snapshot in a Hugging Face cache: a link to one of its blobs."""
    if not (os.path.islink(path) and re.fullmatch(r"(\.\./)+blobs/\w+", os.readlink(path))):
        return False
    snapshot = re.match(_SNAPSHOT, os.path.realpath(path.parent))
    return bool(snapshot and path.is_file() and path.resolve().is_relative_to(snapshot[1]))


def cache_mounts(folder: Path, mounted_at: str) -> dict[str, Path]:
    """What a container needs beside a snapshot to follow its links, by the path that it needs."""
    if not re.match(_SNAPSHOT, os.path.realpath(folder)):
        return {}
    blobs = {}
    for link in filter(is_cache_link, sorted(folder.rglob("*"))):
        inside = PurePath(mounted_at, link.parent.relative_to(folder), link.readlink())
        blobs[PurePath(os.path.normpath(inside))] = link.resolve()
    folders = {(inside.parent, blob.parent) for inside, blob in blobs.items()}
    # A blob may itself be a link, into a store that all repositories share.
    if len(folders) == 1 and all(inside.name == blob.name for inside, blob in blobs.items()):
        blobs = dict(folders)
    return {str(inside): blob for inside, blob in blobs.items()}


def _in_hub(scheme: Scheme, rest: str) -> ModelSource:
    chosen = re.search(r":([A-Za-z0-9][\w.-]{0,39})(?=@|$)", rest, re.ASCII)
    repository, at, revision = rest.replace(chosen[0] if chosen else "", "", 1).partition("@")
    if not _REPOSITORY.fullmatch(repository) or ".." in repository:
        raise InputError(
            f"'{scheme}://{rest}' does not name a repository",
            fix=f"write {scheme}://ORG/NAME, with @REVISION or a GGUF's :Q4_K_M if you wish",
        )
    if at and (not re.fullmatch(r"\w[\w./+-]*", revision) or ".." in revision):
        raise InputError(
            f"'{revision}' is not a revision of {scheme}://{repository}",
            fix="put a branch, a tag or a commit after the @",
        )
    return ModelSource(scheme, repository, revision or None, chosen[1].upper() if chosen else None)


def _in_bucket(scheme: Scheme, rest: str) -> ModelSource:
    bucket, *parts = rest.split("/")
    if not re.fullmatch(_BUCKET, bucket) or any(part in ("", ".", "..") for part in parts):
        raise InputError(
            f"'{scheme}://{rest}' does not name a prefix or an object in a bucket",
            fix=f"write {scheme}://BUCKET/PREFIX, with no empty, '.' or '..' part",
        )
    return ModelSource(scheme, rest)


def _not_a_source(text: str) -> InputError:
    fix = f"write {_FORMS}"
    if page := re.match(_WEB_PAGE, text):
        fix = f"did you mean '{'hf' if page[1] else 'modelscope'}://{page[2]}'?"
    # The query of a signed link is a secret.
    return InputError(f"'{text.partition('?')[0]}' is not a model source", fix=fix)


def _folder_name(path: str, room: int = _LONGEST_FOLDER_NAME) -> str:
    """One folder name for a path: "/" becomes "+", and what would upset a mount is escaped."""
    name = re.sub(r"[^\w./\x80-\U0010ffff-]", lambda odd: f"%{ord(odd[0]):02X}", path)
    name = name.replace("/", "+")
    if len(name.encode()) <= room:
        return name
    digest = hashlib.sha256(path.encode()).hexdigest()[:16]
    return f"{name.encode()[: room - 17].decode(errors='ignore')}={digest}"
