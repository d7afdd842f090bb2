"""A launch as a Compose file."""

from collections.abc import Iterator, Mapping, Sequence

from builder.export.document import (
    Export,
    demanded_secrets,
    header,
    host_needs,
    host_warnings,
    is_local_image,
    log_note,
    secret_source,
    without_empty,
)
from builder.files import dump_yaml
from builder.plan.launch import Gpus, Launch, LaunchPlan
from builder.recipe.env_files import names_in_env_files
from builder.recipe.values import Mount

_ENGINE_NETWORKS = ("bridge", "host", "none")


def write_compose(launch: Launch) -> Export:
    services: dict[str, object] = {}
    usage = []
    for plan in launch.plans:
        service = compose_service(launch, plan)
        if plan.node and len(launch.plans) > 1:
            # Compose starts one host's containers, so each node has a profile of its own.
            profile = f"node{len(services)}"
            service = {"profiles": [profile], **service}
            usage.append(f"On {plan.node.address}: docker compose --profile {profile} up --detach")
        services[plan.name.removeprefix("imgkit-")] = service
    networks = [plan.network for plan in launch.plans if plan.network not in _ENGINE_NETWORKS]
    document = {
        "services": services,
        "volumes": named_volumes(launch.plans),
        "networks": {name: {"external": True} for name in networks},
    }
    opening = header(launch, [*usage, *host_needs(launch), *log_note(launch.plans[0])])
    return Export(opening + dump_yaml(without_empty(document)), tuple(host_warnings(launch)))


def named_volumes(plans: Sequence[LaunchPlan]) -> dict[str, object]:
    """The volumes under their own names, so that they are the ones that `imgkit run` uses."""
    return {m.source: {"name": m.source} for plan in plans for m in plan.mounts if m.is_volume}


def compose_service(launch: Launch, plan: LaunchPlan) -> dict[str, object]:
    required = demanded_secrets(launch)
    is_named_network = plan.network not in _ENGINE_NETWORKS
    reserved = list(_reservations(plan))
    # Compose would let a variable that is not set hide the one in an env file.
    in_files = names_in_env_files(plan.env_files)
    secrets = {
        name: f"${{{secret_source(launch, name)}:?export it first}}" if name in required else None
        for name in plan.secrets
        if name in required or name not in in_files
    }
    return without_empty(
        {
            "container_name": plan.name,
            "image": plan.image,
            "pull_policy": is_local_image(plan) and "never",
            "init": True,
            "entrypoint": plan.entrypoint and [literal(plan.entrypoint)],
            "command": [literal(word) for word in plan.arguments],
            "environment": _literals(plan.env) | secrets,
            "labels": _literals(plan.labels),
            "network_mode": not is_named_network and plan.network,
            "networks": is_named_network
            and {plan.network: without_empty({"ipv4_address": plan.ip})},
            "ports": [str(port) for port in plan.ports],
            "volumes": [_volume(mount) for mount in plan.mounts],
            "devices": [literal(f"{d.source}:{d.target}") for d in plan.devices if not d.is_cdi],
            "deploy": reserved and {"resources": {"reservations": {"devices": reserved}}},
            "group_add": [literal(group) for group in plan.groups],
            "privileged": plan.privileged,
            "read_only": plan.read_only,
            "cap_add": list(plan.cap_add),
            "security_opt": [literal(option) for option in plan.security_opt],
            "ipc": plan.ipc,
            "shm_size": plan.shm_size and _size(plan.shm_size),
            "ulimits": {name: {"soft": s, "hard": h} for name, (s, h) in plan.ulimits.items()},
            "user": plan.user and literal(plan.user),
            "working_dir": plan.workdir and literal(plan.workdir),
            "healthcheck": not plan.healthcheck and {"disable": True},
            "runtime": plan.runtime and literal(plan.runtime),
            "restart": plan.restart,
            "mem_limit": plan.memory and _size(plan.memory),
            "cpus": plan.cpus,
            "cpuset": plan.cpuset,
            "userns_mode": plan.userns and literal(plan.userns),
            "pid": plan.pid,
            "hostname": plan.hostname,
            "cap_drop": list(plan.cap_drop),
            "tmpfs": [literal(tmpfs) for tmpfs in plan.tmpfs],
            "extra_hosts": [f"{name}:{address}" for name, address in plan.hosts.items()],
            # Raw is how `docker run` reads it: with no quotes and no variables.
            "env_file": [{"path": literal(str(path)), "format": "raw"} for path in plan.env_files],
            "logging": without_empty(
                {
                    "driver": plan.log.driver and literal(plan.log.driver),
                    "options": _literals(plan.log_options),
                }
            ),
        }
    )


def literal(text: str) -> str:
    """Escape `$`, which Compose reads as the start of a variable in every value."""
    return text.replace("$", "$$")


def _literals(values: Mapping[str, str]) -> dict[str, str | None]:
    return {name: literal(value) for name, value in values.items()}


def _size(size: int) -> str | int:
    for shift, unit in ((30, "g"), (20, "m")):
        if size % (1 << shift) == 0:
            return f"{size >> shift}{unit}"
    return size


def _volume(mount: Mount) -> dict[str, object] | str:
    if mount.short_form:
        return literal(mount.short_form)
    return without_empty(
        {
            "type": "volume" if mount.is_volume else "bind",
            "source": literal(mount.source),
            "target": literal(mount.target),
            "read_only": mount.read_only,
            # Missing weights should stop the start, not appear as an empty folder.
            "bind": not mount.is_volume and {"create_host_path": False},
        }
    )


def _reservations(plan: LaunchPlan) -> Iterator[dict[str, object]]:
    if plan.gpus:
        yield _gpus(plan.gpus)
    if request := plan.gpu_request:
        count = "all" if request.count == -1 else request.count
        which = {"driver": request.driver, "count": count, "device_ids": list(request.ids)}
        yield without_empty(which) | {"capabilities": [*request.capabilities, "gpu"]}
    if names := [device.source for device in plan.devices if device.is_cdi]:
        yield {"driver": "cdi", "device_ids": names, "capabilities": ["gpu"]}


def _gpus(gpus: Gpus) -> dict[str, object]:
    if gpus.cdi:
        return {"driver": "cdi", "device_ids": list(gpus.cdi_names), "capabilities": ["gpu"]}
    chosen = gpus.selection
    which = {"device_ids": list(map(str, chosen))} if isinstance(chosen, tuple) else None
    return {"driver": gpus.driver, **(which or {"count": chosen}), "capabilities": ["gpu"]}
