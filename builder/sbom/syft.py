"""Running syft on an image, which it gets as a file: it asks no engine and no network."""

import errno
import json
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from builder.common.errors import HostError, WorkError
from builder.common.reporting import trace_program
from builder.engine.archives import save
from builder.engine.connection import Engine
from builder.site.references import Reference

SbomFormat = Literal["cyclonedx", "spdx"]
Document = dict[str, Any]

_OUTPUTS = {"cyclonedx": "cyclonedx-json@1.6", "spdx": "spdx-json@2.3"}
_SETTINGS = {
    "check-for-app-update": False,
    # A vendor's image has some 200,000 files. Their list would be most of the document.
    "file": {"metadata": {"selection": "none"}},
    "relationships": {"package-file-ownership": False},
}
_NO_ROOM = "a scan needs twice the image's size: free some space, or set TMPDIR to a larger disk"


class OwnedFile(Struct, frozen=True):
    path: str = ""


class PackageFiles(Struct, frozen=True, rename="camel"):
    files: list[OwnedFile | str] | None = None  # some kinds of package list bare paths
    site_packages_root_path: str = "/"
    top_level_packages: list[str] | None = None


class ScannedPackage(Struct, frozen=True):
    """A package in syft's own format, which alone says what files it has."""

    id: str  # a part of the package's id in both standard formats
    name: str
    version: str
    type: str
    metadata: PackageFiles | None = None


class _Report(Struct):
    artifacts: list[ScannedPackage]


def require_syft(environ: Mapping[str, str]) -> str:
    if path := shutil.which("syft", path=environ.get("PATH")):
        return str(Path(path).absolute())
    raise HostError(
        "an SBOM needs the program syft, which is not on PATH",
        fix="run `brew install syft` or `conda install -c conda-forge syft`, "
        "or download it from https://github.com/anchore/syft/releases",
    )


def scan(
    engine: Engine, image_id: str, name: Reference, kind: SbomFormat
) -> tuple[Document, list[ScannedPackage]]:
    command = [require_syft(engine.environ), "scan", "docker-archive:image.tar"]
    command += ["--config=settings.json", f"--source-name={name.repository}"]
    command += [f"--source-version={name.digest or name.tag or 'latest'}"]
    command += [f"--output={_OUTPUTS[kind]}=sbom.json", "--output=syft-json=packages.json"]
    with tempfile.TemporaryDirectory(prefix="imgkit-sbom-") as scratch:
        folder = Path(scratch)
        try:
            (folder / "settings.json").write_text(json.dumps(_SETTINGS))
            with (folder / "image.tar").open("wb") as archive:
                archive.writelines(save(engine, [image_id]))
        except OSError as error:
            fix = _NO_ROOM if error.errno in (errno.ENOSPC, errno.EDQUOT) else ""
            message = f"cannot copy {name} for syft: {error.strerror}"
            raise WorkError(message, where=folder.parent, fix=fix) from error
        # The user's own settings for syft could send it to the network, or hide packages.
        environ = {"PATH": engine.environ.get("PATH", ""), "HOME": scratch, "TMPDIR": scratch}
        trace_program(command)
        done = subprocess.run(
            command, cwd=folder, env=environ, capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            fix = _NO_ROOM if "no space left" in done.stderr else "upgrade syft: 1.44 works"
            lines = done.stderr.strip().splitlines()[-10:]
            raise WorkError(f"syft could not scan {name}", details=lines, fix=fix)
        try:
            report = msgspec.json.decode((folder / "packages.json").read_bytes(), type=_Report)
            document = msgspec.json.decode((folder / "sbom.json").read_bytes(), type=Document)
        except (OSError, msgspec.DecodeError) as error:
            raise WorkError(f"cannot read what syft wrote of {name}: {error}") from error
    return document, report.artifacts
