"""What `run` writes into a container's labels, so that later commands need no recipe file.

A container from a printed line, an export or a bundle's start.sh has no such record.
"""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from builder.common.errors import InputError
from builder.engine.containers import Container
from builder.files.nodes import to_json
from builder.plan.launch import GRACE_LABEL, Launch, LaunchOptions, LaunchPlan, StackRole
from builder.probes.expected import Expected, expected_of
from builder.recipe.schema import Recipe
from builder.recipe.source import ModelSource, parse_source
from builder.servers import find_server
from builder.workspace import Workspace

PLAN_LABEL = "imgkit.plan"
REVISION_LABEL = "imgkit.model.revision"
TARGET_LABEL = "imgkit.target"
ORIGIN_LABEL = "imgkit.origin"
EXPECTED_LABEL = "imgkit.expected"
ADAPTER_REVISIONS = "adapter_revisions"  # in the record, beside the plan
MOUNT_STATES = "mount_states"  # likewise
_NO_PART_OF_A_LAUNCH = ("description", "proof", "tasks", "tests")


class _Origin(Struct, frozen=True):
    project: str
    file: str
    digest: str


def recorded_plan(container: Container) -> dict[str, Any]:
    """The plan in a container's label, as plain values: another release may have other fields."""
    with suppress(KeyError, ValueError):
        return dict(json.loads(container.labels[PLAN_LABEL]))
    return {}


def launch_plan_of(container: Container) -> LaunchPlan | None:
    with suppress(msgspec.ValidationError):
        return msgspec.convert(recorded_plan(container), LaunchPlan, dec_hook=lambda _, x: Path(x))
    return None


def recorded_adapters(container: Container) -> dict[str, str]:
    """The container's adapters: for each name, the `model` that a request sends to get it."""
    return {each["name"]: each["model"] for each in recorded_plan(container).get("adapters", ())}


def recorded_commits(container: Container) -> dict[Path, str]:
    """The commit that each fetched folder was at when the container was made."""
    record = recorded_plan(container)
    revisions = record.get(ADAPTER_REVISIONS, {})
    held = [(record.get("weights"), container.labels.get(REVISION_LABEL))]
    held += ((each["weights"], revisions.get(each["name"])) for each in record.get("adapters", ()))
    return {
        Path(weights["folder"]): commit
        for weights, commit in held
        if weights and commit and parse_source(weights["source"]).scheme != "local"
    }


def beside_the_plan(launch: Launch) -> dict[str, Any]:
    """What the record holds beside the plan: the flags that a swap keeps, and the model."""
    given = launch.options
    options: dict[str, object] = {"port": given.port, "no_key": given.no_key}
    options |= {"bind": given.bind} if given.given_bind else {}
    options |= {"role": msgspec.to_builtins(given.role)} if given.role else {}
    return {"options": options, "model": launch.recipe.model and launch.recipe.model.source}


def recorded_options(container: Container) -> LaunchOptions | None:
    options = recorded_plan(container).get("options")
    return msgspec.convert(options, LaunchOptions) if options else None


def recorded_role(container: Container) -> StackRole | None:
    options = recorded_options(container)
    return options.role if options else None


def _origin(container: Container) -> _Origin | None:
    with suppress(KeyError, ValueError, msgspec.ValidationError):
        return msgspec.convert(json.loads(container.labels[ORIGIN_LABEL]), _Origin)
    return None


def current_recipe(container: Container, environ: Mapping[str, str]) -> Recipe | None:
    """The recipe that the container was started from, as its file is now. None with no file."""
    if (origin := _origin(container)) is None or not Path(origin.file).is_file():
        return None
    return Workspace(origin.project, environ).recipe(origin.file, parents=True)


def recorded_file(container: Container) -> Path | None:
    """The file of the recipe that the container was started from."""
    origin = _origin(container)
    return Path(origin.file) if origin else None


def recorded_source(container: Container) -> ModelSource | None:
    """The model that the container was started for."""
    record = recorded_plan(container)
    source = record.get("model") or (record.get("weights") or {}).get("source")
    return parse_source(source) if source else None


def recorded_expectations(container: Container) -> Expected | None:
    with suppress(KeyError, ValueError, msgspec.ValidationError):
        return msgspec.convert(json.loads(container.labels[EXPECTED_LABEL]), Expected)
    return None


def origin_labels(workspace: Workspace, launch: Launch) -> dict[str, str]:
    recipe, labels = launch.recipe, {TARGET_LABEL: launch.recipe.target}
    if seconds := find_server(recipe.serve.server, recipe.where("serve.server")).grace_seconds:
        labels[GRACE_LABEL] = str(seconds)
    if launch.plans[0].endpoint:
        labels[EXPECTED_LABEL] = json.dumps(msgspec.to_builtins(expected_of(workspace, launch)))
    if recipe.name == recipe.path.stem:  # one that was made from a model has no file
        with suppress(InputError):  # it loads only with its --set
            digest = _digest(workspace, str(recipe.path))
            origin = _Origin(str(workspace.project.root), str(recipe.path), digest)
            labels[ORIGIN_LABEL] = json.dumps(msgspec.to_builtins(origin))
    return labels


def has_recipe_changed(container: Container, environ: Mapping[str, str]) -> bool | None:
    """Whether the recipe changed since the start. None with no record, or no recipe file here."""
    try:
        if (origin := _origin(container)) is None or not Path(origin.file).is_file():
            return None
        return _digest(Workspace(origin.project, environ), origin.file) != origin.digest
    except InputError:
        return True
    except (ValueError, OSError):
        return None


def _digest(workspace: Workspace, file: str) -> str:
    """A hash of the recipe with no flags: its keys, its image's inputs and its locked commit."""
    recipe = workspace.recipe(file, parents=True)
    entries = recipe.tree.entries.items()
    keys = {
        key: json.loads(to_json(node), parse_float=str)
        for key, node in entries
        if key not in _NO_PART_OF_A_LAUNCH
    }
    sources = recipe.model.sources if recipe.model else ()
    commits = [workspace.lock.models.get(str(parse_source(each))) for each in sources] or [None]
    parts = [keys, workspace.identity(recipe).fingerprint, *commits]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
