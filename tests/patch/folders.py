"""Packages and patch folders for tests."""

import yaml

from builder.inside.patcher.apply import apply
from builder.inside.patcher.locate import target_at
from builder.inside.patcher.manifest import parse_manifest
from builder.patch import context_files

CORE = """def pick(options):
    arch = options.arch
    return compile_for(arch)


def compile_for(arch):
    return arch
"""
PIN_ARCH = {"file": "core.py", "replace": "options.arch", "with": '"gfx906"'}
PINNED = CORE.replace("options.arch", '"gfx906"')


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def read_files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def installed_demo(version="3.1.0+das.opt1"):
    """A site-packages. Its distribution has another name, and importing it fails."""
    return {
        "demo/__init__.py": "raise SystemExit('demo was imported')\n",
        "demo/core.py": CORE,
        "vendor_demo-3.dist-info/METADATA": f"Name: vendor-demo\nVersion: {version}\n",
        "vendor_demo-3.dist-info/RECORD": "demo/__init__.py,,\ndemo/core.py,,\n",
    }


def write_patch(folder, *edits, files=None, **keys):
    fields = {"version": 1, "why": "A test.", "package": "demo", "edits": list(edits)} | keys
    text = yaml.safe_dump({key: value for key, value in fields.items() if value is not None})
    return write_files(folder, {"patch.yaml": text, **(files or {})})


def apply_folder(patch, site):
    manifest = parse_manifest(patch.name, context_files(patch))
    target = target_at("demo", [site / "demo"], [str(site)])
    return apply(manifest, target, site.parent / "receipts")
