"""Updates of a project and its weights, which need no engine."""

import hashlib
import json
import os
import shutil
import subprocess
import sys

import pytest

from builder.common.errors import InputError
from tests.bundle.samples import as_first_released, files_of, pack, rewrite, snapshot, unpack
from tests.bundle.test_project import dry_run, lock, near  # noqa: F401
from tests.bundle.test_weights import FOLDER, recipe
from tests.weights.tiny_model import FILES, FIRST, SECOND, contents, flip_a_byte, write

NEWER = {**FILES, "config.json": b'{"model_type": "qwen2"}'}
RECIPE = "recipes/bundled/mine.yaml"


def update(imgkit, since, output="update.tar", **options):
    return pack(imgkit, "mine", since=since, output=output, **options)


def refusal(far, bundle, *flags):
    before = snapshot(far.folder)
    message = far("load", bundle, *flags, code=2).stderr
    assert snapshot(far.folder) == before
    return message


def weights_in(bundle):
    names = (name for name in files_of(bundle) if name.startswith("weights/"))
    return {name.rpartition("/")[2] for name in names} - {"manifest.json"}


def same_launch(ours, theirs):
    return dry_run(ours).replace("'", "") == dry_run(theirs).replace("'", "")


@pytest.fixture
def loaded(imgkit, far, hub):
    """A bundle of a model, which the far side has loaded."""
    far("load", bundle := pack(imgkit, recipe(imgkit, "hf://acme/tiny")))
    return bundle


def publish(imgkit, hub, files):
    hub.publish(files)
    imgkit("fetch", "mine", "--update")


def windows_copy(bundle):
    text = files_of(bundle)["bundle.json"].decode().replace("\n", "\r\n")
    (path := bundle.with_name("from the site.json")).write_text(text, "utf-16", newline="")
    return path


@pytest.mark.parametrize(
    "form",
    [
        lambda bundle: bundle,
        unpack,
        windows_copy,
        as_first_released,
        lambda bundle: unpack(as_first_released(bundle)),
    ],
    ids=["tar", "folder", "index", "old tar", "old folder"],
)
def test_only_changed_weights_travel_and_need_no_flag(imgkit, far, hub, loaded, form, tmp_path):
    publish(imgkit, hub, NEWER)
    carried = tmp_path / "stick" / "u.tar"
    bundle = update(imgkit, form(loaded), carried)
    assert weights_in(bundle) == {"config.json"}
    assert json.loads(files_of(bundle)["bundle.json"])["version"] == 3

    mounted = os.open(far.folder / FOLDER, os.O_RDONLY)  # as a container holds it
    untouched = (far.folder / FOLDER / FIRST).stat().st_ino
    far("load", bundle)
    assert contents(far.folder / FOLDER) == NEWER
    assert (far.folder / FOLDER / FIRST).stat().st_ino == untouched
    with open(os.open("config.json", os.O_RDONLY, dir_fd=mounted), "rb") as file:
        assert file.read() == FILES["config.json"]
    os.close(mounted)
    far("fetch", "mine", "--verify")
    assert "Wrote" not in far("load", bundle).stderr


def test_an_old_index_alone_cannot_spare_the_weights(imgkit, far, loaded):
    index = unpack(as_first_released(loaded)) / "bundle.json"
    assert weights_in(update(imgkit, index)) == weights_in(loaded)


def test_updates_go_on_in_order(imgkit, far, loaded):
    first = update(imgkit, loaded, "1.tar", overrides=["serve.name=one"])
    second = update(imgkit, first, "2.tar", overrides=["serve.name=two"])
    third = update(imgkit, windows_copy(second), "3.tar", overrides=["serve.name=three"])
    assert not weights_in(first) | weights_in(second) | weights_in(third)
    loaded.unlink()
    assert "skipped: this project has not loaded the earlier bundle '1'" in refusal(far, second)
    far("load", first)
    assert "skipped" in refusal(far, third)
    far("load", second)
    far("load", third)
    assert "--served-model-name three" in dry_run(far)


