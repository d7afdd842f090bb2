"""Looking at images, tagging them, and following a pull or a push."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import docker.errors
from msgspec import Struct

from builder.common.errors import WorkError
from builder.common.reporting import Reporter
from builder.engine.connection import Engine, event_error, watched
from builder.engine.content import content_digest
from builder.site.references import Reference

IDLE_SECONDS = 600

_ON_BUILD = re.compile(r"(?:/bin/sh -c #\(nop\) +)?ONBUILD (.*)")
_PUSHED = re.compile(r"\S+: digest: (sha256:[0-9a-f]{64}) size: ")


class LocalImage(Struct, frozen=True):
    id: str  # differs between image stores, and `content` does not
    labels: dict[str, str]
    repo_digests: tuple[str, ...]  # some stores make one up for an image that no registry has
    architecture: str
    layers: tuple[str, ...]
    content: str
    tags: tuple[str, ...] = ()
    on_build: tuple[str, ...] = ()
    user: str = ""
    variables: tuple[str, ...] = ()  # the names that its ENV sets


class ListedImage(Struct, frozen=True):
    id: str
    tags: tuple[str, ...]
    digests: tuple[str, ...]
    labels: dict[str, str]
    size: int  # with the layers that it shares


def list_images(engine: Engine, label: str) -> list[ListedImage]:
    """The images with this label, without the intermediate ones of a build."""

    def named(names: Iterable[str] | None) -> tuple[str, ...]:
        return tuple(sorted(name for name in names or () if "<none>" not in name))

    with engine.calling("list images"):
        listed = engine.api.images(filters={"label": label})
    images = {
        each["Id"]: ListedImage(
            each["Id"],
            _tags(named(each["RepoTags"])),
            named(each["RepoDigests"]),
            each["Labels"],
            each["Size"],
        )
        for each in listed
    }
    return sorted(images.values(), key=lambda image: (image.tags, image.id))


def _tags(names: Iterable[str]) -> tuple[str, ...]:
    """The containerd store also lists the digest that an image was pulled by as a tag."""
    return tuple(name for name in names if "@" not in name)


def history(engine: Engine, image_id: str) -> list[str]:
    """What made each step of the image, newest first."""
    with engine.calling(f"read the history of {image_id}"):
        return [str(step.get("CreatedBy") or "") for step in engine.api.history(image_id) or ()]


def triggers(engine: Engine, image: LocalImage) -> tuple[str, ...]:
    """An image's ONBUILD lines. Podman shows them only in the history, with those that have run."""
    if not engine.is_podman:
        return image.on_build
    return tuple(found[1] for step in history(engine, image.id) if (found := _ON_BUILD.match(step)))


def find_image(engine: Engine, name: str) -> LocalImage | None:
    with engine.calling(f"inspect {name}"):
        try:
            found = engine.api.inspect_image(name)
        except docker.errors.NotFound:
            return None
    config = found.get("Config") or {}
    layers = tuple((found.get("RootFS") or {}).get("Layers") or ())
    labels = config.get("Labels")
    # The containerd store shows no settings of an image whose layers it holds only unpacked.
    if not (labels or layers or found.get("Architecture")) and (
        trial := engine.inspect_trial(name)
    ):
        labels = trial["Config"].get("Labels")
    return LocalImage(
        id=found["Id"],
        labels=labels or {},
        repo_digests=tuple(found.get("RepoDigests") or ()),
        architecture=found.get("Architecture") or "",
        layers=layers,
        content=content_digest(layers, config),
        tags=_tags(found.get("RepoTags") or ()),
        on_build=tuple(config.get("OnBuild") or ()),
        user=config.get("User") or "",
        variables=tuple(each.partition("=")[0] for each in config.get("Env") or ()),
    )


def add_tag(engine: Engine, name: str, tag: Reference) -> None:
    with engine.calling(f"tag {name} as {tag}"):
        engine.api.tag(name, tag.repository, tag.tag or "latest", force=True)


def remove_tag(engine: Engine, tag: str, *, force: bool = False, prune: bool = False) -> None:
    """Remove a tag: with `force` even if a container uses it, with `prune` its build cache too."""
    with engine.calling(f"remove the tag {tag}"):
        engine.api.remove_image(tag, force=force, noprune=not prune)


def follow_transfer(
    events: Iterable[Mapping[str, Any]], action: str, reporter: Reporter
) -> str | None:
    """Read a pull's or a push's events to their end. Returns the digest that a push was given."""

    def give_up() -> None:
        raise WorkError(f"could not {action}: timed out, with no progress in {IDLE_SECONDS} s")

    digest: str | None = None
    latest: dict[str, str] = {}
    for event in watched(events, IDLE_SECONDS, give_up):
        if reason := event_error(event):
            raise WorkError(f"could not {action}: {reason}")
        layer, status = event.get("id", ""), event.get("status", "")
        declared = _PUSHED.match(status)  # not every engine sends `aux`
        digest = (event.get("aux") or {}).get("Digest") or (declared[1] if declared else digest)
        if status and latest.get(layer) != status:
            latest[layer] = status
            reporter.output(f"{layer}: {status}" if layer else status)
    return digest
