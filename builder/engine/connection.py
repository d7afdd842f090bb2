"""Reaching an engine, and turning the SDK's failures into ours."""

import http.client
import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import docker
import docker.errors
import requests
import urllib3
from docker.context import ContextAPI
from docker.utils import kwargs_from_env

from builder.common.errors import HostError, WorkError, root_cause
from builder.common.reporting import trace
from builder.engine.address import (
    PODMAN_SOCKET,
    context_name,
    engine_address,
    is_local_address,
)
from builder.engine.info import parse_info
from builder.engine.ssh import local_socket
from builder.hardware.probe import Probe
from builder.plan.engine import EngineInfo

T = TypeVar("T")

_CONNECT_TIMEOUT = 10
# Removing or committing a layer of several gigabytes takes minutes on a slow disk.
_CALL_TIMEOUT = 1800
_LOST = (
    requests.RequestException,
    urllib3.exceptions.HTTPError,
    http.client.HTTPException,
    OSError,
)


class _Client(docker.APIClient):
    is_podman = False

    def version(self, api_version: bool = True) -> dict[str, Any]:
        """The engine's version, which the SDK asks for as it connects. Sets `is_podman`."""
        reply: dict[str, Any] = super().version(api_version)
        self.is_podman = any("Podman" in part["Name"] for part in reply.get("Components") or ())
        return reply

    def _set_auth_headers(self, headers: dict[str, Any]) -> None:
        """Send no logins to a build, as bases are pulled first. The SDK would run every helper."""


class Engine:
    def __init__(self, api: docker.APIClient, url: str, environ: Mapping[str, str]) -> None:
        self.api: Any = api
        self.url = url
        self.environ = environ
        self._info: EngineInfo | None = None
        self._log_defaults: dict[str, str] | None = None

    @property
    def is_local(self) -> bool:
        return is_local_address(self.url)

    @property
    def context(self) -> str | None:
        """The Docker context that names this engine, and may hold its certificates."""
        return context_name(self.environ) if self.url == engine_address(self.environ) else None

    @property
    def is_podman(self) -> bool:
        return bool(self.api.is_podman)

    @property
    def client(self) -> str:
        """The command that this engine's users type."""
        return "podman" if self.is_podman else "docker"

    def describe(self) -> EngineInfo:
        if self._info is None:
            host = Probe(Path("/"), self.environ) if self.is_local else None
            with self.calling("describe itself"):
                self._info = parse_info(self.api.info(), host)
        return self._info

    def inspect_trial(self, image: str) -> dict[str, Any] | None:
        """Create, inspect and remove a container of `image`. None if the image is not here."""
        with self.calling(f"try a container of {image}"), suppress(docker.errors.NotFound):
            trial = self.api.create_container(image, entrypoint=["none"])
            try:
                return dict(self.api.inspect_container(trial))
            finally:
                self.api.remove_container(trial, v=True)
        return None

    def log_defaults(self, image: str) -> dict[str, str]:
        """The engine's default log options. Only a container shows them, so this needs `image`."""
        if self._log_defaults is None and (trial := self.inspect_trial(image)):
            self._log_defaults = trial["HostConfig"]["LogConfig"]["Config"] or {}
        return self._log_defaults or {}

    def entrypoint_of(self, image: str) -> tuple[str, ...] | None:
        """The image's ENTRYPOINT. None if the engine lacks the image, or hides its settings."""
        with self.calling(f"inspect {image}"), suppress(docker.errors.NotFound):
            if (found := self.api.inspect_image(image)).get("Architecture"):
                return tuple(found["Config"].get("Entrypoint") or ())
        return None

    def request(
        self, method: str, path: str, *, check: bool = True, **options: Any
    ) -> requests.Response:
        """Send a request that the SDK has no call for. No time limit; `check` raises errors."""
        # Podman's own calls go by its own version numbers.
        version = "4.0.0" if path.startswith("/libpod/") else self.api.api_version
        url = f"{self.api.base_url}/v{version}{path}"
        response: requests.Response = self.api.request(method, url, timeout=None, **options)
        if check:
            self.api._raise_for_status(response)
        return response

    @contextmanager
    def calling(self, action: str, where: object = None) -> Iterator[None]:
        """Turn the SDK's errors into ours. `action` finishes "the engine could not …"."""
        trace("engine", action)
        try:
            yield
        except docker.errors.APIError as error:
            reason = str(error.explanation or error).strip()
            raise WorkError(f"the engine could not {action}: {reason}", where=where) from error
        except docker.errors.DockerException as error:
            raise WorkError(f"could not {action}: {error}", where=where) from error
        except _LOST as error:
            raise HostError(
                f"lost the engine at {self.url} while asking it to {action}: {root_cause(error)}",
                fix="check `docker info`, then run this again",
            ) from error