def test_what_the_site_lacks_is_named(imgkit, far, loaded):
    bundle = update(imgkit, loaded, overrides=["serve.name=new"])
    (far.folder / FOLDER / FIRST).unlink()
    flip_a_byte(far.folder / FOLDER / SECOND)
    said = refusal(far, bundle, "--on-conflict=replace")
    assert f"weights/acme/tiny/{FIRST}\n" in said
    assert f"{SECOND} has other content" in said
    assert far("load", bundle, "--verify-only", "--json").json()[0]["status"] == "verified"

    unpack(loaded)  # as a site that has used start.sh has it
    far("load", bundle, "--on-conflict=replace")
    assert contents(far.folder / FOLDER) == FILES


def test_a_file_with_a_new_name_stays_behind(imgkit, far, hub, loaded, tmp_path):
    tuned = write(tmp_path / "tuned", NEWER)
    (tuned / "empty.py").rename(tuned / "renamed.py")
    recipe(imgkit, str(tuned))
    first = update(imgkit, loaded, "1.tar")
    assert weights_in(first) == {"config.json"}
    folder = far.folder / far("load", first, "--json").json()[0]["weights"]
    assert contents(folder) == contents(tuned)

    # The site's recipe names another folder than the bundle's did, which is no edit.
    write(tuned, {"config.json": b'{"model_type": "mistral"}'})
    far("load", update(imgkit, first, "2.tar", overrides=["serve.name=new"]))
    assert contents(folder) == contents(tuned)
    assert "--served-model-name new" in dry_run(far)


def test_edited_weights_are_a_conflict(imgkit, far, hub, loaded):
    publish(imgkit, hub, {name: each for name, each in NEWER.items() if name != "empty.py"})
    bundle = update(imgkit, loaded)
    for name in ("config.json", "empty.py"):
        write(far.folder / FOLDER, {name: b"edited"})
        assert f"{name} differs" in refusal(far, bundle)
        write(far.folder / FOLDER, {name: FILES[name]})
    far("load", bundle)


def test_an_update_with_no_weights_leaves_the_sites_alone(imgkit, far, loaded):
    first = update(imgkit, loaded, "1.tar", weights=False)
    far("load", first)
    assert contents(far.folder / FOLDER) == FILES
    assert weights_in(update(imgkit, first)) == weights_in(loaded)


def test_a_lock_that_a_bundle_brought_moves_with_the_model(imgkit, far, hub):
    def pin():
        models = {"hf://acme/tiny": hub.refs["main"]}
        imgkit.write("imgkit.lock", json.dumps({"version": 1, "models": models}))

    pin()
    far("load", full := pack(imgkit, recipe(imgkit, "hf://acme/tiny")))
    hub.publish(NEWER)
    pin()
    far("load", update(imgkit, full))
    far("fetch", "mine", "--locked")
    assert contents(far.folder / FOLDER) == NEWER


def test_only_new_sources_travel_in_a_bundle_of_wheels(imgkit, far):
    def packed(*contents, **options):
        steps = []
        for content in contents:
            sha256 = hashlib.sha256(content).hexdigest()
            imgkit.write(f"shelf/{sha256}.tar", content)
            source = {"url": "https://files.test/a.tar", "sha256": sha256, "to": f"/{len(steps)}"}
            steps.append({"source": source})
        serve = {"server": "command", "command": ["true"]}
        imgkit.recipe({"image": {"base": "a", "steps": steps}, "serve": serve}, "mine")
        return pack(imgkit, "mine", **options)

    imgkit.write("imgkit.yaml", "{version: 1, pip: {find_links: shelf}}")
    full = packed(b"first")
    bundle = packed(b"first", b"second", since=windows_copy(full), output="u.tar")
    assert [each for name, each in files_of(bundle).items() if "wheels/" in name] == [b"second"]
    assert "wheels/" in refusal(far, bundle)
    far("load", full)
    far("load", bundle)
    assert {each.read_bytes() for each in far.folder.glob("wheels/*")} == {b"first", b"second"}


