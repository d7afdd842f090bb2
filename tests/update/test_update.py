"""`imgkit update` and `patch check RECIPE`, with a real engine and a real registry."""

import os
from contextlib import closing

import pytest
import yaml

from tests.patch.folders import read_files, write_patch
from tests.support.images import docker
from tests.support.recipes import NO_SITE_VARIABLES
from tests.support.registries import Registry, log_in
from tests.support.servers import write_wheel
from tests.update.vendor import installed, make_base, publish

pytestmark = pytest.mark.engine

FIRST = "size = 1\n\n\ndef f():\n    wait = 5\n\n\ndef g():\n    tries = 2\n"
SECOND = FIRST.replace("wait = 5", "wait = 30").replace("tries = 2", "tries = pick()")
EDITS = {
    "fits": ("size = 1", "size = 2"),
    "merged": ("wait = 5", "wait = 30"),
    "clashes": ("tries = 2", "tries = 3"),
}
RECIPE = """\
version: 1
target: cpu
image:
  base: {base}  # the vendor's
  steps:
{steps}serve: {{server: vllm, args: {{swap-space: 0}}}}
"""


@pytest.fixture(scope="module")
def releases(tiny_python):
    name = f"imgkit-test-update-{os.urandom(4).hex()}"
    contents = (
        installed("demo", "1.0", core=FIRST) | installed("vllm", "0.7.2"),
        installed("demo", "2.0", core=SECOND) | installed("vllm", "0.35.0+vendor"),
    )
    made = [make_base(f"{name}:{n}", tiny_python, files) for n, files in enumerate(contents, 1)]
    yield made
    docker("rmi", "--force", *made, check=False)


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    """One for the module, since its first push costs seconds."""
    with closing(Registry(tmp_path_factory.mktemp("vendor") / "registry")) as started:
        yield started


@pytest.fixture
def vendor(imgkit, registry):
    log_in(imgkit, registry.host)
    return f"{registry.host}/{imgkit.unique}/base"


@pytest.fixture
def recipe(imgkit):
    imgkit.env |= NO_SITE_VARIABLES
    for name, (old, new) in EDITS.items():
        edit = {"file": "core.py", "replace": old, "with": new}
        write_patch(imgkit.folder / "patches" / name, edit)

    def write(base, *steps, more="", name=None):
        lines = "".join(f"    - {f'patch: {s}' if s in EDITS else s}\n" for s in steps)
        return imgkit.recipe(RECIPE.format(base=base, steps=lines + more), name)

    return write


def own_files(imgkit):
    return {name: data for name, data in read_files(imgkit.folder).items() if name[0] != "."}


def image_id(name):
    return docker("inspect", "--format", "{{.Id}}", name)


def verdicts(result):
    return {each["patch"]: each["status"] for each in result.json()["patches"]}


def locked(imgkit, name):
    entries = yaml.safe_load((imgkit.folder / "imgkit.lock").read_text())["images"].values()
    return next(each for each in entries if name in each["recipes"])


def lock_by_hand(imgkit, name, base):
    """Quicker than `imgkit lock`, which builds."""
    entry = {"recipes": [name], "declared": [f"base {base}"], "resolved": {}}
    imgkit.write("imgkit.lock", yaml.safe_dump({"version": 1, "images": {name: entry}}))


def test_a_conflict_changes_nothing_and_the_rest_is_told(imgkit, recipe, releases):
    more = "  keep: [vllm]\n  supports: {version: 0.7.2}\n"
    name = recipe(releases[0], "pip: {packages: [vendored==0.5], no_deps: true}", *EDITS, more=more)
    recipe(releases[0], "clashes", name="other")
    before = own_files(imgkit)

    result = imgkit("update", name, "--base", releases[1], "--json", code=1)

    assert verdicts(result) == {"fits": "applies", "merged": "upstream", "clashes": "conflict"}
    assert result.json()["base"] == releases[1]
    assert [(each["kind"], each["name"]) for each in result.json()["remarks"]] == [
        ("pip", "vendored"),
        ("keep", "vllm"),
        ("flag", "--swap-space"),
    ]
    for text in ("tries = 2", "tries = 3", "tries = pick()", "must still fit 'other'"):
        assert text in result.stderr
    assert "Building" not in result.stderr
    assert own_files(imgkit) == before


def test_the_newest_tag_at_a_mirror_moves_the_recipe_and_the_lock(imgkit, recipe, releases, vendor):
    imgkit.write("imgkit.yaml", f"version: 1\nmirrors: {{vendor.invalid/base: {vendor}}}\n")
    for image, tag in zip([*releases, releases[0]], ["1.0-cu1", "2.0-cu1", "3.0-cu2"], strict=True):
        publish(imgkit, image, f"{vendor}:{tag}")
    imgkit("lock", recipe("vendor.invalid/base:1.0-cu1"))  # with no patch, which is quicker
    name = recipe("vendor.invalid/base:1.0-cu1", "merged", more="  supports: {version: 0.7.2}\n")
    before = own_files(imgkit)

    shown = imgkit("update", name, "--dry-run").stdout
    assert "\n+  base: vendor.invalid/base:2.0-cu1  # the vendor's\n" in shown
    imgkit.write("imgkit.lock", before["imgkit.lock"] + b"# mine\n")
    assert "comments" in imgkit("update", name, code=2).stderr
    imgkit.write("imgkit.lock", before["imgkit.lock"])
    assert own_files(imgkit) == before

    digest = imgkit("update", name, "--json").json()["digest"]
    text = (imgkit.folder / f"recipes/{name}.yaml").read_text()
    assert "2.0-cu1  # the vendor's\n  steps: []\n  supports: {version: 0.35.0}\n" in text
    assert locked(imgkit, name)["resolved"] == {"base_digest": digest}
    assert locked(imgkit, name)["declared"][0] == "base vendor.invalid/base:2.0-cu1"
    imgkit.write(f"recipes/{name}.yaml", text.replace("  steps:", "  keep: [vllm]\n  steps:"))
    again = imgkit("update", name, "--json").json()
    assert again["files"] == [] and [each["kind"] for each in again["remarks"]] == ["flag"]