def connect(environ: Mapping[str, str], url: str | None = None) -> Engine:
    """The engine at `url`, or else the one that `docker` would use, or else Podman."""
    address, context = url or engine_address(environ), None if url else context_name(environ)
    if address is None:
        raise HostError(
            f"there is no Docker context named '{context}'",
            fix="`docker context ls` shows them: correct DOCKER_CONTEXT, or `docker context use`",
        )
    try:
        certificates = ContextAPI.kwargs_from_context(context) if context else {}  # type: ignore[attr-defined, unused-ignore]
        variables = {**environ, "DOCKER_HOST": address}
        settings: dict[str, Any] = certificates | dict(kwargs_from_env(environment=variables))
        trace("engine", f"connect to {address}")
        if address.startswith("ssh://"):
            settings = {"base_url": local_socket(address)}
        api = _Client(**settings, version="auto", timeout=_CONNECT_TIMEOUT)
    except (docker.errors.DockerException, ValueError, *_LOST) as error:
        cause = root_cause(error)
        product = "Podman" if address.endswith("/podman.sock") else "Docker Engine"
        message = f"no {product} answers at {address}: {cause}"
        raise HostError(message, fix=_advice(address, cause)) from error
    api.timeout = _CALL_TIMEOUT
    return Engine(api, address, environ)


def connect_if_any(environ: Mapping[str, str]) -> Engine | None:
    with suppress(HostError):
        return connect(environ)
    return None


def _advice(address: str, cause: str) -> str:
    if address.startswith("ssh://"):
        return "`ssh HOST docker version` must work with no prompt: use a key and an agent"
    if address.endswith("/podman.sock"):
        user = "" if address.endswith(f"//{PODMAN_SOCKET}") else " --user"
        return f"turn on its socket: systemctl{user} enable --now podman.socket"
    if "Permission denied" in cause:
        return "add yourself to the 'docker' group, and log in again"
    return (
        "install Docker Engine (https://docs.docker.com/engine/install/) and start it, "
        "or point DOCKER_HOST at one"
    )


def watched(events: Iterable[T], idle_seconds: float, on_idle: Callable[[], None]) -> Iterator[T]:
    """`events`, with a call to `on_idle` after each silence: the SDK's streams never time out."""
    received: queue.Queue[tuple[T] | Exception | None] = queue.Queue(maxsize=1024)

    def read() -> None:
        try:
            for event in events:
                received.put((event,))
            received.put(None)
        except Exception as error:
            received.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            item = received.get(timeout=idle_seconds)
        except queue.Empty:
            on_idle()
            continue
        if item is None:
            return
        if isinstance(item, Exception):
            raise item
        yield item[0]


def event_error(event: Mapping[str, Any]) -> str | None:
    """The failure that an event of an HTTP 200 stream carries, under either of its keys."""
    if "errorDetail" not in event and "error" not in event:
        return None
    return str((event.get("errorDetail") or {}).get("message") or event.get("error") or "failed")
