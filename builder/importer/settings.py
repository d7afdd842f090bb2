"""From the options of `docker run` to the keys of a recipe's `container`."""

import csv
import os
import re
from pathlib import Path
from typing import Any, get_args

from builder.common.errors import InputError
from builder.common.masking import mask_likely_secrets
from builder.files import Location, decode
from builder.files.nodes import from_python
from builder.importer.request import GAP, LocatedWord, Notes, Option
from builder.importer.secrets import refuse_secret
from builder.recipe.container import CALLER_GID, CALLER_UID
from builder.recipe.schema import ContainerSettings, Ulimit
from builder.recipe.values import MountOption

_SINGLE = {
    "network": "network", "ipc": "ipc", "shm-size": "shm_size", "user": "user",
    "workdir": "workdir", "restart": "restart", "runtime": "runtime", "memory": "memory",
    "cpus": "cpus", "cpuset-cpus": "cpuset", "userns": "userns", "pid": "pid",
    "hostname": "hostname", "gpus": "gpus",
}  # fmt: skip
_LISTED = {
    "group-add": "groups", "cap-add": "cap_add", "cap-drop": "cap_drop", "tmpfs": "tmpfs",
    "security-opt": "security_opt", "publish": "publish",
}  # fmt: skip
_ENGINE_DEFAULTS = {"network": ("bridge", "default"), "restart": ("no",), "memory": ("0",)}
_NO_TERMINAL = "there is no terminal, and `imgkit shell` opens one"
# The flags whose work imgkit does in its own way.
REPLACED = {
    "name": "the container is named after the recipe",
    "detach": "use `imgkit run --detach`",
    "rm": "`imgkit stop` removes the container",
    "replace": "`imgkit run` removes a stopped container of its name",
    "interactive": _NO_TERMINAL,
    "tty": _NO_TERMINAL,
    "pull": "the image is pulled if it is missing, and by `imgkit build --pull`",
}
_ELSEWHERE = ("entrypoint", "platform", "init")


