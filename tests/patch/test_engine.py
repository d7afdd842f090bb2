"""Patches in real images: checked, built, and captured from a container."""

import os

import pytest

from tests.patch.folders import PIN_ARCH, installed_demo, read_files, write_files, write_patch
from tests.support.images import docker

pytestmark = pytest.mark.engine

PACKAGE = "/srv/site/demo"
EXTRA_FILES = {
    "demo/data.bin": b"\0\1",
    "demo/dos.py": "a = 1\r\nb = 2\r\n",
    "demo/old/gone.py": "pass\n",
    "demo/run.sh": "true\n",
    "demo/touched.py": "pass\n",
    "demo/idle/x.py": "pass\n",
    "demo/replaced.py": "pass\n",
    "other.py": "pass\n",
    "sitecustomize.py": "print('[vendor banner]')\n",
}
EDITS = r"""
sed -i 's/options.arch/"gfx906"/' core.py
printf 'c = 3\r\n' >> dos.py
printf '\2' >> data.bin
mkdir new && echo '# 中文' > 'new/a b.py'
chmod +x run.sh
python3 -m py_compile core.py old/gone.py
rm -r old
touch touched.py .core.py.swp idle/y && rm idle/y
ln -s core.py alias.py
echo 'x = 1' >> ../other.py
"""
LISTING = (
    f"cd {PACKAGE} && find . -type f ! -name '*.pyc' ! -name '*.swp' "
    "-exec stat -c '%a %n' {} ';' -exec sha256sum {} ';' | sort"
)


@pytest.fixture(scope="module")
def base(tiny_python, tmp_path_factory):
    """One image for the module: each layer costs seconds on some storage drivers."""
    name = f"imgkit-test-patch-{os.urandom(4).hex()}"
    site = write_files(tmp_path_factory.mktemp("srv") / "site", installed_demo() | EXTRA_FILES)
    (site / "demo/was-dangling").symlink_to("nowhere")
    docker("create", "--name", name, "--env", "PYTHONPATH=/srv/site", tiny_python, "true")
    try:
        docker("cp", site.parent, f"{name}:/srv")
        docker("commit", name, name)
    finally:
        docker("rm", name)
    yield name
    docker("rmi", name, check=False)


def edited_container(imgkit, base, script, *flags):
    docker("run", "--detach", "--network=none", "--name", imgkit.unique, *flags, base, "sleep", 600)
    docker("exec", "--workdir", PACKAGE, imgkit.unique, "sh", "-ec", script)
    return imgkit.unique


def capture(imgkit, container, *flags, code=0):
    output = ["-o", "patches/by-hand"]
    return imgkit("patch", "capture", container, "--package", "demo", *output, *flags, code=code)


def test_captured_edits_rebuild_to_the_same_bytes(imgkit, base):
    container = edited_container(imgkit, base, EDITS)
    changes = sorted(docker("diff", container).splitlines())
    result = capture(imgkit, container, "--json")

    assert {each["file"]: each["edit"] for each in result.json()["captured"]} == {
        "core.py": "replace",
        "data.bin": "overwrite",
        "dos.py": "diff",
        "new/a b.py": "add",
        "old/gone.py": "diff",
        "run.sh": "diff",
    }
    assert [each["file"] for each in result.json()["left_out"]] == ["alias.py"]
    assert "not captured: /srv/site/other.py" in result.stderr
    assert sorted(docker("diff", container).splitlines()) == changes

    image = {"base": base, "steps": [{"patch": "by-hand"}]}
    recipe = imgkit.recipe({"image": image, "serve": {"server": "command", "command": ["true"]}})
    built = imgkit("build", recipe, "--json").json()[0]["image"]
    rebuilt = docker("run", "--rm", "--network=none", built, "sh", "-c", LISTING)
    assert "new/a b.py" in rebuilt
    assert rebuilt == docker("exec", container, "sh", "-c", LISTING)

    [again] = imgkit("patch", "check", "by-hand", "--against", built, "--json").json()
    assert again["status"] == "already-applied"


def test_what_no_patch_can_hold_is_named(imgkit, base):
    script = """
        ln -s nowhere dangling; ln -sf nowhere replaced.py; rm was-dangling
        ln -s loop loop; ln -s idle to-folder; mkfifo pipe; mkdir empty; echo >> touched.py
    """
    result = capture(imgkit, edited_container(imgkit, base, script), "--json")
    names = ["dangling", "empty", "loop", "pipe", "replaced.py", "to-folder", "was-dangling"]
    assert [each["file"] for each in result.json()["left_out"]] == names
    assert all(f"left out {name}: " in result.stderr for name in names)
    assert [each["file"] for each in result.json()["captured"]] == ["touched.py"]


def test_check_tries_patches_in_order_in_an_image_and_leaves_no_container(imgkit, base):
    write_patch(imgkit.folder / "patches/pin", PIN_ARCH, versions="==3.1.0")
    write_patch(imgkit.folder / "patches/again", PIN_ARCH | {"replace": "arch = options.arch"})
    result = imgkit("patch", "check", "pin", "again", "--against", base, "--json", code=1)
    assert [each["status"] for each in result.json()] == ["applies", "failed"]
    assert 'arch = "gfx906"' in result.stderr
    assert docker("ps", "--all", "--quiet", "--filter", f"ancestor={base}") == ""


def test_a_merged_fix_stops_the_build_and_a_receipt_does_not(imgkit, base):
    def build(on, patch, code=0):
        image = {"base": on, "steps": [{"patch": patch}]}
        recipe = imgkit.recipe({"image": image, "serve": {"server": "command", "command": ["a"]}})
        return imgkit("build", recipe, code=code)

    lower = PIN_ARCH | {"with": "options.arch\n    arch = arch.lower()"}
    for name in ("lower", "same"):
        write_patch(imgkit.folder / "patches" / name, lower)
    patched = build(base, "lower").stdout.split()[0]
    assert "core.py: the fix is already there" in build(patched, "same", code=1).stderr
    again = build(patched, "lower").stdout.split()[0]
    core = docker("run", "--rm", "--network=none", again, "cat", f"{PACKAGE}/core.py")
    assert core.count("lower") == 1


def test_an_image_with_no_python_or_no_image_at_all_is_explained(imgkit, busybox):
    write_patch(imgkit.folder / "patches/pin", PIN_ARCH)
    check = ["patch", "check", "pin", "--against"]
    assert "`imgkit patch` --python" in imgkit(*check, busybox, code=1).stderr
    assert "docker pull" in imgkit(*check, imgkit.unique, code=2).stderr
    assert "no container named" in capture(imgkit, imgkit.unique, code=2).stderr


def test_capture_writes_nothing_for_a_mounted_or_reinstalled_package(imgkit, base):
    container = edited_container(imgkit, base, "echo 1 > idle/x.py", "-v", f"{PACKAGE}/idle")
    assert "idle: the engine does not track" in capture(imgkit, container, code=1).stderr

    upgrade = "cd /srv/site && mv vendor_demo-3.dist-info vendor_demo-4.dist-info"
    docker("exec", container, "sh", "-c", f"{upgrade} && echo >> demo/core.py")
    docker("kill", container)
    assert "vendor_demo-4 was installed in" in capture(imgkit, container, code=1).stderr
    assert read_files(imgkit.folder / "patches") == {}
