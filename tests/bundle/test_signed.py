"""Signed bundles, and sites that take no others."""

import json
import re
import shutil
import subprocess

import pytest

from builder.common.errors import InputError
from tests.bundle.releases import Releases, image_of
from tests.bundle.samples import files_of, pack, rewrite, snapshot, start, unpack
from tests.bundle.test_weights import recipe
from tests.support.images import ROOT, docker, has_image
from tests.support.keys import key_pair, signing_keys
from tests.weights.tiny_model import FILES, write


def configure(imgkit, **keys):
    imgkit.write("imgkit.yaml", json.dumps({"version": 1, "signing": signing_keys(imgkit, **keys)}))


def resigned_by_nobody(bundle, output):
    """Another recipe, with true checksums and the old signature."""
    folder = unpack(bundle, output)
    (file,) = folder.glob("project/recipes/bundled/*.yaml")
    file.write_text(file.read_text() + "# changed\n")
    names = [line[66:] for line in (folder / "SHA256SUMS").read_text().splitlines()]
    (folder / "SHA256SUMS").write_bytes(subprocess.check_output(["sha256sum", *names], cwd=folder))
    return folder


@pytest.mark.slow
def test_a_site_with_trusted_keys_loads_nothing_else(imgkit, far, tmp_path):
    recipe(imgkit, str(write(tmp_path / "tiny", FILES)))
    unsigned = pack(imgkit, "mine", output="unsigned.tar")
    configure(imgkit, key="site")
    signed = pack(imgkit, "mine")
    assert json.loads(files_of(signed)["bundle.json"])["version"] == 3
    assert "signature was not checked" in far("load", signed, "--verify-only").stderr

    def refusal(bundle, *flags):
        before = snapshot(far.folder)
        said = far("load", bundle, *flags, code=2).stderr
        assert snapshot(far.folder) == before
        return said

    configure(far, trusted=["other"])
    assert "does not match keys/other.pub" in refusal(signed)
    configure(far, trusted=["other", "site"])
    for flags in ((), ("--force",), ("--verify-only",)):
        assert "has no signature" in refusal(unsigned, *flags)
    assert "does not match" in refusal(resigned_by_nobody(signed, tmp_path / "changed"))
    whole = signed.read_bytes()
    signed.write_bytes(whole.replace(b"base:1", b"base:2"))
    assert "damaged" in refusal(signed)
    signed.write_bytes(whole)
    assert "signed by keys/site.pub" in far("load", signed).stderr

    files = files_of(signed)
    del files["SHA256SUMS.sig"]
    rewrite(signed, files)
    assert "has no signature" in refusal(signed)


@pytest.mark.slow
def test_the_signing_key_stays_behind(imgkit):
    configure(imgkit, key="site")
    image = {"base": "base:1", "steps": [{"copy": {"from": "../keys", "to": "/keys"}}]}
    imgkit.recipe({"image": image, "serve": {"server": "command", "command": ["true"]}}, "mine")
    with pytest.raises(InputError, match="would hold the private key"):
        pack(imgkit, "mine")


@pytest.mark.engine
def test_a_signed_bundle_has_its_sbom_and_openssl_checks_it(imgkit, far, tmp_path):
    releases = Releases(imgkit, tmp_path / "near")
    configure(imgkit, key="site")
    full, tuned = releases.bundle("full"), releases.bundle("tuned", says="again")
    name = f"sbom/{releases.name}.cdx.json"
    sbom = files_of(full)[name]
    assert "machine-learning-model" in {each["type"] for each in json.loads(sbom)["components"]}
    assert name not in files_of(tuned)
    assert tuned.stat().st_size < 50_000
    docker("rmi", image := image_of(full))

    site = tmp_path / "site"
    folder, update = unpack(full, site), unpack(tuned, site)
    key, other = site / "cosign.pub", site / "other.pub"
    key.write_bytes(key_pair("site").public)
    other.write_bytes(key_pair("other").public)

    def refusal(bundle=folder, keys=key, flags=()):
        said = start(bundle, "--rm", *flags, code=2, TRUSTED_KEYS=keys).stderr
        assert not has_image(image)
        return said

    assert "does not match" in refusal(keys=other)
    assert "not a file" in refusal(keys="")
    assert "would skip the signature" in refusal(flags=["--no-verify"])
    assert "inside the bundle" in refusal(keys=shutil.copy(key, folder))
    changed = resigned_by_nobody(full, tmp_path / "changed")
    assert "does not match" in refusal(changed)
    (changed / "SHA256SUMS.sig").unlink()
    assert "has no signature" in refusal(changed)
    added = write(next(folder.glob("weights/*/*/tiny")), {".hidden/code.py": b""}) / ".hidden"
    assert "code.py is not part of the bundle" in refusal()
    shutil.rmtree(added)

    manual = (ROOT / "docs/air-gapped.md").read_text()
    (lines,) = re.findall(r"(?s)```sh\n(cd qwen3\n.*?)```", manual)
    lines = (
        lines.replace("qwen3", "full").replace("/etc/imgkit", str(site)).replace("--detach", "--rm")
    )
    assert "first" in subprocess.check_output(["sh", "-c", lines], cwd=site, text=True)
    for _ in range(2):  # the second time, it holds the files that it left out
        assert start(update, "--rm", TRUSTED_KEYS=f"{other}:{key}").stdout.endswith("again\n")
    assert (update / name).read_bytes() == sbom

    configure(far, trusted=["site"])
    far("load", full)
    far("load", tuned)
    assert (far.folder / ".imgkit" / name).read_bytes() == sbom
