"""The site file, imgkit.yaml: what differs between sites and never belongs in a recipe."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from builder.common.errors import InputError
from builder.files import LocalPath, Parser, YamlNode, decode, load
from builder.files.forms import home_folder, stated_path
from builder.recipe.profile import Profile
from builder.recipe.values import Name, Word

FILE_NAME = "imgkit.yaml"


class PipSettings(Struct, frozen=True):
    index_url: Word | None = None
    find_links: LocalPath | None = None
    no_index: bool = False


class Kubernetes(Struct, frozen=True):
    """Names that differ between clusters, keyed by target or by hardware profile."""

    resources: dict[Name, Word] = {}
    schedulers: dict[Name, Word] = {}


def _read_key(node: YamlNode, key: str) -> str:
    text = decode(node, str, key)
    if "-----BEGIN" in text:
        fix = "name the key's file, or write env://NAME and put the key in that variable"
        raise InputError(f"'{key}' holds the key itself", where=node.at, fix=fix)
    return text if re.match(r"\w+://|pkcs11:", text) else str(stated_path(text, node, key))


class Signing(Struct, frozen=True):
    # A file, or one of cosign's addresses, such as env://NAME or awskms:///alias/NAME.
    key: Annotated[str, Parser(_read_key, {"type": "string"})] | None = None
    trusted: tuple[LocalPath, ...] = ()

    @property
    def key_file(self) -> Path | None:
        return Path(self.key) if self.key and os.path.isabs(self.key) else None


class Site(Struct, frozen=True):
    version: int = 1
    models_dir: LocalPath = Path("models")
    registry: Word | None = None
    mirrors: dict[Word, Word] = {}
    pip: PipSettings = PipSettings()
    ca_bundle: LocalPath | None = None
    build_network: Name | None = None
    host_root: LocalPath = Path("/")
    kubernetes: Kubernetes = Kubernetes()
    hardware: tuple[Profile, ...] = ()
    signing: Signing = Signing()


def load_site(root: Path, environ: Mapping[str, str]) -> Site:
    """The project's site file or else the user's, with the usual variables filling its gaps."""
    home = home_folder(environ)
    config = Path(environ.get("XDG_CONFIG_HOME") or home / ".config")
    candidates = (root / FILE_NAME, config / "imgkit" / FILE_NAME)
    site = next((load(path, Site) for path in candidates if _is_there(path)), Site())
    certificates = environ.get("PIP_CERT") or environ.get("SSL_CERT_FILE")
    return replace(
        site,
        models_dir=root / site.models_dir,
        pip=replace(site.pip, index_url=site.pip.index_url or environ.get("PIP_INDEX_URL") or None),
        ca_bundle=site.ca_bundle or (Path(os.path.abspath(certificates)) if certificates else None),
    )


def _is_there(path: Path) -> bool:
    """Whether a site file exists. One that is out of reach, as in another user's HOME, does not."""
    if not os.path.exists(path) and os.path.exists(misnamed := path.with_suffix(".yml")):
        raise InputError("this file is not read", where=misnamed, fix=f"rename it to {FILE_NAME}")
    return os.path.exists(path)


def mirrored(address: str, mirrors: Mapping[str, str]) -> str:
    """`address` with its longest mirrored prefix replaced. A prefix ends where a name does."""
    for prefix in sorted(mirrors, key=len, reverse=True):
        stem = prefix.rstrip("/")
        rest = address[len(stem) :]
        if address.startswith(stem) and (rest[:1] in ("", "/", "@") or _is_tag(stem, rest)):
            return mirrors[prefix].rstrip("/") + rest
    return address


def _is_tag(stem: str, rest: str) -> bool:
    return rest.startswith(":") and "/" not in rest and "://" not in stem
