"""A GGUF model's vision projector: which one is taken, and when."""

import json

import pytest

from builder.model.projector import published_projector
from builder.weights.manifest import MANIFEST
from tests.bundle.samples import files_of, pack
from tests.check.cases import check
from tests.weights.tiny_gguf import LLAMA, MIB, gguf
from tests.weights.tiny_model import contents, write
from tests.weights.tiny_projector import projector

URI, FOLDER = "hf://acme/tiny:Q8_0", "models/acme/tiny+Q8_0"
MODEL = {"tiny-Q8_0.gguf": gguf()}
PROJECTOR = {"mmproj-F16.gguf": projector() + bytes(5 * MIB)}


@pytest.fixture
def store(imgkit, hub):
    imgkit.env["HF_ENDPOINT"] = hub.url
    hub.publish(MODEL | PROJECTOR | {"mmproj-BF16.gguf": b"another", "tiny-Q4_0.gguf": b"other"})
    return hub


@pytest.mark.parametrize(
    ("others", "chosen"),
    [
        (["mmproj-BF16.gguf", "mmproj-F32.gguf", "mmproj-F16.gguf"], "mmproj-F16.gguf"),
        (["mmproj-a-4b-f32.gguf", "mmproj-a-4b-Q8_0.gguf"], "mmproj-a-4b-Q8_0.gguf"),
        (
            ["a-12b-Q8_0.gguf", "mmproj-a-12b-f16.gguf", "a-4b.mmproj-f32.gguf"],
            "a-4b.mmproj-f32.gguf",
        ),
        (["mmproj-vendor_a-f16.gguf"], "mmproj-vendor_a-f16.gguf"),
        (["a-12b-Q8_0.gguf", "mmproj-a-12b-f16.gguf"], None),
        (["imatrix.gguf"], None),
    ],
)
def test_one_projector_of_a_repository_is_chosen(others, chosen):
    assert published_projector(["a-4b-Q8_0.gguf", *others], "a-4b-Q8_0.gguf") == chosen


def test_it_is_counted_before_and_after_it_is_fetched(imgkit, store):
    def weights(*flags):
        return check(imgkit, URI, "--hardware=l4", *flags).report["memory"]["weights_mib"]

    assert (weights(), weights("--set=serve.args.no-mmproj=true")) == (8, 3)
    imgkit("fetch", URI)
    assert contents(imgkit.folder / FOLDER) == MODEL | PROJECTOR
    assert (weights(), weights("--", "--no-mmproj-offload")) == (8, 3)


def as_an_earlier_release_left_it(folder):
    manifest = json.loads((folder / MANIFEST).read_bytes())
    del manifest["other_formats"]
    manifest["files"] = [each for each in manifest["files"] if each["path"] in MODEL]
    (folder / "mmproj-F16.gguf").unlink()
    (folder / MANIFEST).write_text(json.dumps(manifest))


def test_an_earlier_fetch_gains_it_at_the_same_commit_and_survives_a_failure(imgkit, store):
    commit, folder = imgkit("fetch", URI, "--json").json()["commit"], imgkit.folder / FOLDER
    as_an_earlier_release_left_it(folder)
    store.publish(MODEL | {"mmproj-F16.gguf": b"a later one"})
    store.faults["mmproj-F16.gguf"] = [500] * 3
    assert "may lack a vision projector" in imgkit("fetch", URI).stderr
    imgkit("fetch", URI, "--verify")

    store.downloaded()
    assert imgkit("fetch", URI, "--json").json()["commit"] == commit
    assert (store.downloaded(), contents(folder)) == (set(PROJECTOR), MODEL | PROJECTOR)
    store.headers_seen.clear()
    imgkit("fetch", URI)
    assert not store.headers_seen


NAMED = gguf(LLAMA | {"general.name": "Tiny 1"})


@pytest.mark.parametrize(
    ("beside", "as_file", "as_folder"),
    [
        ({"mmproj-tiny-f16.gguf": projector()}, True, True),
        ({"mmproj-F16.gguf": projector()}, True, True),
        ({"mmproj-F16.gguf": projector(name="tiny-1"), "z-Q8_0.gguf": gguf()}, True, False),
        ({"mmproj-F16.gguf": projector(), "unrelated-Q8_0.gguf": gguf()}, False, False),
        ({"mmproj-other-f16.gguf": projector()}, False, True),
        ({"mmproj-tiny-f16.gguf": projector(width=128)}, False, False),
        ({"mmproj-tiny-f16.gguf": projector()[:-9]}, False, False),
    ],
)
def test_a_local_model_gets_only_its_own(imgkit, beside, as_file, as_folder):
    write(imgkit.folder / "here", {"tiny-Q8_0.gguf": NAMED, **beside})
    name = next(iter(beside))
    printed = imgkit("run", "here/tiny-Q8_0.gguf", "--dry-run").stdout
    assert (f"--mmproj /models/tiny-Q8_0/{name}" in printed) == as_file
    assert (f"source={imgkit.folder}/here/{name}," in printed) == as_file
    assert (
        f"--mmproj /models/here/{name}" in imgkit("run", "./here", "--dry-run").stdout
    ) == as_folder
    assert ("weights-incomplete" in check(imgkit, "./here").faults) != as_folder


def test_the_users_own_flag_wins(imgkit, store):
    write(imgkit.folder / "here", MODEL | PROJECTOR)
    for model in ("./here", URI):
        for own in ("serve.args.mmproj=/mine.gguf", "container.env.LLAMA_ARG_MMPROJ=/mine.gguf"):
            printed = imgkit("run", model, "--dry-run", f"--set={own}").stdout
            assert "mmproj-F16" not in printed and '--mmproj "$f"' not in printed


def test_a_bundle_takes_it_from_beside_a_file(imgkit):
    write(imgkit.folder / "here", MODEL | PROJECTOR | {"mmproj-F32.gguf": projector()})
    name = imgkit.recipe({"extends": "llamacpp-cpu", "model": {"source": "../here/tiny-Q8_0.gguf"}})
    packed = {each.rpartition("/")[2] for each in files_of(pack(imgkit, name))}
    assert {each for each in packed if each.endswith(".gguf")} == {*MODEL, *PROJECTOR}
