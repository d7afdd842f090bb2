"""Work on what `run` started: finding it, its logs, and stopping it."""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from builder.common.credentials import is_secret
from builder.common.errors import HostError, InputError, WorkError
from builder.common.masking import mask
from builder.common.reporting import SILENT, Reporter
from builder.engine import containers
from builder.engine.connection import Engine, connect
from builder.engine.containers import Container
from builder.files import write_atomically
from builder.plan.launch import (
    GRACE_SECONDS,
    KEYLESS_LABEL,
    LOOPBACK,
    MODEL_LABEL,
    NODE_LABEL,
    RECIPE_LABEL,
    SECRETS_LABEL,
    STACK_LABEL,
    URL_LABEL,
    LaunchPlan,
    http_url,
    is_loopback,
    is_wildcard,
    launch_name_in,
)
from builder.plan.stack import member_launch_name
from builder.recipe.models import is_model, launch_name, model_source
from builder.recipe.project import Project, is_path
from builder.service.identity import is_meant
from builder.site.references import slug
from builder.workspace import Workspace
from builder.workspace.state import log_file, log_writer

_KILLED = {132: "SIGILL", 135: "SIGBUS", 137: "SIGKILL", 139: "SIGSEGV"}  # by exit code


class OtherLaunch(WorkError):
    """A path or a model leads to the name of a launch that is not its own."""


class Instance(Struct, frozen=True):
    """One of our containers, and the engine that holds it."""

    engine: Engine
    container: Container

    @property
    def name(self) -> str:
        """The launch's name: the recipe's, or the one that --name gave."""
        return launch_name_in(self.container.labels) or ""

    @property
    def stack(self) -> str | None:
        return self.container.labels.get(STACK_LABEL)

    @property
    def is_gateway(self) -> bool:
        return self.stack == self.name

    @property
    def is_behind_gateway(self) -> bool:
        return self.stack is not None and not self.is_gateway

    @property
    def member_name(self) -> str:
        """Its name within its stack."""
        return self.name.removeprefix(member_launch_name(self.stack or "", ""))

    @property
    def secret_names(self) -> list[str]:
        """The names of the container's secrets, with the server's API key first."""
        return self.container.labels.get(SECRETS_LABEL, "").split()

    @property
    def key_variable(self) -> str | None:
        """Where the server reads its API key. For a program that we do not know, the likeliest."""
        labels, names = self.container.labels, self.secret_names
        if MODEL_LABEL not in labels or KEYLESS_LABEL in labels:
            names = [name for name in (*names, *self.container.env) if name.endswith("API_KEY")]
        return next(iter(names), None)

    @property
    def api_key(self) -> str | None:
        return self.container.env.get(self.key_variable or "") or None

    @property
    def is_open(self) -> bool:
        """Whether it serves on an address that other hosts can reach."""
        host = urlsplit(self.container.labels.get(URL_LABEL, "")).hostname
        return host is not None and not is_loopback(host)

    @property
    def address(self) -> str | None:
        """The URL that it serves on, which says 0.0.0.0 if that is every address of this host."""
        if self.is_behind_gateway:
            return None
        return self.container.labels.get(URL_LABEL) if self.engine.is_local else self.url

    @property
    def url(self) -> str | None:
        """Where the server is, as seen from here."""
        if (declared := self.container.labels.get(URL_LABEL)) is None:
            return None
        address = urlsplit(declared)
        if not is_wildcard(address.hostname or ""):
            return declared
        remote = None if self.engine.is_local else urlsplit(self.engine.url).hostname
        return http_url(remote or LOOPBACK, address.port or 80, tls=address.scheme == "https")

    @property
    def secrets(self) -> list[str]:
        """The values to mask. An env file may hold some that the recipe does not list."""
        env, listed = self.container.env, self.secret_names
        return [value for name, value in env.items() if name in listed or is_secret(name, value)]

    def redacted(self, lines: Iterable[str]) -> Iterator[str]:
        secrets = self.secrets
        return (mask(line, secrets) for line in lines)


def recipe_name(project: Project, reference: str) -> str:
    """The launch name for `reference`. No recipe is read, as a container outlives its file."""
    if not reference:
        raise InputError("the name is empty", fix="give a name that `imgkit ps` shows")
    if not is_path(reference):
        return reference
    if is_model(reference, project):
        return launch_name(model_source(reference, project))
    return Path(reference).stem


