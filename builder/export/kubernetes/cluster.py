"""What differs between clusters: the names of accelerators, schedulers, claims and Secrets."""

import hashlib
import re

from msgspec import Struct

from builder.common.errors import InputError, suggest
from builder.plan.launch import Launch
from builder.site.references import slug
from builder.site.settings import FILE_NAME, Kubernetes
from builder.targets import TARGETS
from builder.targets.profiles import all_profiles

# A LeaderWorkerSet adds to its name, and Kubernetes again, up to a label's 63 characters.
_NAME_LIMIT = 44
_DNS_NAME = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*"
_RESOURCE_NAME = rf"{_DNS_NAME}/[A-Za-z0-9]([-\w.]{{0,61}}[A-Za-z0-9])?"


class Cluster(Struct, frozen=True, kw_only=True):
    """Objects that the cluster already holds, by name, and what to ask of it."""

    models_claim: str | None = None
    volume_claims: dict[str, str] = {}
    secret: str | None = None
    pull_secrets: tuple[str, ...] = ()
    replicas: int = 1
    fetch_weights: bool = False
    commits: dict[str, str] = {}  # of the weights to fetch, as imgkit.lock has them by source
    cpu_request: float | None = None
    memory_request: int | None = None
    drain_seconds: int | None = None  # a stack's own, for which a pod that ends may serve on

    def __post_init__(self) -> None:
        names = (self.models_claim, *self.volume_claims.values(), self.secret, *self.pull_secrets)
        for name in names:
            if name is not None:
                _check_name(name, _DNS_NAME, None)


class PodScheduling(Struct, frozen=True):
    resource: str | None = None
    scheduler: str | None = None
    warnings: tuple[str, ...] = ()


def object_name(text: str) -> str:
    """A name that a Service can have too: a letter, then letters, digits and dashes."""
    name = re.sub(r"[^a-z0-9]+", "-", slug(text))
    name = name if name[0].isalpha() else f"model-{name}"
    if len(name) <= _NAME_LIMIT:
        return name
    return f"{name[: _NAME_LIMIT - 7].rstrip('-')}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def scheduling(launch: Launch, site: Kubernetes) -> PodScheduling:
    """The resource and scheduler: the site's for the profile or target, or else the vendor's."""
    _check_site(site, launch)
    recipe, hardware = launch.recipe, launch.hardware
    profile = hardware.profile.name if hardware else ""
    vendors = TARGETS[recipe.target].kubernetes(launch)
    resource, scheduler = vendors.resource, vendors.scheduler
    warnings = []
    own_scheduler = site.schedulers.get(profile) or site.schedulers.get(recipe.target)
    if scheduler and not own_scheduler:
        warnings.append(
            f"pods will wait for the vendor's scheduler, '{scheduler}'; "
            f"'kubernetes.schedulers' in {FILE_NAME} names another"
        )
    resource = site.resources.get(profile) or site.resources.get(recipe.target) or resource
    has_devices = hardware is not None and recipe.container.devices is not None
    return PodScheduling(
        resource if has_devices else None, own_scheduler or scheduler, tuple(warnings)
    )


def _check_site(site: Kubernetes, launch: Launch) -> None:
    if site == Kubernetes():
        return
    known = {*TARGETS, *(profile.name for profile in all_profiles(launch.profiles))}
    sections = {
        "resources": (site.resources, _RESOURCE_NAME),
        "schedulers": (site.schedulers, _DNS_NAME),
    }
    for section, (names, pattern) in sections.items():
        for key, name in names.items():
            where = f"{FILE_NAME}: kubernetes.{section}.{key}"
            if key not in known:
                raise InputError("no such target or profile", where=where, fix=suggest(key, known))
            _check_name(name, pattern, where)


def _check_name(name: str, pattern: str, where: str | None) -> None:
    if len(name) > 253 or not re.fullmatch(pattern, name, re.ASCII):
        raise InputError(
            f"Kubernetes does not allow the name '{name}'",
            where=where,
            fix="write DOMAIN/NAME, as `kubectl describe node` shows it"
            if pattern == _RESOURCE_NAME
            else "use lower-case letters, digits, '-' and '.'",
        )