def edit_everything(near):  # noqa: F811
    near.write("patches/mine/new.txt", "newer")
    near.write("templates/parts/all.j2", "FROM {{ base }}\n{{ setup }}\n{{ steps }}\nUSER 1\n")
    (near.folder / "app/link").unlink()
    lock(near, "mine", six="2.0")


@pytest.mark.parametrize("form", [lambda bundle: bundle, as_first_released], ids=["new", "old"])
def test_an_update_replaces_what_a_bundle_wrote(near, far, form):  # noqa: F811
    far("load", full := form(pack(near, "mine")))
    edit_everything(near)
    far("load", update(near, full, overrides=["container.workdir=/w"]))
    assert "--workdir /w" in dry_run(far)
    assert dry_run(far).split()[-6:] == dry_run(near).split()[-6:]
    assert (
        far("show", "mine", "--json").json()["tag"] == near("show", "mine", "--json").json()["tag"]
    )
    assert next(far.folder.glob(".imgkit/replaced-*/patches/mine/new.txt")).read_text() == "new"


@pytest.mark.parametrize(
    ("name", "addition", "words"),
    [
        (RECIPE, "# why\n", f"{RECIPE} differs"),
        ("patches/mine/new.txt", "!", "patches/mine differs"),
        ("patches/mine/notes.txt", "mine", "patches/mine differs"),
        ("recipes/bundled/files/mine/1-copy/app/run.sh", "!", "files/mine differs"),
        ("imgkit.lock", None, "to other packages"),
    ],
)
def test_an_update_never_replaces_an_edit(near, far, name, addition, words):  # noqa: F811
    far("load", full := pack(near, "mine"))
    if addition:
        with (far.folder / name).open("a") as file:
            file.write(addition)
    else:
        lock(far, "mine", six="1.5")
    edit_everything(near)
    assert words in refusal(far, update(near, full, overrides=["container.workdir=/w"]))


def test_an_edit_stays_where_the_update_changes_nothing(near, far):  # noqa: F811
    far("load", full := pack(near, "mine"))
    edited = (far.folder / RECIPE).read_text() + "# why\n"
    far.write(RECIPE, edited.encode())
    near.write("patches/mine/new.txt", "newer")
    assert far("load", update(near, full), "--json").json()[0]["status"] == "loaded"
    assert (far.folder / RECIPE).read_text() == edited
    assert same_launch(near, far)


@pytest.mark.parametrize("between", ["a later update", "a sibling", "a full bundle"])
def test_another_bundles_file_is_not_kept_as_an_edit(near, far, between):  # noqa: F811
    far("load", full := pack(near, "mine"))
    near.write("patches/mine/new.txt", "newer")
    wanted = update(near, full, "wanted.tar")
    since = {"a later update": wanted, "a sibling": full, "a full bundle": None}[between]
    if since == wanted:
        far("load", wanted)
    other = update(near, since, "other.tar", overrides=["container.workdir=/w"])
    far("load", other, "--on-conflict=replace")

    assert f"{RECIPE} is from a bundle that this update does not follow" in refusal(far, wanted)
    far("load", wanted, "--on-conflict=replace")
    assert same_launch(near, far)


def test_a_patch_that_another_recipe_still_uses_is_a_conflict(near, far):  # noqa: F811
    near.recipe("{version: 1, extends: parent}", "other")
    far("load", full := pack(near, "mine", "other"))
    near.write("patches/mine/new.txt", "newer")
    assert "patches/mine differs" in refusal(far, update(near, full))