def remember_engines(workspace: Workspace, name: str, urls: Iterable[str]) -> None:
    """Save a launch's engines, so that `stop` and `logs` find every node."""
    record = {"version": 1, "engines": sorted(set(urls))}
    write_atomically(_engines_file(workspace, name), json.dumps(record).encode())


def _engines_file(workspace: Workspace, name: str) -> Path:
    return workspace.state_dir / "launches" / f"{slug(name)}.json"


def _remembered(workspace: Workspace, name: str | None) -> set[str]:
    folder = workspace.state_dir / "launches"
    urls = set()
    for file in [_engines_file(workspace, name)] if name else folder.glob("*.json"):
        with suppress(OSError, ValueError, KeyError):
            urls |= set(json.loads(file.read_bytes())["engines"])
    return urls


def find_instances(
    workspace: Workspace, reference: str | None = None, *, previous: bool = False
) -> tuple[list[Instance], list[HostError]]:
    """A launch's containers, the head first, or all of ours; and the engines that are silent.

    With `previous`, also those that are only kept for a rollback.
    """
    name = None if reference is None else recipe_name(workspace.project, reference)
    instances: dict[str, Instance] = {}
    silent = []
    remembered = sorted(_remembered(workspace, name))
    for url in (None, *remembered):
        try:
            engine = connect(workspace.environ, url)
            for container in containers.list_ours(engine, name):
                if previous or container.is_running or not container.replaced_as:
                    instances.setdefault(container.id, Instance(engine, container))
        except HostError as error:
            if not remembered:
                raise
            silent += [error] if url else []
    found = sorted(instances.values(), key=lambda each: each.container.name)
    present = [each for each in found if not each.container.replaced_as] or found
    if reference and present and not is_meant(workspace, reference, present[0].container):
        raise OtherLaunch(
            f"{reference} is not running: the launch '{name}' was started from something else",
            fix=f"see it with `imgkit ps`; to act on that launch, give its name: {name}",
        )
    return found, silent


def is_known_by_name(workspace: Workspace, name: str) -> bool:
    """Whether a launch has had this name, though no recipe has: a copy, or a deleted recipe's."""
    project = workspace.project
    if is_path(name) or name in project.recipe_names() or is_model(name, project):
        return False
    with suppress(HostError):
        return kept_log(workspace, name).is_file() or bool(find_instances(workspace, name)[0])
    return False


def refuse_launch_name(workspace: Workspace, name: str) -> None:
    """Say how to swap a launch that goes by `name`, where no recipe does."""
    if not is_known_by_name(workspace, name):
        return
    with suppress(HostError):
        for each in find_instances(workspace, name)[0]:
            recipe = each.container.labels[RECIPE_LABEL]
            fix = "to swap it, repeat the `imgkit run` that started it, and add --replace"
            if recipe in workspace.project.recipe_names():
                port = (
                    " --port auto" if each.url and NODE_LABEL not in each.container.labels else ""
                )
                command = f"imgkit run {recipe} --name {name}{port} --replace"
                fix = f"to swap it, run `{command}`, with the other flags that it was started with"
            raise InputError(f"'{name}' is the name of a launch, not of a recipe", fix=fix)


def require_known(workspace: Workspace, reference: str) -> None:
    """Refuse a name that no recipe, model or kept log has, as it is probably misspelt."""
    is_known = is_path(reference) or is_model(reference, workspace.project)
    if not (is_known or kept_log(workspace, reference).is_file()):
        workspace.project.recipe_file(reference)


def running_instance(workspace: Workspace, reference: str) -> Instance:
    instances, silent = find_instances(workspace, reference)
    if running := [each for each in instances if each.container.is_running]:
        return running[0]
    if silent:
        raise silent[0]
    name = recipe_name(workspace.project, reference)
    if not instances:
        require_known(workspace, reference)
    start = f"RECIPE --name {name}" if is_known_by_name(workspace, reference) else reference
    raise WorkError(
        f"'{name}' is not running",
        fix=f"see why with `imgkit diagnose {name}`"
        if instances
        else f"start it with `imgkit run {start} --detach`",
    )


