"""A pushed image with no engine: reading its config, and tagging it as a Docker manifest."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import requests
from msgspec.structs import replace

from builder.common.errors import WorkError
from builder.engine.content import content_digest
from builder.engine.registry_http import RegistryClient
from builder.site.references import Reference

DOCKER_MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
_CONFIG = "application/vnd.docker.container.image.v1+json"
_LAYER = "application/vnd.docker.image.rootfs.diff.tar.gzip"
_PLATFORM_KEYS = ("os", "architecture")


def has_manifest(image: Reference, environ: Mapping[str, str]) -> bool:
    return _call("GET", image, environ, may_be_absent=True).ok


def has_docker_manifest(image: Reference, environ: Mapping[str, str]) -> bool:
    reply = _call("GET", image, environ, may_be_absent=True)
    return reply.ok and reply.json().get("mediaType") == DOCKER_MANIFEST


def read_origin(
    image: Reference, platform: str, environ: Mapping[str, str]
) -> tuple[dict[str, str], list[str]]:
    """A pushed image's labels, and what made each of its steps, newest first."""
    with _config(image, platform, environ) as config:
        steps = [str(step.get("created_by", "")) for step in config.get("history") or ()]
        return dict(config.get("config", {}).get("Labels") or {}), steps[::-1]


def read_content(image: Reference, platform: str, environ: Mapping[str, str]) -> str:
    """What `LocalImage.content` would be after a pull."""
    with _config(image, platform, environ) as config:
        return content_digest(config["rootfs"]["diff_ids"], config.get("config") or {})


@contextmanager
def _config(image: Reference, platform: str, environ: Mapping[str, str]) -> Iterator[Any]:
    try:
        blob = replace(image, digest=_manifest_for(image, platform, environ)["config"]["digest"])
        yield _call("GET", blob, environ, is_blob=True).json()
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise WorkError("what the registry holds here is not an image", where=image) from error


def tag_as_docker_manifest(
    pushed: Reference, tag: str, platform: str, environ: Mapping[str, str]
) -> str:
    """Tag the same layers with a Docker manifest, and give its digest.

    Podman and the containerd store push OCI ones.
    """
    manifest = _manifest_for(pushed, platform, environ)
    kinds = {layer["mediaType"] for layer in manifest["layers"]}
    if others := sorted(kind for kind in kinds if not kind.endswith("gzip")):
        raise WorkError(
            f"a Docker manifest takes only gzip layers, and this image has {others[0]}",
            where=pushed,
            fix="push it from an engine with Docker's classic image store, which uses gzip",
        )
    docker_manifest = {
        "schemaVersion": 2,
        "mediaType": DOCKER_MANIFEST,
        "config": _descriptor(manifest["config"], _CONFIG),
        "layers": [_descriptor(layer, _LAYER) for layer in manifest["layers"]],
    }
    body = json.dumps(docker_manifest).encode()
    _call("PUT", replace(pushed, tag=tag, digest=""), environ, body=body)
    return f"sha256:{hashlib.sha256(body).hexdigest()}"


def _manifest_for(image: Reference, platform: str, environ: Mapping[str, str]) -> Any:
    manifest = _call("GET", image, environ).json()
    if "manifests" not in manifest:
        return manifest
    one = replace(image, tag="", digest=_digest_for(manifest, platform, image))
    return _call("GET", one, environ).json()


def _digest_for(index: dict[str, Any], platform: str, image: Reference) -> str:
    for each in index["manifests"]:
        if platform.split("/")[:2] == [each.get("platform", {}).get(k) for k in _PLATFORM_KEYS]:
            return str(each["digest"])
    raise WorkError(f"the registry's image has no manifest for {platform}", where=image)


def _descriptor(blob: dict[str, Any], media_type: str) -> dict[str, Any]:
    return {"mediaType": media_type, "size": blob["size"], "digest": blob["digest"]}


def _call(
    method: str,
    image: Reference,
    environ: Mapping[str, str],
    *,
    body: bytes | None = None,
    may_be_absent: bool = False,
    is_blob: bool = False,
) -> requests.Response:
    resource = f"{'blobs' if is_blob else 'manifests'}/{image.digest or image.tag or 'latest'}"
    headers = {"Content-Type": DOCKER_MANIFEST} if body else {}
    client = RegistryClient(image, environ)
    return client.request(method, resource, may_be_absent=may_be_absent, data=body, headers=headers)
