"""A plan's command and environment, in a pod whose address is known only once it runs."""

import re

from builder.common.errors import InputError
from builder.export.document import demanded_secrets, secret_source
from builder.plan.launch import Launch, LaunchPlan

_POD_IP = "IMGKIT_POD_IP"


def literal(text: str) -> str:
    """Escape `$(` and `$$`, which Kubernetes would expand. Any other `$` stands for itself."""
    return re.sub(r"\$(?=[$(])", "$$", text)


def pod_command(plan: LaunchPlan, launch: Launch) -> list[str]:
    words = [literal(word) for word in plan.command]
    if plan.node is None:
        return words
    if "--address" in words:
        return _ray_command(words, plan, launch)
    head, *workers = (each.node.address for each in launch.plans if each.node)
    command = []
    for before, word in zip(("", *words), words, strict=False):
        hosts = {part.partition(":")[0] for part in word.split(",")}
        if before == "--node-rank":
            word = "$(LWS_WORKER_INDEX)"
        elif hosts.intersection(workers):
            raise InputError(
                f"the '{launch.recipe.serve.server}' server must be told every node's address, "
                "which a pod does not have until it runs",
                where="--node",
                fix="export it for one node, or use --format script or compose",
            )
        elif hosts == {head}:
            word = word.replace(head, "$(LWS_LEADER_ADDRESS)")
        command.append(word)
    return command


def _ray_command(words: list[str], plan: LaunchPlan, launch: Launch) -> list[str]:
    """The Ray launcher's command for a pod. The head counts its workers, having no addresses."""
    end = words.index("--") if "--" in words else len(words)
    launcher, command = iter(words[:end]), []
    for word in launcher:
        if word == "--address":
            next(launcher)
            command += [word, f"$({_POD_IP})"]
        elif word == "--head":
            command += [word, f"$(LWS_LEADER_ADDRESS):{next(launcher).rpartition(':')[2]}"]
        elif word == "--expect":
            next(launcher)
        else:
            command.append(word)
    if plan is launch.plans[0]:
        command += ["--nodes", str(len(launch.plans))]
    return command + words[end:]


def pod_environment(plan: LaunchPlan, launch: Launch, secret: str) -> list[dict[str, object]]:
    variables: list[dict[str, object]] = []
    if plan.node:  # first, since a variable can refer only to those above it
        variables.append(
            {"name": _POD_IP, "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}
        )
    for name, value in plan.env.items():
        is_address = plan.node and value == plan.node.address and name.endswith("_HOST_IP")
        variables.append({"name": name, "value": f"$({_POD_IP})" if is_address else literal(value)})
    for name in plan.secrets:
        optional = {} if name in demanded_secrets(launch) else {"optional": True}
        reference = {"name": secret, "key": secret_source(launch, name), **optional}
        variables.append({"name": name, "valueFrom": {"secretKeyRef": reference}})
    return variables
