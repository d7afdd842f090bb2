"""The applier as a build runs it: a copy of its folder, on the standard library alone."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from builder.inside import patcher
from builder.patch import context_files
from tests.patch.folders import CORE, PIN_ARCH, PINNED, read_files, write_files, write_patch

SOURCE = Path(patcher.__file__).parent
# Set this to try the oldest Python that images may hold.
PYTHON = os.environ.get("IMGKIT_TEST_IMAGE_PYTHON", sys.executable)
EDITABLE_HOOK = """
import importlib.util, sys
class Finder:
    def find_spec(name, path=None, target=None):
        if name == "linked":
            return importlib.util.spec_from_file_location(name, {init!r})
sys.meta_path.append(Finder)
"""


@pytest.fixture
def run(tmp_path, site):
    copy = shutil.copytree(SOURCE, tmp_path / "patcher")

    def run(*edits, flags=(), path=(), **keys):
        source = write_patch(tmp_path / "source", *edits, **keys)
        folder = write_files(tmp_path / "fix", context_files(source))
        command = [PYTHON, copy, "--receipts", tmp_path / "receipts", *flags, folder]
        environ = {"PYTHONPATH": os.pathsep.join(map(str, [site, *path])), "LC_ALL": "C"}
        return subprocess.run(command, env=environ, capture_output=True, text=True)

    return run


def test_it_applies_once_without_importing_the_package(run, site):
    assert run(PIN_ARCH).stdout == "patch fix: applied to demo 3.1.0+das.opt1\n  changed core.py\n"
    assert (site / "demo/core.py").read_text() == PINNED
    again = run(PIN_ARCH)
    assert (again.returncode, "already applied" in again.stdout) == (0, True)


def test_a_failure_names_the_patch_the_file_and_the_nearest_lines(run):
    result = run(PIN_ARCH | {"replace": "arch = 选项.arch"})
    assert result.returncode == 1
    assert result.stderr.startswith("error: patch fix: core.py: the text to replace is not in")
    assert "2 |     arch = options.arch" in result.stderr


def test_check_writes_nothing(run, site, tmp_path):
    before = read_files(site)
    assert json.loads(run(PIN_ARCH, flags=["--check"]).stdout)[0]["status"] == "applies"
    assert read_files(site) == before
    assert not (tmp_path / "receipts").exists()


@pytest.mark.parametrize("package", ["absent", "demo.absent", "hunks"])
def test_a_missing_package_is_reported_even_if_the_applier_has_such_a_module(run, package):
    assert f"package '{package}' is not installed" in run(PIN_ARCH, package=package).stderr


def test_a_subpackage_is_found_without_importing_its_parent(run, site):
    write_files(
        site, {"demo/ops/core.py": CORE, "vendor_demo-3.dist-info/RECORD": "demo/ops/core.py"}
    )
    assert run(PIN_ARCH, package="demo.ops", versions="==3.1").stderr == ""
    assert (site / "demo/ops/core.py").read_text() == PINNED


def test_a_namespace_package_spans_folders(run, site, tmp_path):
    write_files(site, {"space/one/core.py": CORE})
    second = write_files(tmp_path / "second", {"space/two/core.py": CORE})
    edits = PIN_ARCH | {"file": "two/core.py"}, {"file": "two/new.py", "add": "new.py"}
    assert run(*edits, package="space", path=[second], files={"new.py": ""}).stderr == ""
    assert read_files(second / "space") == {"two/core.py": PINNED.encode(), "two/new.py": b""}


def test_an_editable_install_is_patched_at_its_source(run, site, tmp_path):
    project = write_files(
        tmp_path / "a project", {"linked/__init__.py": "", "linked/core.py": CORE}
    )
    origin = {"url": project.as_uri(), "dir_info": {"editable": True}}
    installed = {
        "sitecustomize.py": EDITABLE_HOOK.format(init=str(project / "linked/__init__.py")),
        "fork-2.dist-info/METADATA": "Name: fork\nVersion: 2.0\n",
        "fork-2.dist-info/direct_url.json": json.dumps(origin),
    }
    write_files(site, installed)
    assert run(PIN_ARCH, package="linked", versions="==2.0").stderr == ""
    assert (project / "linked/core.py").read_text() == PINNED


def test_a_lone_module_gives_no_access_to_its_neighbours(run, site):
    write_files(site, {"core.py": CORE})
    assert "single file" in run(PIN_ARCH | {"file": "demo/core.py"}, package="core").stderr
    assert run(PIN_ARCH, package="core").returncode == 0


def test_root_names_any_folder(run, site):
    assert "does not exist" in run(PIN_ARCH, package=None, root=str(site / "absent")).stderr
    assert run(PIN_ARCH, package=None, root=str(site / "demo")).returncode == 0
    assert (site / "demo/core.py").read_text() == PINNED


def test_the_source_is_python_3_8_and_imports_only_the_standard_library():
    imported = set()
    for path in SOURCE.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 8))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module)
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names
