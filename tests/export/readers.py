"""Reads each format back as the program that runs it would, with none of the writers' code."""

import csv
import os
import re
import subprocess
from dataclasses import dataclass, field

import yaml

from tests.support.needs import compose_command

POD_IP = "10.244.0.7"
_BARE_FLAGS = ("--init", "--detach", "--privileged", "--read-only", "--no-healthcheck")


@dataclass
class Container:
    image: str = ""
    command: list = field(default_factory=list)
    env: dict = field(default_factory=dict)
    secrets: set = field(default_factory=set)
    mounts: set = field(default_factory=set)  # (source, target, read only)
    devices: set = field(default_factory=set)  # (source, target)
    gpus: str | None = None


def load_yaml(text):
    return list(yaml.load_all(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def run_script(text, *arguments, env=None):
    """Runs the script in a real shell, where `docker` only prints the arguments of its `run`."""
    docker = 'docker() { [ "$1" != run ] || printf "%s\\0" "$@"; }\n'
    script = docker + re.sub(r"(?m)^( *)exec docker run ", r"\1docker run ", text)
    command = ["sh", "-c", script, "script", *arguments]
    return subprocess.run(command, capture_output=True, env={"PATH": os.defpath, **(env or {})})


def read_script(text, *arguments, env=None):
    done = run_script(text, *arguments, env=env)
    assert done.returncode == 0, done.stderr
    words, found = iter(done.stdout.decode().split("\0")[1:-1]), Container()
    while (flag := next(words)).startswith("-"):
        value = "" if flag in _BARE_FLAGS else next(words)
        if flag == "--entrypoint":
            found.command = [value]
        elif flag == "-e" and "=" in value:
            found.env.update([value.split("=", 1)])
        elif flag == "-e":
            found.secrets.add(value)
        elif flag == "--device":
            found.devices.add((value.split(":")[0], value.split(":")[-1]))
        elif flag == "--gpus":
            found.gpus = value.strip('"').removeprefix("device=")
        elif flag == "--mount":
            keys = dict(cell.partition("=")[::2] for cell in next(csv.reader([value])))
            found.mounts.add((keys["source"], keys["target"], "readonly" in keys))
    found.image, found.command = flag, [*found.command, *words]
    return found


def _interpolate(text):
    assert "$" not in text.replace("$$", ""), f"Compose would expand {text!r}"
    return text.replace("$$", "$")


def read_compose(text):
    return [_read_service(service) for service in load_yaml(text)[0]["services"].values()]


def _read_service(service):
    found = Container(service["image"])
    found.command = list(map(_interpolate, service["entrypoint"] + service.get("command", [])))
    for name, value in service.get("environment", {}).items():
        if value is None or value.startswith(f"${{{name}:?"):
            found.secrets.add(name)
        else:
            found.env[name] = _interpolate(value)
    for mount in service.get("volumes", ()):
        paths = map(_interpolate, (mount["source"], mount["target"]))
        found.mounts.add((*paths, mount.get("read_only", False)))
    found.devices = {tuple(_interpolate(each).split(":")) for each in service.get("devices", ())}
    if "deploy" in service:
        (request,) = service["deploy"]["resources"]["reservations"]["devices"]
        found.gpus = ",".join(request.get("device_ids", ())) or str(request["count"])
    return found


def pods(text):
    spec = load_yaml(text)[0]["spec"]
    if group := spec.get("leaderWorkerTemplate"):
        return [group["leaderTemplate"], *[group["workerTemplate"]] * (group["size"] - 1)]
    return [spec["template"]]


def _expand(text, variables):
    """The kubelet's rule: `$$` is `$`, and `$(NAME)` is its value if it has one."""

    def replacement(found):
        return "$" if found[0] == "$$" else variables.get(found[1], found[0])

    return re.sub(r"\$\$|\$\(([^)]*)\)", replacement, text)


def read_pod(template, address=POD_IP, leader=POD_IP, index=0):
    """A claim reads as the volume of its name. /dev/shm is a setting in Docker, not a mount."""
    (container,) = template["spec"]["containers"]
    found, variables = Container(container["image"]), {"LWS_LEADER_ADDRESS": leader}
    variables["LWS_WORKER_INDEX"] = str(index)
    for entry in container.get("env", ()):
        name, source = entry["name"], entry.get("valueFrom", {})
        if "secretKeyRef" in source:
            assert source["secretKeyRef"]["key"] == name
            found.secrets.add(name)
        elif source == {"fieldRef": {"fieldPath": "status.podIP"}}:
            variables[name] = address
        else:
            found.env[name] = variables[name] = _expand(entry["value"], variables)
    words = container["command"] + container.get("args", [])
    found.command = [_expand(word, variables) for word in words]
    volumes = {volume["name"]: volume for volume in template["spec"]["volumes"]}
    for mount in container["volumeMounts"]:
        volume = volumes[mount["name"]]
        if mount["mountPath"] != "/dev/shm":
            claim = volume.get("persistentVolumeClaim", {}).get("claimName")
            source = claim or volume.get("hostPath", {}).get("path")
            found.mounts.add((source, mount["mountPath"], mount.get("readOnly", False)))
    return found


def compose(*arguments, check=True, **options):
    """Runs the real Docker Compose."""
    command = [*compose_command(), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert not check or done.returncode == 0, done.stderr
    return done