def test_a_large_copied_folder_stays_behind(near, far, tmp_path):  # noqa: F811
    near.write("app/large", os.urandom(2 << 20))
    far("load", full := pack(near, "mine"))
    near.write("app/run.sh", "echo again")
    bundle = update(near, full)
    assert bundle.stat().st_size < 30_000
    far("load", bundle)
    assert same_launch(near, far)
    near("load", bundle)  # whose own recipe has the file at another path
    assert not (near.folder / "recipes/bundled").exists()


KILLED_AT = """
import os, sys
from builder.cli.main import run_command
left = int(sys.argv[1])
def count(event, arguments):
    global left
    if event in ("os.rename", "os.remove") and "far side" in str(arguments[0]):
        left -= 1
        if left < 0:
            os._exit(9)
run_command(["load", "--verify-only", sys.argv[2]])  # the imports
for left in range(left, 1000):
    os.chdir(sys.stdin.readline().strip())
    if not os.fork():
        sys.addaudithook(count)
        os._exit(run_command(["load", sys.argv[2]]))
    print("exit", os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.mark.slow
def test_a_kill_before_any_rename_leaves_one_whole_version(near, far, hub, tmp_path):  # noqa: F811
    def version():
        return far("show", "mine", "--json").json()["tag"], contents(far.folder / FOLDER)

    settings = ["model.source=hf://acme/tiny"]
    far("load", full := pack(near, "mine", overrides=settings))
    old = version()
    hub.publish(NEWER)
    edit_everything(near)
    near("fetch", "hf://acme/tiny", "--update")
    bundle = update(near, full, overrides=settings)
    new = near("show", "mine", "--json").json()["tag"], NEWER
    shutil.copytree(far.folder, tmp_path / "before", symlinks=True)

    seen, pipes = [], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", KILLED_AT, "0", bundle]
    with subprocess.Popen(command, env=far.environ(), **pipes) as killer:
        try:
            while True:
                print(far.folder, file=killer.stdin, flush=True)
                if (end := next(x for x in killer.stdout if x.startswith("exit"))) != "exit 9\n":
                    break
                seen.append(version())
                far("load", bundle)
                assert version() == new
                shutil.rmtree(far.folder)
                shutil.copytree(tmp_path / "before", far.folder, symlinks=True)
        finally:
            killer.kill()
    assert end == "exit 0\n"
    assert [each for each in seen if each not in (old, new)] == []
    assert old in seen and new in seen


def test_an_update_never_takes_the_place_of_an_earlier_bundle(imgkit, loaded, tmp_path):
    with pytest.raises(InputError, match="cannot replace what it needs"):
        update(imgkit, loaded, loaded)
    first = update(imgkit, loaded, tmp_path / "a/out.tar")
    second = update(imgkit, first, tmp_path / "b/out.tar")
    assert [unpack(each).name for each in (loaded, first, second)] == ["out", "out.2", "out.3"]


@pytest.mark.parametrize(
    ("content", "words"),
    [(None, "No such file"), ("{}", "damaged"), ('{"version": 9}', "format version 9")],
)
def test_a_wrong_since_is_refused_before_any_work(near, content, words):  # noqa: F811
    if content:
        near.write("bundle.json", content)
    assert words in near("bundle", "mine", "-o", "u.tar", "--since=bundle.json", code=2).stderr


@pytest.mark.parametrize(
    ("section", "change"),
    [
        ("update", {"id": "../../up"}),
        ("update", {"folders": []}),
        ("update", {"moved": {"weights/a": "../../etc/passwd"}}),
        ("contents", {"files": {"project/../../up": "0" * 64}}),
    ],
)
def test_an_index_that_points_outside_is_refused(imgkit, far, loaded, section, change):
    files = files_of(bundle := update(imgkit, loaded))
    index = json.loads(files["bundle.json"])
    index[section] |= change
    rewrite(bundle, files | {"bundle.json": json.dumps(index).encode()})
    assert "not safe" in refusal(far, bundle)
