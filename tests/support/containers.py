"""What the engine holds of a container, fit to compare."""

import json

from builder.plan.launch import GRACE_LABEL
from builder.service.record import ORIGIN_LABEL, PLAN_LABEL, TARGET_LABEL
from tests.support.images import docker

# The settings of docs/security.md.
WITHOUT_ROOT = (
    "--set=container.user=10001:10001",
    "--set=container.env.USER=app",
    "--set=container.read_only=true",
    "--set=container.cap_drop=[ALL]",
    "--set=container.security_opt+=[no-new-privileges]",
)


def container_settings(container):
    """Without the id, and without the many ways in which clients write "not set". Removes it."""

    def tidy(value):
        if isinstance(value, dict):
            return {k: kept for k, v in value.items() if (kept := tidy(v)) or k.endswith("/tcp")}
        return [tidy(each) for each in value] if isinstance(value, list) else value

    [found] = json.loads(docker("inspect", container))
    docker("rm", "--force", "--volumes", container)
    del found["Config"]["Hostname"]
    for label in (PLAN_LABEL, TARGET_LABEL, ORIGIN_LABEL, GRACE_LABEL):  # only `run` adds these
        found["Config"]["Labels"].pop(label, None)
    for section, key in (("Config", "Env"), ("HostConfig", "Binds"), ("HostConfig", "Ulimits")):
        (found[section][key] or []).sort(key=str)  # the `docker` command shuffles them
    capabilities = found["HostConfig"]["CapAdd"] or ()  # newer clients add the prefix
    found["HostConfig"]["CapAdd"] = [name.removeprefix("CAP_") for name in capabilities]
    found["HostConfig"].pop("ConsoleSize", None)
    if found["HostConfig"]["NetworkMode"] == "default":
        found["HostConfig"]["NetworkMode"] = "bridge"
    return tidy({key: found[key] for key in ("Name", "Path", "Args", "Config", "HostConfig")})
