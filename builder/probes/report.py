"""What `imgkit test` reports. Users send it to strangers, so it holds nothing private."""

import re
from collections.abc import Iterable

from msgspec import Struct

from builder.common.masking import mask, mask_likely_secrets
from builder.plan.findings import Level, Memory

_PUBLIC_REGISTRIES = ("docker.io", "ghcr.io", "quay.io", "nvcr.io", "public.ecr.aws")
_LONGEST_QUOTE = 300
_PRIVATE = {
    r"\b[a-z][a-z0-9+]*://[^\s'\"]+": "URL",
    r"(?<![\w/<])(?!/v1/)~?(?:/[^\s/'\"<>]+){2,}": "PATH",
    r"\b\d{1,3}(?:\.\d{1,3}){3}\b|\[[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*\]": "HOST",
    r"\b[a-z][\w.-]*(?<!\.py)(?=:\d{4,5}\b)|(?<=host=')[^']+": "HOST",
    r"\b[\w.-]+\.(?:internal|local|lan|corp|svc|com|net|org|io|cn)\b": "HOST",
}


class Verdict(Struct, frozen=True):
    level: Level
    message: str
    fix: str = ""


class ProbeResult(Struct, frozen=True):
    name: str
    level: Level
    message: str
    fix: str = ""


class ProbeReport(Struct, frozen=True, kw_only=True):
    """The results, and what they were taken on. None means that a fact is not known."""

    ok: bool  # no probe is an error
    probes: tuple[ProbeResult, ...]
    offers: tuple[str, ...]  # the kinds of request that it takes
    model: str | None
    server: str | None
    server_version: str | None
    image: str | None
    base: str | None
    card: str | None
    cards: int | None
    driver: str | None
    context: int | None
    kv_tokens: int | None  # that the server says its cache holds
    estimate: Memory
    imgkit_version: str


def anonymous(text: str, private: Iterable[str]) -> str:
    """A server's words on one short line, without `private` ones, secrets, hosts and paths."""
    text = " ".join(mask(text, private).split())[: 4 * _LONGEST_QUOTE]
    text = mask_likely_secrets(text)
    for pattern, placeholder in _PRIVATE.items():
        text = re.sub(pattern, placeholder, text, flags=re.IGNORECASE)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"


def public_image(reference: str) -> str:
    """An image's reference, without a private registry and the folders in it."""
    host, slash, _ = reference.partition("/")
    is_private = slash and re.search(r"[.:]|^localhost$", host) and host not in _PUBLIC_REGISTRIES
    return reference.rpartition("/")[2] if is_private else reference


def public_model(name: str) -> str:
    """A served name, without the folders of one that is a path or a bucket's URI."""
    return name if re.fullmatch(r"\w[^/]*/[^/]+", name) else name.rstrip("/").rpartition("/")[2]
