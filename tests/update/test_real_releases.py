"""Updates between real releases from PyPI."""

import difflib
import re

import pytest

from tests.patch.folders import write_patch
from tests.support.images import docker
from tests.update.vendor import installed, make_base, publish, released

pytestmark = pytest.mark.stack

RECIPE = """\
version: 1
target: cpu
image:
  base: {base}:1.15.0  # monthly
  steps:
    - patch: label
    - patch: find-spec
    - patch: version
serve: {{server: image}}
"""
PROOF = "import six; print(six.__version__, six.LABEL, hasattr(six._importer, 'find_spec'))"


def test_one_applies_one_is_merged_and_one_is_mended(imgkit, registry, tiny_python, tmp_path):
    base, sources = f"{registry.host}/{imgkit.unique}/six", []
    for version in ("1.15.0", "1.16.0"):
        files = released(f"six=={version}", tmp_path)
        sources.append(files["six.py"].decode().splitlines(keepends=True))
        image = make_base(f"{imgkit.unique}:{version}", tiny_python, files)
        publish(imgkit, image, f"{base}:{version}")
        docker("rmi", image)
    # six 1.16.0 made its importer work on Python 3.12. That is all of its changes but the version.
    fix = difflib.unified_diff(
        sources[0], [n.replace("1.16.0", "1.15.0") for n in sources[1]], "a/six.py", "b/six.py"
    )

    def patch(name, edit, files=None):
        write_patch(imgkit.folder / "patches" / name, edit, package="six", files=files)

    def swap(old, new):
        return {"file": "six.py", "replace": old, "with": new}

    patch("label", swap("\nPY2 = ", "\nLABEL = 'ours'\nPY2 = "))
    patch("find-spec", {"diff": "fix.diff"}, {"fix.diff": "".join(fix)})
    patch("version", swap('"1.15.0"', '"1.15.0+ours"'))
    text = RECIPE.format(base=base)
    imgkit("lock", imgkit.recipe(re.sub(r"    - patch.*\n", "", text)))  # no patch is locked
    name = imgkit.recipe(text)
    lock = (imgkit.folder / "imgkit.lock").read_text()

    result = imgkit("update", name, "--json", code=1)
    assert [each["status"] for each in result.json()["patches"]] == [
        "applies",
        "upstream",
        "conflict",
    ]
    for version in ("1.15.0", "1.15.0+ours", "1.16.0"):
        assert f'__version__ = "{version}"' in result.stderr
    assert (imgkit.folder / "imgkit.lock").read_text() == lock

    patch("version", swap('"1.16.0"', '"1.16.0+ours"'))
    imgkit("update", name)
    moved = text.replace("1.15.0", "1.16.0").replace("    - patch: find-spec\n", "")
    assert (imgkit.folder / f"recipes/{name}.yaml").read_text() == moved
    assert registry.digest(f"{base}:1.16.0") in (imgkit.folder / "imgkit.lock").read_text()
    image = imgkit("build", name, "--locked", "--json").json()[0]["image"]
    assert docker("run", "--rm", image, "python3", "-c", PROOF) == "1.16.0+ours ours True"


@pytest.mark.long
@pytest.mark.parametrize(
    ("triton", "vllm", "expected"),
    [
        ("3.2.0", "0.8.3", ["takes it as it is", "fit vllm 0.8.3, but `versions` is '==0.7.2'"]),
        ("3.3.1", "0.8.5", ["fit triton 3.3.1, but `versions`", "0.8.5 has the whole fix"]),
        ("3.9.0", "0.36.0", ["fit triton 3.9.0, but `versions`", "0.36.0 has the whole fix"]),
    ],
)
def test_the_shipped_patches(imgkit, registry, tiny_python, tmp_path, triton, vllm, expected):
    files = released(f"triton=={triton}", tmp_path) | released(f"vllm=={vllm}", tmp_path)
    base = make_base(f"{imgkit.unique}:1", tiny_python, files | installed("torch", "2.6.0"))
    # The mirror is empty, so the old base cannot be had.
    mirrors = f"{{'image.sourcefind.cn:5000': '{registry.host}'}}"
    imgkit.write("imgkit.yaml", f"version: 1\nmirrors: {mirrors}")

    found = imgkit("update", "k100-qwen3-8b", "--base", base, "--json", code=1).json()["patches"]

    for verdict, words in zip(found, expected, strict=True):
        status = "conflict" if "versions" in words else "upstream" if "fix" in words else "applies"
        assert (verdict["status"], words in verdict["message"]) == (status, True), verdict
    # What the vendor's own registry says of Qwen3 is the truth to compare with.
    has_qwen3 = b'"Qwen3MoeForCausalLM"' in files["vllm/model_executor/models/registry.py"]
    assert (found[1]["status"] == "upstream") == has_qwen3
