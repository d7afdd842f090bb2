"""Image references: REGISTRY/PATH:TAG@DIGEST."""

import hashlib
import re
from collections.abc import Mapping

from msgspec import Struct

from builder.common.errors import InputError
from builder.common.masking import mask
from builder.site.settings import Site, mirrored

DOCKER_HUB = "docker.io"

_DOCKER_HUB_ALIASES = ("index.docker.io", "registry-1.docker.io")
_HOST = r"(?:[A-Za-z0-9](?:[A-Za-z0-9.-]*[A-Za-z0-9])?|\[[0-9A-Fa-f:]+\])(?::[0-9]+)?"
_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_TAG = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}"
_REST = rf"({_PART}(?:/{_PART})*)(?::({_TAG}))?(?:@(sha256:[0-9a-f]{{64}}))?"


class Reference(Struct, frozen=True):
    registry: str  # empty where the text named none
    path: str
    tag: str = ""
    digest: str = ""

    def __str__(self) -> str:
        return self.repository + _suffix(":", self.tag) + _suffix("@", self.digest)

    @property
    def repository(self) -> str:
        return f"{self.registry}/{self.path}" if self.registry else self.path

    @property
    def host(self) -> str:
        return self.registry or DOCKER_HUB

    def exact(self) -> "Reference":
        """The name without its tag, if it has a digest."""
        return Reference(self.registry, self.path, "", self.digest) if self.digest else self

    def qualified(self) -> "Reference":
        """The same image, with the parts that Docker would assume written out."""
        is_official = self.host == DOCKER_HUB and "/" not in self.path
        path = f"library/{self.path}" if is_official else self.path
        return Reference(self.host, path, self.tag, self.digest)


def _suffix(mark: str, text: str) -> str:
    return mark + text if text else ""


def parse_reference(text: str, where: object = None) -> Reference:
    first, slash, rest = text.partition("/")
    has_registry = slash and (re.search(r"[.:A-Z]", first) or first == "localhost")
    registry, rest = (first, rest) if has_registry else ("", text)
    found = re.fullmatch(_REST, rest) if len(text) < 512 else None
    if found is None or len(found[1]) > 255 or (registry and not re.fullmatch(_HOST, registry)):
        shown = mask(text, re.findall(r"([^/]*)@(?!sha256:)", text))
        raise InputError(
            f"'{shown}' is not an image reference",
            where=where,
            fix="write [HOST/]NAME[:TAG], with no https://, NAME in lower case and no '+' in TAG",
        )
    return Reference(registry, found[1], found[2] or "", found[3] or "")


def mirrored_reference(reference: Reference, mirrors: Mapping[str, str]) -> Reference:
    """`reference` at its mirror. One for `docker.io` also serves names with no registry."""
    for spelling in (str(reference), str(reference.qualified())):
        if (moved := mirrored(spelling, mirrors)) != spelling:
            return parse_reference(moved, "the site's 'mirrors'")
    return reference


def needs_signature(site: Site, image: Reference) -> bool:
    """Whether the site lists trusted keys, and `image` is in its registry, in any spelling."""
    if not (site.signing.trusted and site.registry):
        return False
    inside = parse_reference(f"{site.registry.rstrip('/')}/x", "the site's 'registry'")
    return f"{_place(image)}/".startswith(_place(inside).removesuffix("x"))


def is_unchecked_tag(site: Site, image: str) -> bool:
    """Whether an engine that pulls `image` by itself could get what the site would refuse."""
    return (
        bool(site.signing.trusted)
        and "@" not in image
        and needs_signature(site, parse_reference(image))
    )


def _place(image: Reference) -> str:
    host = image.host.lower().removesuffix(":443")
    host = DOCKER_HUB if host in _DOCKER_HUB_ALIASES else host
    return Reference(host, image.path).qualified().repository


def slug(name: str) -> str:
    """`name` in the letters that images and containers allow. Distinct names stay distinct."""
    if re.fullmatch(_PART, name):
        return name
    kept = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
    digest = hashlib.sha256(name.encode(errors="surrogateescape")).hexdigest()[:6]
    return f"{kept}-{digest}" if kept else digest
