import os
import resource
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub import snapshot_download

from builder.common.errors import InputError, WorkError
from tests.bundle.samples import files_of, pack, snapshot
from tests.weights.tiny_model import FILES, FIRST, SECOND, contents, flip_a_byte, write

FOLDER = "models/acme/tiny"


def recipe(imgkit, source, name="mine"):
    keys = {"image": {"base": "base:1"}, "model": {"source": source}, "serve": {"server": "vllm"}}
    return imgkit.recipe(keys, name)


@pytest.fixture
def bundle(imgkit, hub):
    return pack(imgkit, recipe(imgkit, "hf://acme/tiny"))


def test_fetched_weights_need_no_fetch_on_the_far_side(imgkit, far, bundle):
    write(imgkit.folder / FOLDER, {".imgkit/replaced/a": b"", ".cache/token": b"", "stray": b""})
    bundle = pack(imgkit, "mine", recipe(imgkit, "hf://acme/tiny", "second"))
    carried = {n.removeprefix("weights/acme/tiny/") for n in files_of(bundle) if "weights/" in n}
    assert carried == {*FILES, ".imgkit/manifest.json"}

    far.write("imgkit.yaml", "{version: 1, models_dir: disk}")
    far("load", bundle)
    assert contents(far.folder / "disk/acme/tiny") == FILES
    assert far("fetch", "second", "--json").json()["downloaded"] == 0
    far("fetch", "mine", "--verify")


def test_loading_again_repairs_only_what_is_damaged(far, bundle):
    far("load", bundle)
    folder = far.folder / FOLDER
    untouched = (folder / FIRST).stat().st_ino
    flip_a_byte(folder / SECOND)
    assert SECOND in far("load", bundle, code=2).stderr
    far("load", bundle, "--force")
    assert (contents(folder), (folder / FIRST).stat().st_ino) == (FILES, untouched)


def test_weights_at_another_commit_are_a_conflict(imgkit, far, hub, bundle):
    far("load", bundle)
    newer = {**FILES, "config.json": b'{"model_type": "qwen2"}'}
    del newer["empty.py"]
    hub.publish(newer)
    imgkit("fetch", "mine", "--update")
    bundle = pack(imgkit, "mine")
    assert "at another commit" in far("load", bundle, code=2).stderr
    far("load", bundle, "--on-conflict=keep")
    assert contents(far.folder / FOLDER) == FILES
    far("load", bundle, "--on-conflict=replace")
    assert contents(far.folder / FOLDER) == newer


def test_a_lock_that_would_fetch_another_commit_is_a_conflict(far, bundle):
    far.write("imgkit.lock", "{version: 1, models: {'hf://acme/tiny': abc}}")
    assert "holds hf://acme/tiny at another commit" in far("load", bundle, code=2).stderr
    far("load", bundle, "--on-conflict=replace")
    far("fetch", "mine")


def test_damaged_weights_are_not_packed_and_the_old_bundle_stays(imgkit, bundle):
    before = bundle.read_bytes()
    flip_a_byte(imgkit.folder / FOLDER / SECOND)
    os.utime(imgkit.folder / FOLDER / SECOND, (0, 0))  # a failing disk sets no new time
    with pytest.raises(WorkError, match="has changed since it was fetched"):
        pack(imgkit, "mine")
    assert (bundle.read_bytes(), list(bundle.parent.glob(".out*"))) == (before, [])
    with pytest.raises(InputError, match="changed after imgkit wrote it"):
        pack(imgkit, "mine")
    imgkit("fetch", "mine")
    assert pack(imgkit, "mine").read_bytes() == before


def test_a_local_folder_moves_under_the_far_sides_models(imgkit, far, tmp_path):
    folder = write(tmp_path / "tuned", {**FILES, ".git/config": b"token", ".env": b"token"})
    (folder / "same.json").symlink_to("config.json")
    bundle = pack(imgkit, recipe(imgkit, str(folder)))
    arrived = far("load", bundle, "--json").json()[0]["weights"]
    assert arrived == far("fetch", "mine", "--json").json()["folder"]
    assert arrived.startswith(f"{far.folder}/models/_local/")
    assert contents(far.folder / arrived) == {**FILES, "same.json": FILES["config.json"]}
    assert not [name for name in files_of(bundle) if name.endswith((".env", ".git/config"))]
    assert "Wrote" not in far("load", bundle).stderr

    (folder / "docs/elsewhere").symlink_to(bundle)
    with pytest.raises(InputError, match="elsewhere: this is not a plain file"):
        pack(imgkit, "mine")


def test_a_local_folder_goes_back_where_the_projects_own_recipe_has_it(imgkit):
    folder = write(imgkit.folder / "tuned", FILES)
    bundle = pack(imgkit, recipe(imgkit, "../tuned"))
    assert bytes(imgkit.folder) not in bundle.read_bytes()
    shutil.rmtree(folder)
    write(folder, {"config.json": b"edited"})
    assert "config.json differs from the bundle's" in imgkit("load", bundle, code=2).stderr
    imgkit("load", bundle, "--on-conflict=replace")
    assert contents(folder) == FILES
    assert (folder / ".imgkit/replaced/config.json").read_text() == "edited"


def test_a_disk_that_is_too_small_is_seen_first(far, bundle, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=9e9, free=1024))
    assert "1.0 KiB is free" in far("load", bundle, code=3).stderr
    assert snapshot(far.folder) == {}


def test_a_load_that_runs_out_of_room_leaves_weights_that_say_so(far, bundle):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    with far.spawn("load", bundle, preexec_fn=limit) as child:
        assert "acme/tiny: cannot write it: File too large" in child.communicate()[1]
    assert child.returncode == 1
    assert not (far.folder / FOLDER / ".imgkit/manifest.json").exists()
    far("load", bundle)
    assert contents(far.folder / FOLDER) == FILES


def test_a_disk_that_reports_no_size_is_tried(far, bundle, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=0, free=0))
    far("load", bundle)
    assert contents(far.folder / FOLDER) == FILES


def test_what_a_killed_load_left_counts_as_room(far, bundle, monkeypatch):
    write(far.folder / FOLDER, {".imgkit/partial/left": FILES[FIRST][: 2 << 20]})
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=9e9, free=2 << 20))
    far("load", bundle)
    assert contents(far.folder / FOLDER) == FILES


def test_a_local_model_that_stopped_before_its_manifest_is_finished(imgkit, far, tmp_path):
    bundle = pack(imgkit, recipe(imgkit, str(write(tmp_path / "tuned", FILES))))
    folder = far.folder / far("load", bundle, "--json").json()[0]["weights"]
    (folder / ".imgkit/manifest.json").unlink()
    far("load", bundle)
    far("fetch", "mine", "--verify")


def test_an_edited_file_is_saved_before_a_load_restores_it(far, bundle):
    far("load", bundle)
    write(far.folder / FOLDER, {"config.json": b"edited"})
    assert "replaced/config.json" in far("load", bundle, "--on-conflict=replace").stderr
    assert contents(far.folder / FOLDER) == FILES
    assert (far.folder / FOLDER / ".imgkit/replaced/config.json").read_text() == "edited"


def test_a_snapshot_of_the_hub_cache_is_packed_as_real_files(imgkit, far, hub, tmp_path):
    source = snapshot_download("acme/tiny", endpoint=hub.url, cache_dir=tmp_path / "cache")
    far("load", pack(imgkit, recipe(imgkit, source)))
    assert contents(Path(far("fetch", "mine").stdout.strip())) == FILES
    assert not any(path.is_symlink() for path in (far.folder / "models").rglob("*"))
