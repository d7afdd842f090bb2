"""What `load` refuses, and that it then has changed nothing."""

import gzip
import json
import subprocess
import tarfile
import tracemalloc

import pytest

from builder.bundle.index import link_stays_inside
from builder.bundle.members import tar_members
from builder.bundle.reading import open_bundle
from builder.bundle.writing import Writer
from builder.common.errors import InputError
from tests.bundle.samples import append, files_of, pack, rewrite, snapshot
from tests.support.needs import program
from tests.weights.tiny_model import safetensors, write

LONG_NAME = "说明 " + "n" * 100
FILES = "recipes/bundled/files/mine"


@pytest.fixture
def bundle(imgkit):
    imgkit.write(f"recipes/files/{LONG_NAME}", "text")
    image = {"base": "base:1", "steps": [{"copy": {"from": f"files/{LONG_NAME}", "to": "/a"}}]}
    imgkit.recipe({"image": image, "serve": {"server": "command", "command": ["true"]}}, "mine")
    return pack(imgkit, "mine")


def refusal(far, bundle):
    before = snapshot(far.folder.parent)
    message = far("load", bundle, code=2).stderr
    assert snapshot(far.folder.parent) == before
    return message


def test_no_byte_can_be_flipped_unnoticed(bundle, monkeypatch):
    monkeypatch.setattr("builder.common.parallel.WORKERS", 1)
    whole = bundle.read_bytes()
    open_bundle(bundle)
    with bundle.open("r+b", buffering=0) as file:
        for offset, byte in enumerate(whole):
            file.seek(offset)
            file.write(bytes([byte ^ 1 << offset % 8]))
            with pytest.raises(InputError):
                open_bundle(bundle)
            file.seek(offset)
            file.write(bytes([byte]))


def test_no_cut_goes_unnoticed(bundle):
    with bundle.open("r+b") as file:
        for length in range(bundle.stat().st_size - 128, -1, -128):
            file.truncate(length)
            with pytest.raises(InputError, match=r"cut short|not an imgkit bundle"):
                open_bundle(bundle)


def test_a_flipped_byte_names_its_file(far, bundle):
    bundle.write_bytes(bundle.read_bytes().replace(b"base:1", b"base:2"))
    assert "project/recipes/bundled/mine.yaml does not have the SHA-256" in refusal(far, bundle)


def test_a_cut_file_is_refused(far, bundle):
    bundle.write_bytes(bundle.read_bytes()[:3000])
    assert "cut short" in refusal(far, bundle)


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("out/../../escaped", tarfile.REGTYPE, "escapes"),
        ("/out/escaped", tarfile.REGTYPE, "escapes"),
        ("beside/escaped", tarfile.REGTYPE, "escapes"),
        ("out/weights", tarfile.SYMTYPE, "is a link"),
        ("out/weights", tarfile.LNKTYPE, "is a link"),
        ("out/pipe", tarfile.FIFOTYPE, "not a plain file"),
        ("out/bundle.json", tarfile.REGTYPE, "twice"),
        ("out/extra", tarfile.REGTYPE, "not listed"),
    ],
)
def test_a_member_that_does_not_belong(far, bundle, name, kind, words):
    append(bundle, name, kind, "../outside")
    assert words in refusal(far, bundle)


@pytest.mark.parametrize(
    ("change", "recipe_change", "words"),
    [
        ({"version": 4, "kind": "new"}, {}, "format version 4, and this imgkit reads 3"),
        ({"links": {f"{FILES}/1-copy/a": "../../.."}}, {}, "escapes"),
        ({"links": {f"{FILES}/1-copy": "."}}, {}, "through a link"),
        ({"folders": ["../up"]}, {}, "escapes"),
        ({}, {"parts": ["imgkit.yaml"]}, "would write 'imgkit.yaml'"),
        ({}, {"parts": ["templates/../../up"]}, "escapes"),
        ({}, {"parts": ["patches/absent"]}, "patches/absent is missing"),
        ({}, {"name": "../up"}, "not a recipe's name"),
        ({}, {"weights": {"source": "/a", "folder": "../up"}}, "escapes"),
        ({}, {"weights": {"source": "hf://a/b", "folder": "a/b"}}, "manifest.json is missing"),
        ({"kind": "images"}, {}, "images.tar is missing"),
    ],
)
def test_an_index_that_cannot_be_followed(far, bundle, change, recipe_change, words):
    files = files_of(bundle)
    index = json.loads(files["bundle.json"]) | change
    index["recipes"][0] |= recipe_change
    rewrite(bundle, files | {"bundle.json": json.dumps(index).encode()})
    assert words in refusal(far, bundle)


