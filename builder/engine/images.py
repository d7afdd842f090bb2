"""Looking at images, and pulling them."""

from collections.abc import Iterable, Mapping
from typing import Any

import docker.errors
from msgspec import Struct

from builder.engine.connection import Engine, event_error, watched
from builder.engine.logins import Login, with_login
from builder.errors import WorkError
from builder.image.reference import Reference
from builder.reporting import Reporter

IDLE_SECONDS = 600


class LocalImage(Struct, frozen=True):
    id: str
    labels: dict[str, str]
    repo_digests: tuple[str, ...]


def find_image(engine: Engine, name: str) -> LocalImage | None:
    with engine.calling(f"inspect {name}"):
        try:
            found = engine.api.inspect_image(name)
        except docker.errors.NotFound:
            return None
    labels = (found.get("Config") or {}).get("Labels") or {}
    return LocalImage(found["Id"], labels, tuple(found.get("RepoDigests") or ()))


def pull(engine: Engine, image: Reference, platform: str | None, reporter: Reporter) -> LocalImage:
    """Fails if the pull does, even where an older copy is here."""

    def attempt(login: Login) -> None:
        with engine.calling(f"pull {image}"):
            events = engine.api.pull(
                image.repository,
                tag=image.digest or image.tag or "latest",
                platform=platform,
                # Given no login at all, the SDK would look for one by itself.
                auth_config=login or {"serveraddress": image.host},
                stream=True,
                decode=True,
            )
            follow_transfer(events, f"pull {image}", reporter)

    with reporter.activity(f"Pulling {image}"):
        with_login(image.host, engine.environ, attempt)
    if (pulled := find_image(engine, str(image))) is None:
        raise WorkError(f"the engine ended the pull of {image} without the image")
    return pulled


def follow_transfer(
    events: Iterable[Mapping[str, Any]], action: str, reporter: Reporter
) -> dict[str, Any]:
    """Read a pull's or a push's events to their end. Returns the `aux` fields among them."""

    def give_up() -> None:
        raise WorkError(f"could not {action}: timed out, with no progress in {IDLE_SECONDS} s")

    aux: dict[str, Any] = {}
    latest: dict[str, str] = {}
    for event in watched(events, IDLE_SECONDS, give_up):
        if reason := event_error(event):
            raise WorkError(f"could not {action}: {reason}")
        aux |= event.get("aux") or {}
        layer, status = event.get("id", ""), event.get("status", "")
        if status and latest.get(layer) != status:
            latest[layer] = status
            reporter.output(f"{layer}: {status}" if layer else status)
    return aux
