"""A plan's user, groups and privileges as security contexts."""

from msgspec import Struct

from builder.export.document import without_empty
from builder.plan.launch import LaunchPlan

_OPTIONS: dict[str, dict[str, object]] = {
    "seccomp=unconfined": {"seccompProfile": {"type": "Unconfined"}},
    "apparmor=unconfined": {"appArmorProfile": {"type": "Unconfined"}},
    "label=disable": {"seLinuxOptions": {"type": "spc_t"}},
    "no-new-privileges": {"allowPrivilegeEscalation": False},
    "no-new-privileges=true": {"allowPrivilegeEscalation": False},
}


class Security(Struct):
    pod: dict[str, object] = {}
    container: dict[str, object] = {}
    warnings: list[str] = []


def pod_security(plan: LaunchPlan) -> Security:
    security = Security()
    container, warn = security.container, security.warnings.append
    if plan.privileged:
        container["privileged"] = True
        if plan.device_ids:
            warn(
                "a privileged pod sees every device of its node, and may use another pod's; "
                "on a shared node, add --set container.privileged=false"
            )
    if plan.read_only:
        container["readOnlyRootFilesystem"] = True
    if capabilities := without_empty({"add": list(plan.cap_add), "drop": list(plan.cap_drop)}):
        container["capabilities"] = capabilities

    for option in plan.security_opt:
        settings = _OPTIONS.get(option.replace(":", "=", 1), {})
        escalates = plan.privileged or "SYS_ADMIN" in plan.cap_add
        if not settings or (escalates and "allowPrivilegeEscalation" in settings):
            warn(f"the security option '{option}' is left out: this pod has no field for it")
        else:
            container.update(settings)

    user, _, group = (plan.user or "").partition(":")
    for field, kind, name in (("runAsUser", "user", user), ("runAsGroup", "group", group)):
        if (number := _number(name)) is not None:
            container[field] = number
        elif name:
            warn(f"the {kind} '{name}' is left out: give its number in 'container.user'")

    numbers = {name: _number(name) for name in plan.groups}
    if groups := [number for number in numbers.values() if number is not None]:
        security.pod["supplementalGroups"] = groups
    for name in (name for name, number in numbers.items() if number is None):
        warn(f"the group '{name}' is left out: give its number in 'container.groups'")

    if plan.ulimits:
        warn(
            f"ulimits ({', '.join(plan.ulimits)}) are left out: "
            "a pod inherits those of its node's container runtime, so set them there"
        )
    return security


def _number(name: str) -> int | None:
    return 0 if name == "root" else int(name) if name.isascii() and name.isdigit() else None
