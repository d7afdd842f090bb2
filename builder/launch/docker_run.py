"""A LaunchPlan as a `docker run` line that any POSIX shell can run."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

from builder.common.credentials import (
    Secret,
    find_in_command,
    find_secrets,
    is_secret,
    replace_secrets,
    variable_name,
)
from builder.plan.launch import Gpus, Launch, LaunchPlan
from builder.plan.scripts import is_script
from builder.recipe.values import Mount


def docker_run_lines(launch: Launch, *, detach: bool = False, client: str = "docker") -> str:
    """One command, or one labelled command for each node."""
    if launch.plans[0].node is None:
        return docker_run_line(launch.plans[0], detach=detach, client=client) + "\n"
    return "\n".join(
        f"# On {plan.node.address} ({'worker' if rank else 'head'})\n"
        f"{docker_run_line(plan, detach=True)}\n"
        for rank, plan in enumerate(launch.plans)
        if plan.node
    )


def docker_run_line(
    plan: LaunchPlan,
    *,
    detach: bool = False,
    client: str = "docker",
    only_if: Mapping[tuple[str, ...], str] | None = None,
) -> str:
    """The command for one plan. `only_if` maps an option to the shell variable that it needs."""

    hidden = _words_with_secrets(plan)

    def written(group: tuple[str, ...]) -> str:
        text = " ".join(hidden.get(word) or shell_word(word) for word in group)
        variable = (only_if or {}).get(group)
        return f"${{{variable}:+{text}}}" if variable else text

    return " \\\n  ".join(map(written, _groups(plan, ["--detach"] if detach else [], client)))


def _words_with_secrets(plan: LaunchPlan) -> dict[str, str]:
    """Each word that holds a recipe's secret, as a shell's word that requires a variable."""
    words = plan.command
    scripts = {index for index in range(len(words)) if is_script(words, index)}
    found = list(zip(words, find_in_command(words, scripts), strict=True))
    for name, value in (*plan.env.items(), *plan.labels.items(), *plan.log_options.items()):
        pair = f"{name}={value}"
        if not name.startswith("imgkit.") and (is_secret(name, value) or find_secrets(value)):
            found.append((pair, [Secret(len(name) + 1, len(pair), name)]))
    variables: dict[str, str] = {}  # by their values

    def required(secret: Secret, value: str) -> str:
        name = variable_name(secret.name or "secret")
        name += f"_{len(variables) + 1}" if name in variables.values() else ""
        return f'"${{{variables.setdefault(value, name)}:?}}"'

    return {
        word: replace_secrets(word, secrets, required, shell_word)
        for word, secrets in found
        if any(secret.is_written for secret in secrets)
    }


def docker_run_words(plan: LaunchPlan, flags: Sequence[str]) -> list[str]:
    return [word for group in _groups(plan, flags) for word in group]


def _groups(
    plan: LaunchPlan, flags: Sequence[str], client: str = "docker"
) -> list[tuple[str, ...]]:
    start = (client, "run", *flags, "--init", "--name", plan.name)
    return [start, *run_options(plan), (plan.image,), *by_flag(plan.arguments)]


def shell_word(text: str) -> str:
    """`text` as one word. Control characters are spelled out, so no terminal acts on them."""
    pieces = re.split(r"([\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+)", text)
    words = (
        "\"$(printf '" + "".join(f"\\{byte:03o}" for byte in piece.encode()) + "')\""
        if index % 2
        else shlex.quote(piece)
        for index, piece in enumerate(pieces)
        if piece or len(pieces) == 1
    )
    return "".join(words)


def run_options(plan: LaunchPlan) -> Iterator[tuple[str, ...]]:
    """Each flag with its value, except --init and --name."""
    yield from (("--label", f"{name}={value}") for name, value in plan.labels.items())
    if plan.network != "bridge":
        yield "--network", plan.network
    if plan.ip:
        yield "--ip", plan.ip
    yield from (("-p", str(port)) for port in plan.ports)
    if plan.gpu_request:
        yield "--gpus", str(plan.gpu_request)
    if plan.gpus:
        yield from _gpus(plan.gpus)
    for device in plan.devices:
        moved = device.source != device.target
        yield "--device", f"{device.source}:{device.target}" if moved else device.source
    yield from (("--group-add", group) for group in plan.groups)
    if plan.privileged:
        yield ("--privileged",)
    if plan.read_only:
        yield ("--read-only",)
    yield from (("--cap-add", capability) for capability in plan.cap_add)
    yield from (("--security-opt", option) for option in plan.security_opt)
    if plan.ipc:
        yield "--ipc", plan.ipc
    if plan.shm_size:
        yield "--shm-size", _size(plan.shm_size)
    yield from (("--ulimit", f"{name}={s}:{h}") for name, (s, h) in plan.ulimits.items())
    if plan.user:
        yield "--user", plan.user
    if plan.workdir:
        yield "--workdir", plan.workdir
    if not plan.healthcheck:
        yield ("--no-healthcheck",)
    yield from _engine_options(plan)
    for mount in plan.mounts:
        yield ("-v", mount.short_form) if mount.short_form else ("--mount", _mount(mount))
    yield from (("--tmpfs", tmpfs) for tmpfs in plan.tmpfs)
    yield from (("--env-file", str(path)) for path in plan.env_files)
    yield from (("-e", f"{name}={value}") for name, value in plan.env.items())
    yield from (("-e", name) for name in plan.secrets)
    if plan.entrypoint:
        yield "--entrypoint", plan.entrypoint


def _engine_options(plan: LaunchPlan) -> Iterator[tuple[str, str]]:
    values = {
        "--runtime": plan.runtime,
        "--restart": plan.restart,
        "--memory": plan.memory and _size(plan.memory),
        "--cpus": plan.cpus and f"{plan.cpus:.15g}",
        "--cpuset-cpus": plan.cpuset,
        "--userns": plan.userns,
        "--pid": plan.pid,
        "--hostname": plan.hostname,
        "--log-driver": plan.log.driver,
    }
    yield from ((flag, value) for flag, value in values.items() if value)
    yield from (("--log-opt", f"{name}={value}") for name, value in plan.log_options.items())
    yield from (("--add-host", f"{name}:{address}") for name, address in plan.hosts.items())
    yield from (("--cap-drop", capability) for capability in plan.cap_drop)


def _gpus(gpus: Gpus) -> Iterator[tuple[str, ...]]:
    if gpus.cdi:
        yield from (("--device", name) for name in gpus.cdi_names)
    elif isinstance(gpus.selection, tuple):
        yield "--gpus", _csv("device=" + ",".join(map(str, gpus.selection)))
    else:
        yield "--gpus", str(gpus.selection)


def _mount(mount: Mount) -> str:
    kind = "volume" if mount.is_volume else "bind"
    fields = [f"type={kind}", f"source={mount.source}", f"target={mount.target}"]
    return ",".join(map(_csv, [*fields, *(["readonly"] if mount.read_only else [])]))


def _csv(field: str) -> str:
    """Quote a field of `--mount` or `--gpus`, which Docker reads as CSV."""
    return '"' + field.replace('"', '""') + '"' if re.search('[,"\n]', field) else field


def _size(size: int) -> str:
    for shift, unit in ((30, "g"), (20, "m"), (10, "k")):
        if size % (1 << shift) == 0:
            return f"{size >> shift}{unit}"
    return str(size)


def by_flag(words: tuple[str, ...]) -> list[tuple[str, ...]]:
    """A line for each long flag and its values."""
    lines: list[tuple[str, ...]] = []
    for word in words:
        if not lines or word.startswith("--"):
            lines.append(())
        lines[-1] += (word,)
    return lines