class ContainerDraft:
    """Builds a recipe's `container` section in `keys`, one option at a time."""

    def __init__(self, name: str, folder: Path, root: Path, home: str, notes: Notes) -> None:
        self._name, self._folder, self._root, self._home = name, folder, root, home
        self._notes = notes
        self.keys: dict[str, Any] = {}
        self.host_paths: dict[str, Path] = {}  # by the path in the container

    def add(self, option: Option) -> None:
        name, value = option.name, _with_ids(option)
        if name in REPLACED:
            self._notes.changed.append(f"--{name}: {REPLACED[name]}")
        elif name not in _ELSEWHERE and (keys := self._keys_for(name, value)) is not None:
            if keys.keys().isdisjoint(("env", "labels", "log")):  # those are judged by their names
                refuse_secret(LocatedWord(str(keys), option.where))
            try:
                decode(from_python(keys, Location(option.where)), ContainerSettings, "container")
            except InputError as error:
                message = re.sub(r"^'container[^']*'", f"--{name}", error.message)
                raise InputError(message, where=option.where, fix=error.fix) from error
            _merge(self.keys, keys)

    def _keys_for(self, name: str, value: str) -> dict[str, Any] | None:
        key, equals, rest = value.partition("=")
        match name:
            case "privileged":
                return {"privileged": True}
            case "read-only":
                return {"read_only": True}
            case "no-healthcheck":
                return {"healthcheck": False}
            case "env" if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII):
                return {"env": {key: rest}}
            case "env":
                return self._leave_out(f"the variable '{key[:60]}', whose name a shell cannot hold")
            case "label":
                return {} if key.startswith("imgkit.") else {"labels": {key: rest}}
            case "ulimit" if key in get_args(Ulimit):
                return {"ulimits": {key: rest}}
            case "add-host":
                host, _, address = value.partition("=" if equals else ":")
                return {"hosts": {host: address.strip("[]")}}
            case "log-driver":
                return {"log": {"driver": value}}
            case "log-opt":
                return {"log": {"options": {key: rest}}}
            case "env-file":
                return {"env_file": [self.path(value)]}
            case "device":
                return self._device(value)
            case "volume":
                return self._volume(value)
            case "mount":
                return self._mount(value)
            case "network" | "ipc" | "pid" if re.search("[:=]", value):
                return self._leave_out(f"--{name} {value}")
            case "ipc" | "pid" if value == ("none" if name == "ipc" else "private"):
                return self._leave_out(f"--{name} {value}")
            case "gpus" if re.fullmatch(r'"device=[^"=]*"', value):
                return {"gpus": value.strip('"')}
            case "shm-size" | "memory" if value.isdigit() and 0 < int(value) < 1 << 20:
                return {_SINGLE[name]: f"{value}b"}
            case "security-opt" if key == "seccomp" and rest not in ("unconfined", "builtin"):
                return {"security_opt": [f"seccomp={self._folder / rest}"]}
            case "publish":
                return {"publish": [self._published(value)]}
        if name in _LISTED:
            return {_LISTED[name]: [value]}
        if name not in _SINGLE:
            return self._leave_out(f"--{name}")
        if value and value not in _ENGINE_DEFAULTS.get(name, ()):
            return {_SINGLE[name]: value}
        self.keys.pop(_SINGLE[name], None)
        return None

    def _leave_out(self, what: str) -> dict[str, Any]:
        self._notes.not_carried.append(mask_likely_secrets(what))
        return {}

    def path(self, text: str | Path) -> str:
        """A host path for a recipe: relative inside the project, so it can move, or with ~."""
        path = self._absolute(str(text))
        if self._root != self._root.parent and path.is_relative_to(self._root):
            relative = os.path.relpath(path, self._root / "recipes")
            return relative if relative.startswith("../") else f"./{relative}"
        if self._home not in ("/", "/root") and path.is_relative_to(self._home):
            return os.path.normpath(f"~/{path.relative_to(self._home)}")
        return str(path)

    def _absolute(self, text: str) -> Path:
        text = self._home + text[1:] if re.match(r"~(/|\Z)", text) else text
        return Path(os.path.abspath(self._folder / text))

    def _source(self, source: str, target: str) -> str:
        if not source:
            source = f"{self._name}-{re.sub(r'[^A-Za-z0-9]+', '-', target).strip('-')}"
            self._notes.changed.append(f"the volume at {target} had no name, and is now {source}")
        if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", source):
            return source
        self.host_paths[target] = self._absolute(source)
        return self.path(source)

    def _published(self, value: str) -> str:
        """A `-p` value. Where the engine would choose the host's port, the container's is used."""
        found = re.fullmatch(r"(?:(.*):0?:|0:)?([0-9-]+)(/\w+)?", value)
        if found is None:
            return value
        self._notes.changed.append(f"port {found[2]} keeps its number on the host")
        return f"{found[1] + ':' if found[1] else ''}{found[2]}:{found[2]}{found[3] or ''}"

    def _device(self, value: str) -> dict[str, Any]:
        if found := re.fullmatch(r"(/.*):([rwm]{1,3})", value):
            value = found[1]
            if len(found[2]) < 3:
                self._notes.changed.append(f"{value} gets all of rwm, and not only {found[2]}")
        source, _, target = value.partition(":")
        return {"devices": [source if source == target else value]}

    def _volume(self, value: str) -> dict[str, Any]:
        parts = value.split(":")
        if len(parts) == 1 or (len(parts) == 2 and parts[1] in ("ro", "rw")):
            parts.insert(0, "")
        if len(parts) > 3 or not parts[1].startswith("/"):
            return {"volumes": [value]}  # to be refused
        source, target, *rest = parts
        modes = [mode for mode in "".join(rest).split(",") if mode not in ("", "rw")]
        kept = [mode for mode in modes if mode == "ro" or mode in get_args(MountOption)]
        for mode in (mode for mode in modes if mode not in kept):
            self._leave_out(f"the option '{mode}' of the mount at {target}")
        fields = (self._source(source, target), target, ",".join(kept))
        return {"volumes": [":".join(filter(None, fields))]}

    def _mount(self, value: str) -> dict[str, Any]:
        pairs = (field.partition("=") for field in next(csv.reader([value]), []))
        aliases = {"src": "source", "dst": "target", "destination": "target", "ro": "readonly"}
        fields = {aliases.get(name.lower(), name.lower()): text for name, _, text in pairs}
        kind, target = fields.pop("type", "volume"), fields.pop("target", "")
        read_only = fields.pop("readonly", "0").lower() not in ("0", "false")
        keys: dict[str, Any]
        if kind == "tmpfs":
            names = [name for name in ("size", "mode") if f"tmpfs-{name}" in fields]
            options = [f"{name}={fields.pop(f'tmpfs-{name}')}" for name in names]
            options += ["ro"] if read_only else []
            keys = {"tmpfs": [f"{target}:{','.join(options)}".removesuffix(":")]}
        elif kind in ("bind", "volume"):
            source = fields.pop("source", "")
            is_bare_path = kind == "bind" and not source.startswith(("/", "~"))
            source = self._source(f"./{source}" if is_bare_path else source, target)
            relabel = {"shared": "z", "private": "Z"}.get(fields.pop("relabel", ""))
            modes = ["ro" if read_only else "", fields.pop("bind-propagation", ""), relabel]
            short = ":".join(filter(None, (source, target, ",".join(filter(None, modes)))))
            whole = {"source": source, "target": target, "read_only": read_only}
            keys = {"mounts": [whole if ":" in source + target else short]}
        else:
            return self._leave_out(f"the mount at {target}, of type {kind}")
        for name in fields:
            self._leave_out(f"the option '{name}' of the mount at {target}")
        return keys


def with_caller_ids(text: str) -> str:
    return GAP.sub(lambda found: str(os.getuid() if found[2] == "UID" else os.getgid()), text)


def _with_ids(option: Option) -> str:
    """The option's value with the caller's ids filled in. A user or a group keeps them as names."""
    if option.name in ("user", "group-add"):
        return GAP.sub(lambda found: CALLER_UID if found[2] == "UID" else CALLER_GID, option.value)
    return with_caller_ids(option.value)


def _merge(keys: dict[str, Any], more: dict[str, Any]) -> None:
    for key, value in more.items():
        if isinstance(value, dict):
            _merge(keys.setdefault(key, {}), value)
        elif isinstance(value, list):
            keys[key] = [*keys.get(key, ()), *(v for v in value if v not in keys.get(key, ()))]
        else:
            keys[key] = value