def last_log(
    workspace: Workspace,
    reference: str,
    *,
    node: str | None = None,
    follow: bool = False,
    tail: int | None = None,
) -> Iterator[str]:
    """The log of the recipe's container, or the one that was kept when it was removed."""
    instances, silent = find_instances(workspace, reference)
    for instance in instances:
        if node in (None, instance.container.labels.get(NODE_LABEL)):
            engine, container = instance.engine, instance.container
            lines = containers.log_lines(engine, container.id, follow=follow, tail=tail)
            yield from instance.redacted(lines)
            return
    name = recipe_name(workspace.project, reference)
    kept = kept_log(workspace, name, node)
    if silent:
        raise silent[0]
    if not kept.is_file():
        if not is_model(reference, workspace.project):
            workspace.project.recipe_file(reference)  # a misspelt name deserves its own error
        place = f" on {node}" if node else ""
        raise WorkError(f"'{name}' has not run{place}", fix=f"start it: imgkit run {reference}")
    with kept.open(encoding="utf-8", errors="replace") as file:
        yield from (line.rstrip("\n") for line in (file if tail is None else deque(file, tail)))


def kept_log(workspace: Workspace, name: str, worker_address: str | None = None) -> Path:
    return log_file(workspace, "run", f"{name}.{worker_address}" if worker_address else name)


def how_it_ended(container: Container) -> list[str]:
    """Lines for its log, if it was killed: a process that is killed says nothing itself."""
    if container.is_being_stopped:
        return []
    if container.was_out_of_memory:
        return ["imgkit: the engine reports OOMKilled: true"]
    if container.state == "exited" and container.exit_code in _KILLED:
        name = _KILLED[container.exit_code]
        return [f"imgkit: the container exited with code {container.exit_code} ({name})"]
    return []


def stop_and_remove(
    workspace: Workspace,
    instance: Instance,
    grace_seconds: int,
    reporter: Reporter,
    seen: str | None = None,
) -> Path:
    """Stop a container, keep its log with what else was `seen` of it, and remove it."""
    engine, container = instance.engine, instance.container
    worker = None if URL_LABEL in container.labels else container.labels.get(NODE_LABEL)
    path = kept_log(workspace, instance.name, worker)
    before = containers.inspect(engine, container.id)  # since our own stop may kill it
    notes = [*(how_it_ended(before) if before else ()), *filter(None, [seen])]
    containers.stop(engine, container, grace_seconds)
    with suppress(WorkError):  # another imgkit has removed it, or the log driver cannot be read
        lines = chain(instance.redacted(containers.log_lines(engine, container.id)), notes)
        first = next(lines, "")
        with log_writer(path, reporter) as write:
            write(first)
            for line in lines:
                write(line)
    containers.remove(engine, container.id)
    return path


def clear_name(
    workspace: Workspace, engine: Engine, plan: LaunchPlan, reporter: Reporter
) -> Instance | None:
    """Remove what an earlier run left under the plan's name. Returns it if it is still running."""
    container = containers.inspect(engine, plan.name)
    if container is None or container.name != plan.name:
        return None
    if launch_name_in(container.labels) != launch_name_in(plan.labels):
        raise HostError(
            f"a container named {plan.name} exists, and imgkit did not start it",
            fix=f"free the name: docker rename {plan.name} NEW_NAME",
        )
    if container.is_running:
        return Instance(engine, container)
    stop_and_remove(workspace, Instance(engine, container), 0, reporter)
    return None


def stop(
    workspace: Workspace,
    reference: str,
    *,
    grace_seconds: int = GRACE_SECONDS,
    reporter: Reporter = SILENT,
) -> int:
    """End a launch's containers on every node, and drop its rollback. Returns how many it had."""
    found, silent = find_instances(workspace, reference, previous=True)
    instances = [each for each in found if not each.container.replaced_as]
    for previous in (each for each in found if each.container.replaced_as):
        containers.stop(previous.engine, previous.container, grace_seconds)
        containers.remove(previous.engine, previous.container.id)
    for instance in instances:
        containers.mark_stopping(instance.engine, instance.container)
    for instance in instances:
        stop_and_remove(workspace, instance, grace_seconds, reporter)
    if silent:
        raise silent[0]
    _engines_file(workspace, recipe_name(workspace.project, reference)).unlink(missing_ok=True)
    if not found:
        require_known(workspace, reference)
    return len(instances)
