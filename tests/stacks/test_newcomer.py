"""The paths by which someone first meets imgkit: `make demo`, a wheel, and a git URL."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.images import ROOT, docker
from tests.support.servers import serving, write_wheel

pytestmark = pytest.mark.stack


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-6000:]
    return done


@pytest.fixture
def clone(tmp_path):
    """A repository of the files that git tracks, as they are now."""
    folder = tmp_path / "a clone"
    for name in run("git", "ls-files", "-z", cwd=ROOT).stdout.split("\0")[:-1]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Everything"]):
        run(*git, *arguments)
    return folder


@pytest.mark.proves("paddle-cpu-smollm2", "served")
def test_make_demo_falls_back_to_a_local_base_and_answers(clone, imgkit, tmp_path):
    with serving(tmp_path / "a registry with no images") as registry:
        site = {"version": 1, "mirrors": {"docker.io": registry.url.removeprefix("http://")}}
        imgkit.write(".config/imgkit/imgkit.yaml", json.dumps(site))
        environ = imgkit.environ(dict.fromkeys(name for name in os.environ if "MAKE" in name))
        demo = run("make", "demo", f"PYTHON={sys.executable}", cwd=clone, env=environ)
    assert "/v2/library/python/manifests/3.11-slim-bookworm" in registry.paths
    assert "cannot be pulled, so the demo uses a base made from Debian's packages" in demo.stderr
    assert "The capital of France is Paris." in demo.stdout
    assert "imgkit-paddle-cpu-smollm2" not in docker("ps", "--all")
    assert run("git", "status", "--porcelain", cwd=clone).stdout == ""


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_outside_the_checkout(clone, imgkit, tmp_path, tiny_python, origin):
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", clone)
        [source] = (tmp_path / "dist").glob("*.whl")
    else:
        source = f"git+{clone.as_uri()}"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    pip = (sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python")
    run(*pip, "install", "--no-compile", source)
    shutil.rmtree(clone)

    write_wheel(imgkit.folder / "wheels", "greeter", "1.0")
    imgkit.write("imgkit.yaml", "version: 1\npip: {find_links: wheels, no_index: true}")
    edit = {"file": "__init__.py", "replace": "hello", "with": "patched"}
    patch = {"version": 1, "why": "A test.", "package": "greeter", "edits": [edit]}
    imgkit.write("patches/greet/patch.yaml", json.dumps(patch))
    command = ["python3", "-c", "import greeter; print(greeter.GREETING)"]
    image = {"base": tiny_python, "steps": [{"pip": ["greeter"]}, {"patch": "greet"}]}
    name = imgkit.recipe({"image": image, "serve": {"server": "command", "command": command}})

    def installed(*arguments):
        program = tmp_path / "venv/bin/imgkit"
        return run(program, *arguments, cwd=imgkit.folder, env=imgkit.environ()).stdout

    assert installed("run", name).endswith("\npatched\n")
    assert installed("validate") == imgkit("validate").stdout
    assert json.loads(installed("check", "inf2-qwen7b", "--hardware", "inf2.8xlarge", "--json"))[
        "ok"
    ]