@pytest.mark.parametrize("is_locked", [True, False])
def test_a_tag_that_has_moved(imgkit, recipe, releases, vendor, is_locked):
    base = f"{vendor}:stable"
    publish(imgkit, releases[0], base)
    name = recipe(base, "merged", "clashes")
    assert [each["status"] for each in imgkit("patch", "check", name, "--json").json()] == [
        "applies",
        "applies",
    ]
    old = image_id(base)
    if is_locked:
        imgkit("lock", recipe(base))
        first = locked(imgkit, name)["resolved"]
    publish(imgkit, releases[1], base)
    if is_locked:
        assert f"{base} has moved" in imgkit("build", name, "--pull").stderr
        recipe(base, "merged", "clashes")

    assert verdicts(imgkit("update", name, "--json", code=1))["merged"] == "upstream"
    assert image_id(base) == old

    recipe(base, "merged")
    result = imgkit("update", name, "--json")
    digest = result.json()["digest"]
    assert "may be a newer base" not in result.stderr
    if is_locked:
        assert first != locked(imgkit, name)["resolved"] == {"base_digest": digest}
    else:
        assert image_id(base) == image_id(releases[1])
    assert "merged" not in (imgkit.folder / f"recipes/{name}.yaml").read_text()


def test_a_package_that_a_step_installs_is_judged_after_that_step(imgkit, recipe, releases):
    write_wheel(imgkit.folder / "wheels", "demo", "3.0")
    imgkit.write("imgkit.yaml", "version: 1\npip: {find_links: wheels, no_index: true}\n")
    edit = {"file": "__init__.py", "replace": "hello", "with": "hi"}
    write_patch(imgkit.folder / "patches/fits", edit, versions="==3.0")
    name = recipe(releases[0], "pip: [demo==3.0]", "fits")

    lock_by_hand(imgkit, name, releases[0])

    result = imgkit("update", name, "--base", releases[1], "--json")

    assert result.json()["patches"][0]["message"] == "demo 3.0 takes it as it is"
    assert locked(imgkit, name)["resolved"]["pip"] == {"demo": "3.0"}
    assert imgkit.unique not in docker("images")


def test_a_build_that_fails_moves_neither_the_recipe_nor_the_lock(imgkit, recipe, releases):
    name = recipe(releases[0], "run: test -d /opt/venv/lib/*/site-packages/vllm-0.7.2.dist-info")
    lock_by_hand(imgkit, name, releases[0])
    before = own_files(imgkit)
    assert "'Step 1: run' failed" in imgkit("update", name, "--base", releases[1], code=1).stderr
    assert own_files(imgkit) == before


@pytest.mark.stack
@pytest.mark.long
def test_a_base_whose_user_may_not_write_is_a_conflict(imgkit, recipe, releases):
    base = make_base(f"{imgkit.unique}:1", releases[1], {}, "USER 1000")
    result = imgkit("update", recipe(releases[0], "fits"), "--base", base, code=1)
    assert "image.user: root" in result.stderr
    imgkit("update", recipe(releases[0], "fits", more="  user: root\n"), "--base", base)


def test_a_build_names_a_merged_fix_as_such(imgkit, recipe, releases):
    said = imgkit("build", recipe(releases[1], "merged"), code=1).stderr
    assert "[patch-merged]" in said and "imgkit update" in said
    assert "known fault" not in said and "copy the text" not in said


def test_a_shipped_parent_that_is_run_as_it_is_gets_a_child(imgkit, releases):
    imgkit.recipe("version: 1\nextends: vllm-cpu\nserve: {args: {swap-space: 0}}\n", "mine")
    result = imgkit("update", "vllm-cpu", "--base", releases[1])
    assert "for vllm-cpu and mine" in result.stdout and "--swap-space" in result.stdout
    assert releases[1] in imgkit("show", "mine").stdout


@pytest.mark.stack
@pytest.mark.long
def test_an_earlier_build_tells_the_old_base_when_the_recipe_does_not(imgkit, recipe, releases):
    name = recipe(releases[1], "merged")
    assert "only the old base" in imgkit("update", name, "--base", releases[1], code=1).stderr
    imgkit("build", name, "--base", releases[0], "--set", "image.steps=[]")
    assert verdicts(imgkit("update", name, "--base", releases[1], "--json"))["merged"] == "upstream"


@pytest.mark.stack
@pytest.mark.long
def test_the_python_itself_may_come_from_a_step(imgkit, recipe, releases):
    link = "run: ln -s python3 /opt/venv/bin/later"
    name = recipe(releases[0], link, "fits", more="  python: later\n")
    assert imgkit("patch", "check", name, "--json").json()[0]["status"] == "applies"
