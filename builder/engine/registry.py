"""Asking a registry what it holds, and pushing to it. The engine does both, with its own trust."""

import re
from collections.abc import Callable
from typing import TypeVar

import docker.auth
import docker.errors
from msgspec.structs import replace

from builder.common import retry
from builder.common.errors import WorkError
from builder.common.reporting import SILENT, Reporter
from builder.engine.connection import Engine
from builder.engine.ecr import is_ecr
from builder.engine.images import LocalImage, follow_transfer
from builder.engine.logins import Login, is_denial, login_fields, with_login
from builder.engine.registry_http import head_digest
from builder.engine.unchecked_pull import pull_unchecked
from builder.site.references import Reference, parse_reference

T = TypeVar("T")

RETRY_PAUSES = (1, 3, 9)
_UNTOLD = ""  # in place of a digest: the registry has the image

_TRANSIENT = re.compile(
    r"connection (?:refused|reset)|broken pipe|closed (?:network|idle) connection|\bEOF\b"
    r"|time(?:d )?out|deadline exceeded|temporary failure|server misbehaving|too ?many ?requests"
    r"|(?:status|code|HTTP)\W+(?:429|50[0234])\b|service unavailable|bad gateway"
    r"|internal server error|blob upload (?:unknown|invalid)|no digest",
    re.I,
)
_ABSENT = re.compile(r"manifest unknown|name unknown|not found|does not exist", re.I)
_NO_ECR_REPOSITORY = re.compile(r"repository with name .* does not exist", re.I)
_IMMUTABLE = re.compile(r"immutable|cannot be overwritten", re.I)


def registry_has(engine: Engine, image: Reference) -> bool:
    return _look_up(engine, image, before_push=False) is not None


def registry_digest(
    engine: Engine, image: Reference, *, before_push: bool = False, may_pull: bool = False
) -> str | None:
    """The registry's digest of `image`, or None. `before_push` raises if a push is sure to fail.

    `may_pull` allows the last resort, a pull of the tag that checks no signature.
    """
    digest = _look_up(engine, image, before_push)
    if digest != _UNTOLD:
        return digest
    if digest := head_digest(engine, image):
        return digest
    pulled = pull_unchecked(engine, image, None, SILENT) if may_pull else None
    if pulled and (digest := published_digest(engine, image, pulled)):
        return digest
    raise WorkError(
        f"the registry has {image}, but its digest cannot be told",
        fix=f"let this host reach {image.host}, and name its CA in REQUESTS_CA_BUNDLE",
    )


def published_digest(engine: Engine, name: Reference, image: LocalImage) -> str | None:
    """The digest under which the registry of `name` has this local image, if it has it."""
    repository = name.qualified().repository
    claimed = sorted(
        each.digest
        for each in map(parse_reference, image.repo_digests)
        if each.qualified().repository == repository
    )
    # These stores give every image a digest, even one that was only ever local.
    if claimed and (engine.is_podman or engine.describe().has_containerd_store):
        claimed = [d for d in claimed if registry_has(engine, replace(name, tag="", digest=d))]
    return claimed[0] if claimed else None


def _look_up(engine: Engine, image: Reference, before_push: bool) -> str | None:
    def attempt(login: Login) -> str | None:
        with engine.calling(f"look up {image}"):
            try:
                return _ask(engine, image, login)
            except docker.errors.APIError as error:
                reason = str(error.explanation)
                if before_push and _NO_ECR_REPOSITORY.search(reason):
                    raise
                if _ABSENT.search(reason) or (error.status_code == 404 and not engine.is_podman):
                    return None
                # Many registries deny a repository that does not exist yet.
                if is_denial(reason) and not is_ecr(image.host) and _is_valid(engine, image, login):
                    return None
                raise

    return _with_advice(engine, image, attempt)


def _ask(engine: Engine, image: Reference, login: Login) -> str:
    if not engine.is_podman:
        found = engine.api.inspect_distribution(str(image), auth_config=login)
        return str(found["Descriptor"]["digest"])
    # Podman lacks that call. Its own gives no digest, and answers 404 to every kind of failure.
    wanted = replace(image, tag="") if image.digest else image
    # It ignores a login that is not filed under its host.
    headers = {"X-Registry-Auth": docker.auth.encode_header({image.host: login})}
    try:
        engine.request("GET", f"/libpod/manifests/{wanted.qualified()}/json", headers=headers)
    except docker.errors.APIError as error:
        if "parsing manifest blob" not in str(error.explanation):  # it is there, but is no list
            raise
    return _UNTOLD


def _is_valid(engine: Engine, image: Reference, login: Login) -> bool:
    fields = login_fields(login)
    if not fields.get("password"):
        return bool(fields.get("identitytoken"))
    try:
        engine.api.login(fields["username"], fields["password"], registry=image.host, reauth=True)
    except docker.errors.APIError:
        return False
    return True


def push(engine: Engine, image: Reference, reporter: Reporter) -> str:
    """Push an image, and return the digest that the registry gave it. With no digest, it failed."""

    def attempt(login: Login) -> str:
        with engine.calling(f"push {image}"):
            events = engine.api.push(
                image.repository, tag=image.tag, auth_config=login, stream=True, decode=True
            )
            digest = follow_transfer(events, f"push {image}", reporter)
        if digest is None:
            raise WorkError(f"could not push {image}: it ended with no digest from the registry")
        return digest

    with reporter.activity(f"Pushing {image}"):
        return with_retries(image, lambda: _with_advice(engine, image, attempt), reporter)


def with_retries(image: Reference, attempt: Callable[[], T], reporter: Reporter) -> T:
    def is_transient(error: WorkError) -> bool:
        # Each attempt gets a new ECR token, so one that expired on the way is such a fault.
        has_expired = is_ecr(image.host) and "token has expired" in error.message
        return has_expired or bool(_TRANSIENT.search(error.message.replace(str(image), "")))

    return retry.with_retries(attempt, reporter, pauses=RETRY_PAUSES, is_transient=is_transient)


def is_immutable_tag(error: WorkError) -> bool:
    return _IMMUTABLE.search(error.message) is not None


def _with_advice(engine: Engine, image: Reference, attempt: Callable[[Login], T]) -> T:
    try:
        return with_login(image.host, engine.environ, attempt)
    except WorkError as error:
        error.fix = _advice(engine, image, error)
        raise


def _advice(engine: Engine, image: Reference, error: WorkError) -> str:
    reason = error.message.replace(str(image), "")
    if _NO_ECR_REPOSITORY.search(reason):
        return "add --create-repository"
    if is_immutable_tag(error):
        return "this repository's tags are immutable: delete the tag there, or use another"
    if re.search(r"x509|HTTP response to HTTPS client", reason):
        folder = "containers" if engine.is_podman else "docker"
        return f"put the registry's CA in /etc/{folder}/certs.d/{image.host}/ on the engine's host"
    if is_denial(reason):
        if is_ecr(image.host):
            return f"check that these AWS credentials may pull and push {image.path}"
        return f"run `docker login {image.host}` as a user who may push {image.path}"
    return f"check that the engine's host can reach {image.host}, then run this again"
