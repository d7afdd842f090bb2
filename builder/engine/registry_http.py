"""Requests straight to a registry, for what an engine cannot tell or do."""

import glob
import os
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import parse_http_list, parse_keqv_list

import requests
from msgspec import Struct

from builder.common.errors import WorkError, root_cause
from builder.engine.connection import Engine, connect_if_any
from builder.engine.logins import Login, login_fields, with_login
from builder.plan.launch import is_loopback
from builder.site.references import DOCKER_HUB, Reference

_TIMEOUT = 15
_ENGINES_CERTIFICATES = (Path("/etc/docker/certs.d"), Path("/etc/containers/certs.d"))
_MANIFESTS = ", ".join(
    f"application/vnd.{kind}+json"
    for kind in (
        "oci.image.index.v1",
        "oci.image.manifest.v1",
        "docker.distribution.manifest.list.v2",
        "docker.distribution.manifest.v2",
    )
)


class _Channel(Struct, frozen=True):
    scheme: str
    verify: str | bool | None = None  # as requests takes it


class RegistryClient:
    """Asks about the repository of `image`, with the logins and the trust that a pull would have.

    `ca_file` replaces the usual authorities. With no `engine`, one is sought only if TLS fails.
    """

    def __init__(
        self,
        image: Reference,
        environ: Mapping[str, str],
        ca_file: str | None = None,
        engine: Engine | None = None,
    ) -> None:
        self.image, self._environ, self._ca_file, self._engine = image, environ, ca_file, engine
        self._host = "registry-1.docker.io" if image.host == DOCKER_HUB else image.host
        self._channel: _Channel | None = None
        self._token: dict[str, str] = {}

    def request(
        self, method: str, resource: str, *, may_be_absent: bool = False, **options: Any
    ) -> requests.Response:
        """`resource` is such as manifests/TAG, and `options` are those of requests."""

        def attempt(login: Login) -> requests.Response:
            try:
                reply = self._reach(method, resource, login, options)
            except (OSError, ValueError, KeyError, AttributeError) as error:
                fix = "check the network, HTTPS_PROXY and REQUESTS_CA_BUNDLE"
                if isinstance(error, requests.exceptions.SSLError):
                    fix = f"put its CA in {_ENGINES_CERTIFICATES[0]}/{self._host}/ca.crt, "
                    fix += "or list it among the engine's insecure registries"
                message = f"cannot reach the registry: {root_cause(error)}"
                raise WorkError(message, where=self.image, fix=fix) from error
            if not (reply.ok or (may_be_absent and reply.status_code == 404)):
                is_busy = reply.status_code == 429 or reply.status_code >= 500
                needs = "push" if method == "PUT" else "pull"
                fix = f"check that your login may {needs} {self.image.path}"
                raise WorkError(
                    f"the registry answered HTTP {reply.status_code}",
                    where=self.image,
                    details=reply.text[:500].splitlines(),
                    fix="try again later" if is_busy else fix,
                )
            return reply

        return with_login(self.image.host, self._environ, attempt)

    def _reach(
        self, method: str, resource: str, login: Login, options: Mapping[str, Any]
    ) -> requests.Response:
        failures = []
        for channel in [self._channel] if self._channel else self._channels():
            try:
                reply = self._send(channel, method, resource, login, options)
            except requests.ConnectionError as error:
                failures.append(error)
            else:
                self._channel = channel
                return reply
        raise failures[0]

    def _channels(self) -> Iterator[_Channel]:
        """The ways in, in the engine's own order. Only its own settings can lower the trust."""
        if _is_on_loopback(f"//{self._host}"):
            yield _Channel("http")
            return
        yield _Channel("https", self._ca_file)
        yield from (_Channel("https", str(file)) for file in engine_certificates(self._host))
        engine = self._engine or connect_if_any(self._environ)
        if engine and self._host in engine.describe().insecure_registries:
            name = re.escape(urlsplit(f"//{self._host}").hostname or "")
            warnings.filterwarnings("ignore", f"Unverified HTTPS request .* host '{name}'")
            yield from (_Channel("https", False), _Channel("http"))

    def _send(
        self,
        channel: _Channel,
        method: str,
        resource: str,
        login: Login,
        options: Mapping[str, Any],
    ) -> requests.Response:
        url = f"{channel.scheme}://{self._host}/v2/{self.image.qualified().path}/{resource}"
        fields = login_fields(login)
        pair = (fields["username"], fields["password"]) if fields.get("password") else None

        def send() -> requests.Response:
            headers = {"Accept": _MANIFESTS, **options.get("headers", {}), **self._token}
            settings = {**options, "headers": headers, "auth": None if self._token else pair}
            return requests.request(
                method, url, timeout=_TIMEOUT, verify=channel.verify, **settings
            )

        reply = send()
        kind, _, challenge = reply.headers.get("WWW-Authenticate", "").partition(" ")
        query = parse_keqv_list(parse_http_list(challenge)) if kind.lower() == "bearer" else {}
        realm = query.pop("realm", "")
        # Trust that was lowered for the registry holds for no other host.
        is_beside = urlsplit(realm).hostname == urlsplit(url).hostname
        is_plain = is_beside and channel.scheme == "http"
        if not (realm.startswith("https:") or is_plain or _is_on_loopback(realm)):
            return reply
        verify = channel.verify if is_beside or channel.verify else self._ca_file
        ask = partial(requests.request, url=realm, timeout=_TIMEOUT, verify=verify)
        if refresh := fields.get("identitytoken"):  # what some logins store in place of a password
            form = {"grant_type": "refresh_token", "refresh_token": refresh, "client_id": "imgkit"}
            grant = ask("POST", data=query | form, allow_redirects=False)
        else:
            grant = ask("GET", params=query, auth=pair)
        if not grant.ok:
            return grant
        token = grant.json()
        self._token = {"Authorization": f"Bearer {token.get('token') or token['access_token']}"}
        return send()


def head_digest(engine: Engine, image: Reference) -> str | None:
    """A tag's digest. None with no answer: maybe only the engine reaches or trusts the registry."""
    with suppress(WorkError):
        client = RegistryClient(image, engine.environ, engine=engine)
        reply = client.request("HEAD", f"manifests/{image.tag or 'latest'}")
        return reply.headers.get("Docker-Content-Digest")
    return None


def engine_certificates(host: str) -> list[Path]:
    """The authorities that an engine on this host trusts for one registry."""
    files = (each.glob(f"{glob.escape(host)}/*.crt") for each in _ENGINES_CERTIFICATES)
    return [file for found in files for file in sorted(found) if os.access(file, os.R_OK)]


def _is_on_loopback(url: str) -> bool:
    return is_loopback(urlsplit(url).hostname or "")
