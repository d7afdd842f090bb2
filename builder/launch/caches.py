"""Gives a plan a volume for the compile caches in its server's and its target's caches.json."""

import hashlib
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path, PurePosixPath

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from builder.common.text import version_numbers
from builder.hardware.devices import Hardware
from builder.plan.cache import VOLUME_PREFIX, CompileCache, is_root
from builder.plan.launch import Launch, LaunchPlan
from builder.recipe.env_files import names_in_env_files
from builder.recipe.schema import Recipe
from builder.servers import find_server
from builder.servers.versions import server_version
from builder.site.references import slug
from builder.targets import find_target

# A new volume takes the owner and mode of the folder that it covers. Any user may write to this
# one, so the cache works for an image's own user too, whom no plan can know.
_OPEN_TO_ALL = "/var/tmp"
_OF_ITS_OWN = "/var/cache/imgkit"


class _Listed(Struct, frozen=True, forbid_unknown_fields=True):
    """An entry of a caches.json: a variable that moves a cache."""

    variable: str
    folder: str  # in the volume
    source: str  # where this was read
    usual: str | None = None  # its place without the variable, from the home folder
    yields_to: tuple[str, ...] = ()  # variables with which a recipe decides that place too
    holds_the_rest: bool = False  # by itself, the server puts the other caches inside this one
    targets: tuple[str, ...] = ()  # if only these have it
    since: str | None = None  # the server's first release in which moving it is safe

    def applies_to(self, recipe: Recipe) -> bool:
        is_too_old = self.since and (server_version(recipe) or ()) < version_numbers(self.since)
        return not is_too_old and (not self.targets or recipe.target in self.targets)


def with_caches(launch: Launch, found: Sequence[Hardware | None]) -> Launch:
    """The launch with a volume on each node, for the caches that the recipe does not place itself.

    Each launch has its own, so that two servers neither race for a file nor run each other's code.
    """
    pairs = zip(launch.plans, found, strict=True)
    return replace(launch, plans=tuple(_with_cache(launch, *pair) for pair in pairs))


def _with_cache(launch: Launch, plan: LaunchPlan, hardware: Hardware | None) -> LaunchPlan:
    recipe = launch.recipe
    folders, user = _folders(plan, recipe), plan.user or recipe.image.user
    target = _OF_ITS_OWN if _uses(plan, recipe, _OPEN_TO_ALL) else _OPEN_TO_ALL
    can_write = target == _OPEN_TO_ALL or is_root(user)
    if not (folders and can_write) or any(mount.target == target for mount in plan.mounts):
        return plan
    # A server stores which of its cards reach each other, by their numbers in the container.
    cards = [each.device_ids for each in launch.plans if len(each.device_ids) > 1]
    card, driver = (hardware.profile.name, hardware.driver_version) if hardware else (None, None)
    # A push adds a digest to the name of an image that imgkit built, and changes nothing in it.
    image = plan.image if recipe.image.as_is else plan.image.partition("@")[0]
    made_for = ascii((image, card, cards, user, plan.userns))
    digest = hashlib.sha256(made_for.encode()).hexdigest()[:16]
    volume = f"{VOLUME_PREFIX}-{slug(launch.name)}-{digest}"
    kept = CompileCache(volume, target, tuple(folders), driver)
    env = {variable: f"{target}/{folder}" for variable, folder in folders.items()}
    return replace(plan, cache=kept, mounts=(*plan.mounts, kept.mount), env=env | plan.env)


def without_cache(plan: LaunchPlan) -> LaunchPlan:
    if plan.cache is None:
        return plan
    mounts = tuple(mount for mount in plan.mounts if mount != plan.cache.mount)
    return replace(without_variables(plan, plan.cache.variables), cache=None, mounts=mounts)


def without_variables(plan: LaunchPlan, names: Collection[str]) -> LaunchPlan:
    """The plan, less those of `names` that are its cache's variables."""
    assert plan.cache
    dropped = set(plan.cache.variables).intersection(names)
    variables = tuple(name for name in plan.cache.variables if name not in dropped)
    env = {name: value for name, value in plan.env.items() if name not in dropped}
    return replace(plan, env=env, cache=replace(plan.cache, variables=variables))


def in_volume(plan: LaunchPlan, volume: str) -> LaunchPlan:
    """The plan, with its cache in another volume."""
    assert plan.cache
    old, new = plan.cache, replace(plan.cache, volume=volume)
    mounts = tuple(new.mount if mount == old.mount else mount for mount in plan.mounts)
    return replace(plan, cache=new, mounts=mounts)


def _folders(plan: LaunchPlan, recipe: Recipe) -> dict[str, str]:
    """Each variable to set, with its folder in the volume."""
    container, server = recipe.container, find_server(recipe.serve.server)
    is_ours = server.api_key_variable and not container.as_is
    if not (is_ours and container.compile_cache) or container.mounts is None:
        return {}
    listed = (*_listed_in(server.folder), *_listed_in(find_target(recipe.target).folder))
    given = {*plan.env, *plan.secrets, *recipe.image.env, *names_in_env_files(plan.env_files)}
    folders = {}
    for each in (each for each in listed if each.applies_to(recipe)):
        is_placed = given & {each.variable, *each.yields_to} or _is_mounted(each, plan, recipe)
        if is_placed and each.holds_the_rest:
            return {}
        if not is_placed and each.variable not in container.env:  # where it would be null
            folders[each.variable] = each.folder
    return folders


@cache
def _listed_in(folder: Path) -> tuple[_Listed, ...]:
    file = folder / "caches.json"
    return msgspec.json.decode(file.read_bytes(), type=tuple[_Listed, ...]) if file.exists() else ()


def _is_mounted(listed: _Listed, plan: LaunchPlan, recipe: Recipe) -> bool:
    """Whether a mount is at a cache's usual place, above it or inside it."""
    home = plan.env.get("HOME") or recipe.image.env.get("HOME") or "/root"
    for mount in plan.mounts if listed.usual else ():
        of_a_user = re.match(r"/home/[^/]+(?=/\.)", mount.target)
        place = PurePosixPath(of_a_user[0] if of_a_user else home, listed.usual or "")
        if place.is_relative_to(mount.target) or PurePosixPath(mount.target).is_relative_to(place):
            return True
    return False


def _uses(plan: LaunchPlan, recipe: Recipe, folder: str) -> bool:
    """Whether the plan has its own use for `folder`, whose files must not outlive a container."""
    return any(re.search(rf"{folder}\b", text) for text in _texts(plan, recipe))


def _texts(plan: LaunchPlan, recipe: Recipe) -> Iterator[str]:
    yield from (*plan.command, *plan.env.values(), *recipe.image.env.values(), *plan.tmpfs)
    yield from (plan.workdir or "", *(mount.target for mount in plan.mounts))
