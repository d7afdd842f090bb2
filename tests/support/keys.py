"""Key pairs that the real cosign made, and site files that name them."""

import functools
import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.support.needs import program, search_path
from tests.support.registries import log_in

KEY_PASSWORD = "key-pass-91c4"


@dataclass(frozen=True)
class KeyPair:
    private: bytes
    public: bytes


@functools.cache
def key_pair(name="site"):
    """One pair for each name, which all tests share."""
    with tempfile.TemporaryDirectory() as folder:
        environ = {**os.environ, "COSIGN_PASSWORD": KEY_PASSWORD}
        command = [program("cosign"), "generate-key-pair"]
        subprocess.run(command, cwd=folder, env=environ, capture_output=True, check=True)
        return KeyPair(*(Path(folder, f"cosign.{end}").read_bytes() for end in ("key", "pub")))


def signing_keys(imgkit, key=None, trusted=()):
    """Write the named pairs' files under keys/, and give the site file's `signing` section."""
    imgkit.env |= {"PATH": search_path(), "COSIGN_PASSWORD": KEY_PASSWORD}
    section = {"trusted": [f"keys/{name}.pub" for name in trusted]}
    for name in trusted:
        imgkit.write(f"keys/{name}.pub", key_pair(name).public)
    if key:
        section["key"] = f"keys/{key}.key"
        imgkit.write(section["key"], key_pair(key).private)
    return section


def use_site(imgkit, registry, key=None, trusted=(), **settings):
    """Write a site file with this registry and these keys, and log in."""
    signing = signing_keys(imgkit, key, trusted)
    site = {"version": 1, "registry": f"{registry.host}/team", "signing": signing}
    imgkit.write("imgkit.yaml", json.dumps(site | settings))
    log_in(imgkit, registry.host)