@pytest.mark.parametrize(
    ("target", "stays"),
    [("b", True), ("../c/d", True), ("../../c", True), ("../../../c", False), ("/etc", False),
     ("b/../c", False), ("", False)],
)  # fmt: skip
def test_which_links_stay_inside(target, stays):
    assert link_stays_inside(f"{FILES}/1-copy/folder/link", target) == stays


def test_other_files_get_advice(far, bundle):
    assert "No such file" in refusal(far, bundle.with_name("absent.tar"))
    assert "no bundle.json" in refusal(far, bundle.parent)
    bundle.write_bytes(gzip.compress(bundle.read_bytes()))
    assert "load the folder" in refusal(far, bundle)
    bundle.write_text("words " * 200)
    assert "not an imgkit bundle" in refusal(far, bundle)


@pytest.mark.parametrize("tar", [["tar"], ["busybox", "tar"]], ids=["gnu", "busybox"])
def test_an_unpacked_bundle_is_verified_too(far, bundle, tar):
    subprocess.run([program(tar[0]), *tar[1:], "-xf", bundle], cwd=bundle.parent, check=True)
    folder = bundle.with_suffix("")
    subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=folder, check=True)
    assert far("load", folder, "--verify-only", "--json").json()[0]["status"] == "verified"
    assert snapshot(far.folder) == {}

    unlisted = write(folder, {"wheels/a.whl": b""}) / "wheels/a.whl"
    assert "wheels/a.whl is not listed" in refusal(far, folder)
    unlisted.unlink()
    copied = folder / f"project/{FILES}/1-copy/{LONG_NAME}"
    copied.symlink_to(copied.rename(bundle.parent / "outside"))
    assert "through a link" in refusal(far, folder)


def test_a_file_that_changes_after_the_check_is_never_handed_over_whole(bundle):
    opened = open_bundle(bundle)
    bundle.write_bytes(bundle.read_bytes().replace(b"base:1", b"base:2"))
    with pytest.raises(InputError, match="damaged"):
        next(opened.chunks("project/recipes/bundled/mine.yaml"))


def test_a_file_may_pass_the_8_gib_of_an_old_tar(tmp_path):
    class Sparse:
        """Counts each marker byte as a hole of 9 GiB."""

        def __init__(self, file):
            self.file, self.tell, self.seek = file, file.tell, file.seek

        def write(self, data):
            if data != b"!":
                return self.file.write(data)
            self.file.seek(9 << 30, 1)
            return 9 << 30

    with (tmp_path / "big.tar").open("wb") as file:
        writer = Writer(Sparse(file), "big")
        writer.add("images.tar", [b"!"])
        writer.finish()
    assert dict(tar_members(tmp_path / "big.tar"))["images.tar"].size == 9 << 30
    listing = subprocess.check_output(["tar", "-tvf", tmp_path / "big.tar"], text=True)
    assert str(9 << 30) in listing
    assert "SHA256SUMS" in listing


def test_memory_does_not_grow_with_the_weights(imgkit, far):
    write(imgkit.folder / "m", {"config.json": b"{}", "model.safetensors": safetensors(32 << 20)})
    keys = {"image": {"base": "base:1"}, "model": {"source": "../m"}, "serve": {"server": "vllm"}}
    imgkit.recipe(keys, "mine")
    far("load", "--verify-only", pack(imgkit, "mine", weights=False))  # the imports
    tracemalloc.start()
    try:
        far("load", pack(imgkit, "mine"))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert next(far.folder.rglob("model.safetensors")).stat().st_size > 32 << 20
    assert peak < 8 << 20
