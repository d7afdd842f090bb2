"""Bundles made with no engine, and ways to spoil them."""

import io
import json
import os
import subprocess
import tarfile

from builder.bundle.create import write_bundle
from builder.bundle.writing import Writer
from builder.workspace import Workspace

NO_ENGINE = object()


def pack(imgkit, *names, overrides=(), weights=True, since=None, output="out.tar"):
    """A bundle of wheels, which asks nothing of an engine unless a step runs a program."""
    workspace = Workspace(imgkit.folder, imgkit.environ())
    recipes = [workspace.recipe(name, overrides) for name in names]
    output = imgkit.folder.parent / output
    write_bundle(
        workspace, recipes, output, wheels=True, weights=weights, since=since, engine=NO_ENGINE
    )
    return output


def files_of(path):
    with tarfile.open(path) as archive:
        files = {m.name.partition("/")[2]: archive.extractfile(m).read() for m in archive}
    del files["SHA256SUMS"]
    return files


def rewrite(path, files):
    """With true checksums, so that only the content can be at fault."""
    with path.open("wb") as file:
        writer = Writer(file, "out")
        for name, content in files.items():
            writer.add(name, [content])
        writer.finish()


def append(path, name, kind=tarfile.REGTYPE, target=""):
    with tarfile.open(path, "a", format=tarfile.GNU_FORMAT) as archive:
        header = tarfile.TarInfo(name)
        header.type, header.linkname = kind, target
        archive.addfile(header, io.BytesIO())


def unpack(bundle, folder=None):
    """The bundle's own folder, made by `tar` beside it or in `folder`."""
    folder = folder or bundle.parent
    folder.mkdir(exist_ok=True)
    listed = subprocess.check_output(["tar", "-xvf", bundle], cwd=folder, text=True)
    return folder / listed.partition("/")[0]


def start(folder, *arguments, code=0, shell=("sh",), **variables):
    """Run an unpacked bundle's start.sh."""
    command = [*shell, folder / "start.sh", *arguments]
    env = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run(command, env=env, cwd="/", capture_output=True, text=True)
    assert code in (None, done.returncode), done.stderr
    return done


def as_first_released(path):
    """Take out of a bundle what the first releases did not list."""
    files = files_of(path)
    index = json.loads(files["bundle.json"])
    del index["contents"]
    rewrite(path, files | {"bundle.json": json.dumps(index).encode()})
    return path


def snapshot(folder):
    """Everything but imgkit's own locks and logs."""
    paths = (path for path in folder.rglob("*") if ".state" not in path.parts)
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in paths}
