"""Sending requests to a running server: directly, or from inside its container."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from builder.client import Silent, Transport, Unreachable, get_text, http_transport
from builder.client.tls import fingerprint_at, fingerprint_in
from builder.common.errors import WorkError
from builder.engine import containers
from builder.engine.lines import split_lines
from builder.plan.launch import (
    LOOPBACK,
    MODEL_LABEL,
    URL_LABEL,
    http_url,
    is_loopback,
    is_wildcard,
)
from builder.recipe.project import inside_file
from builder.servers.recognition import recognise_server
from builder.servers.runtime import RouteQuery, RuntimeFacts, runtime_facts
from builder.service.instances import Instance, running_instance
from builder.service.record import recorded_adapters, recorded_plan
from builder.workspace import Workspace

_KEY = "IMGKIT_REQUEST_KEY"
# Runs request.py with its arguments or, in an image that has no Python, has curl do the same.
_REQUEST = r"""
python=$(command -v python3 || command -v python) && exec "$python" -c "$@"
key=$(printenv "$3")
printf '%s\n' "${key:+Authorization: Bearer $key}" |
    curl -sNik --noproxy '*' -H @- -H Expect: -H Content-Type:application/json \
        ${4:+-d "$4"} "$2" |
    { read -r _ code _; echo "$code"; while read -r h && [ ${#h} -gt 1 ]; do :; done; cat; }
"""
# Prints the certificate that a host and port present, with the first tool that the image has.
_CERTIFICATE = r"""
ask='import socket, ssl, sys
socket.setdefaulttimeout(5)
print(ssl.get_server_certificate((sys.argv[1], int(sys.argv[2]))))'
python3 -c "$ask" "$1" "$2" || python -c "$ask" "$1" "$2" ||
    timeout 5 openssl s_client -connect "$3" </dev/null ||
    curl -sk -m 5 --noproxy '*' -o /dev/null -w '%{certs}' "https://$3"
"""


class UnknownCertificate(WorkError):
    """Something answers over TLS, and imgkit cannot show that it is the container's server."""


class RunningServer:
    """A container's server, and the way to it.

    Its certificate is seldom from a known authority, or for this address. So imgkit trusts exactly
    the one that the server presents inside its container, and learns it through the engine.
    """

    def __init__(self, instance: Instance, url: str, api_key: str | None, *, direct: bool) -> None:
        self._instance, self._is_direct = instance, direct
        self.url = url  # becomes https if the server turns out to speak TLS
        self.model = instance.container.labels.get(MODEL_LABEL)
        self.adapters = tuple(recorded_adapters(instance.container).values())
        self.facts = facts_of(instance)
        self.api_key = api_key
        self.fingerprint: str | None = None
        self.transport = self.with_key(api_key)

    @property
    def has_tls(self) -> bool:
        return self.url.startswith("https:")

    def with_key(self, api_key: str | None) -> Transport:
        """A transport that sends another key, or none."""
        return partial(self._send, api_key)

    def read(self, query: RouteQuery | None) -> list[str] | None:
        """What a route shows. None if the server has no such route."""
        if query is None:
            return None
        path = query.path.replace("{model}", quote(self.model or "", safe=""))
        text = get_text(self.transport, path)
        return None if text is None else re.findall(query.pattern, text)

    def context(self) -> int | None:
        """The longest request in tokens, if the server says."""
        with suppress(WorkError):
            if found := self.read(self.facts.context):
                return int(found[0]) or None
        return None

    def settle(self) -> None:
        """Bring `url` and `fingerprint` up to date, for a caller that has a client of its own."""
        with suppress(Unreachable):
            list(self._send(None, "/v1/models", None)[1])

    def _send(
        self, api_key: str | None, path: str, body: Mapping[str, Any] | None
    ) -> tuple[int, Iterator[str]]:
        send = self._send_directly if self._is_direct else self._send_inside
        try:
            return send(api_key, path, body)
        except Unreachable as error:
            if isinstance(error, Silent) or not self._learn_certificate():
                raise
        return send(api_key, path, body)

    def _send_directly(
        self, api_key: str | None, path: str, body: Mapping[str, Any] | None
    ) -> tuple[int, Iterator[str]]:
        if self.has_tls and not (self.fingerprint or self._learn_certificate()):
            raise Unreachable(f"{self.url} does not answer over TLS")
        return http_transport(self.url, api_key, self.fingerprint)(path, body)

    def _send_inside(
        self, api_key: str | None, path: str, body: Mapping[str, Any] | None
    ) -> tuple[int, Iterator[str]]:
        engine, container = self._instance.engine, self._instance.container
        url = http_url(*_inside_address(self._instance), tls=self.has_tls)
        program = ("sh", "-c", _REQUEST, "request", inside_file("request.py").read_text())
        command = (*program, url + path, _KEY, json.dumps(body) if body else "")
        lines = split_lines(
            containers.execute(engine, container.id, command, {_KEY: api_key or ""})
        )
        try:
            return int(next(lines)), lines
        except (StopIteration, ValueError, WorkError) as error:
            raise Unreachable(f"{url} does not answer inside {container.name}") from error

    def _learn_certificate(self) -> bool:
        """Whether the server has a certificate that is new to us. It is trusted from now on."""
        shown = fingerprint_at(self.url) if self._is_direct else None
        if self._is_direct and shown in (None, self.fingerprint):
            return False
        if self.has_tls and not self._is_direct:  # a request from inside needs none
            return False
        held = _fingerprint_inside(self._instance)
        if self._is_direct and held != shown:
            name = self._instance.container.name
            raise UnknownCertificate(
                f"{self.url} shows a certificate that imgkit cannot confirm inside {name}, "
                "so imgkit sends nothing to it",
                fix="see what else uses that port" if held else "add openssl to the image",
            )
        if held:
            self.url, self.fingerprint = self.url.replace("http:", "https:", 1), held
        return held is not None


def running_server(
    workspace: Workspace, reference: str, api_key: str | None = None
) -> RunningServer:
    return server_of(workspace, running_instance(workspace, reference), api_key)


def server_of(
    workspace: Workspace, instance: Instance, api_key: str | None = None
) -> RunningServer:
    """How to reach a container's server. `api_key` defaults to the one that it was started with."""
    if instance.url is None:
        raise WorkError(f"'{instance.name}' serves no port here", fix="give it a 'serve.port'")
    is_direct = MODEL_LABEL not in instance.container.labels or is_reachable(workspace, instance)
    return RunningServer(instance, instance.url, api_key or instance.api_key, direct=is_direct)


def facts_of(instance: Instance) -> RuntimeFacts:
    """How the container's server shows what it does, whoever wrote its command."""
    container = instance.container
    return runtime_facts(recognise_server(container.image, None, container.command).server)


def is_reachable(workspace: Workspace, instance: Instance) -> bool:
    """Whether the server's address means the same here as it does on the engine's host."""
    network = instance.container.network
    if instance.is_behind_gateway:
        return False
    if network == "none" or containers.is_internal_network(instance.engine, network):
        return False
    is_elsewhere = not instance.engine.is_local or (
        workspace.site.host_root != Path("/") and MODEL_LABEL in instance.container.labels
    )
    return not (is_elsewhere and is_loopback(urlsplit(instance.url or "").hostname or ""))


def _inside_address(instance: Instance) -> tuple[str, int]:
    """The server's host and port, as its own container sees them."""
    container = instance.container
    declared = urlsplit(container.labels[URL_LABEL])
    host, port = declared.hostname or LOOPBACK, declared.port or 80
    if container.network == "host":
        return LOOPBACK if is_wildcard(host) else host, port
    recorded = (recorded_plan(container).get("endpoint") or {}).get("port")
    return LOOPBACK, recorded or next(iter(container.published_ports), port)


def _fingerprint_inside(instance: Instance) -> str | None:
    host, port = _inside_address(instance)
    address = (host, str(port), urlsplit(http_url(host, port)).netloc)
    command = ("sh", "-c", _CERTIFICATE, "certificate", *address)
    with suppress(WorkError):
        output = containers.execute(instance.engine, instance.container.id, command)
        return fingerprint_in(b"".join(output).decode(errors="replace"))
    return None
