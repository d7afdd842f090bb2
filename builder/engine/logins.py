"""Credentials for a registry: a fresh ECR token, then what `docker login` or Podman's stored."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import docker.auth
import docker.credentials
import docker.errors

from builder.common.errors import HostError, WorkError
from builder.engine.address import docker_folder
from builder.engine.ecr import ecr_credentials, is_ecr
from builder.files.forms import home_folder

T = TypeVar("T")
Login = dict[str, Any]

_DENIED = re.compile(r"unauthorized|denied|authenticat|authoriz|basic auth|\b40[13]\b", re.I)


def is_denial(message: str) -> bool:
    return _DENIED.search(message) is not None


def login_fields(login: Login) -> Login:
    """A credential helper writes the names with capitals, and a config file without."""
    return {name.lower(): value for name, value in login.items()}


def with_login(host: str, environ: Mapping[str, str], attempt: Callable[[Login], T]) -> T:
    """Call `attempt` with each login there is for `host`, until one is not refused."""
    refusals: list[WorkError] = []
    for login in _logins(host, environ):
        try:
            return attempt(login)
        except WorkError as error:
            if not is_denial(error.message):
                raise
            refusals.append(error)
    raise refusals[0]


def _logins(host: str, environ: Mapping[str, str]) -> Iterator[Login]:
    if not is_ecr(host):
        # Given no login at all, the SDK would look for one by itself.
        yield stored_login(host, environ) or {"serveraddress": host}
        return
    try:
        user, password = ecr_credentials(host, environ)
    except HostError:
        if not stored_login(host, environ):
            raise
    else:
        yield {"username": user, "password": password, "serveraddress": host}
    if stored := stored_login(host, environ):
        yield stored


def stored_login(host: str, environ: Mapping[str, str]) -> Login:
    """The login that is stored for `host`, or {}. Only that host's credential helper is run."""
    home = home_folder(environ)
    files = (
        docker_folder(environ) / "config.json",
        # Where `podman login` keeps them, in the same format.
        Path(environ.get("REGISTRY_AUTH_FILE") or home / ".config/containers/auth.json"),
        Path(environ["XDG_RUNTIME_DIR"], "containers/auth.json")
        if environ.get("XDG_RUNTIME_DIR")
        else Path(f"/run/containers/{os.getuid()}/auth.json"),
    )
    logins = (_read_login(host, file) for file in files if os.path.isfile(file))
    return next(filter(None, logins), {})


def _read_login(host: str, config: Path) -> Login:
    try:
        return dict(docker.auth.load_config(str(config)).resolve_authconfig(host) or {})
    except (docker.errors.DockerException, docker.credentials.StoreError, ValueError) as error:
        raise HostError(
            f"cannot read the stored login for {host}: {error}",
            where=config,
            fix="install that credential helper, or remove it from this file",
        ) from error
