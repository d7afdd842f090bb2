"""`build --push` with a key: the real cosign and syft, and a real registry with a password."""

import json
import socketserver
import subprocess
import threading

import pytest

from builder.common.errors import WorkError
from builder.signing.images import PROVENANCE, SBOM
from builder.signing.signer import site_signer
from builder.workspace import Workspace
from tests.signing.pushing import as_another_host, attested, by_digest, push, signed_types
from tests.support.git import commit
from tests.support.images import docker
from tests.support.keys import KEY_PASSWORD, signing_keys, use_site
from tests.support.needs import program
from tests.support.registries import PASSWORD, shell_recipe

ALL_THREE = sorted([PROVENANCE, SBOM, "https://sigstore.dev/cosign/sign/v1"])


@pytest.fixture
def outside(imgkit):
    """The first line of each request that would leave this host. A proxy takes and drops them."""
    asked = []

    def note(client, *_):
        asked.append(client.recv(4096).partition(b"\r\n")[0].decode())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), note) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{proxy.server_address[1]}"
        for name, value in {"http_proxy": url, "https_proxy": url, "no_proxy": "127.0.0.1"}.items():
            imgkit.env |= {name: value, name.upper(): value}
        imgkit.env["HOME"] = imgkit.folder.parent / "home"  # with no cached root of Sigstore's
        yield asked
        proxy.shutdown()


@pytest.mark.engine
def test_a_push_is_signed_and_attested_once_with_no_public_service(
    imgkit, registry, busybox, outside
):
    base = f"{registry.host}/vendor/{imgkit.unique}:1"
    docker("tag", busybox, base)
    docker("push", base, env=imgkit.environ())
    docker("pull", base, env=imgkit.environ())  # Podman knows no digest that it has only pushed
    note = imgkit.write("recipes/files/note", "text")
    steps = [{"copy": {"from": str(note), "to": "/note"}}]
    recipe = imgkit.recipe({"image": {"base": base, "steps": steps}, "serve": {"server": "image"}})
    use_site(imgkit, registry, key="site", trusted=["site"])
    imgkit("lock")
    imgkit.write(".gitignore", ".*\n")
    commit(imgkit.folder)
    git = ["git", "-C", imgkit.folder]
    subprocess.run([*git, "remote", "add", "origin", "https://me:git-pass@example.test/a.git"])

    elsewhere = f"{registry.host}/public/{recipe}:1"
    result = imgkit("-v", "build", recipe, "--push", "--json", "-t", "v1", "-t", elsewhere)
    [pushed] = result.json()
    assert signed_types(imgkit, pushed["image"]) == signed_types(imgkit, elsewhere) == ALL_THREE
    assert attested(imgkit, pushed["image"], "cyclonedx")["bomFormat"] == "CycloneDX"
    provenance = attested(imgkit, pushed["image"], "slsaprovenance1")["buildDefinition"]
    made_from = {each["name"]: each for each in provenance["resolvedDependencies"]}
    assert f"sha256:{made_from['base']['digest']['sha256']}" == registry.digest(base)
    head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert made_from["project"] == {
        "name": "project",
        "uri": "git+https://example.test/a.git",
        "digest": {"gitCommit": head},
        "annotations": {"uncommittedChanges": False},
    }
    given = provenance["externalParameters"]
    assert given["recipe"]["image"]["steps"] == [
        {"copy": {"from": "recipes/files/note", "to": "/note"}}
    ]
    assert given["lock"]["resolved"] == {"base_digest": registry.digest(base)}
    assert str(imgkit.folder) not in json.dumps(provenance)
    assert not any(secret in result.stderr for secret in (PASSWORD, KEY_PASSWORD, "PRIVATE KEY"))

    as_another_host(imgkit, keeps_lock=True)
    registry.requests.clear()
    assert "pushed" not in push(imgkit, recipe, "-t", "v1", "-t", elsewhere)
    assert registry.writes() == []
    assert imgkit("verify", recipe, "--json").json()["attestations"] == [SBOM, PROVENANCE]
    assert imgkit("build", recipe).stdout.endswith(" pulled\n")
    assert outside == []


def test_a_service_that_the_user_names_is_asked(imgkit, outside):
    log = {"url": imgkit.env["http_proxy"], "majorApiVersion": 1, "operator": "test"}
    config = {
        "mediaType": "application/vnd.dev.sigstore.signingconfig.v0.2+json",
        "rekorTlogUrls": [log | {"validFor": {"start": "2020-01-01T00:00:00Z"}}],
        "rekorTlogConfig": {"selector": "ANY"},
    }
    root = subprocess.check_output([program("cosign"), "trusted-root", "create"])
    imgkit.env["COSIGN_SIGNING_CONFIG"] = imgkit.write("services.json", json.dumps(config))
    imgkit.env["COSIGN_TRUSTED_ROOT"] = imgkit.write("root.json", root)
    imgkit.write("imgkit.yaml", json.dumps({"version": 1, "signing": signing_keys(imgkit, "site")}))
    signer = site_signer(Workspace(imgkit.folder, {}).site, imgkit.environ())
    with pytest.raises(WorkError):
        signer.sign(b"text")
    assert set(outside) == {"POST /api/v1/log/entries HTTP/1.1"}


@pytest.mark.parametrize(
    ("lacks", "code", "words"),
    [("cosign", 3, "sigstore/cosign"), ("syft", 3, "syft"), ("password", 2, "COSIGN_PASSWORD")],
)
def test_what_signing_lacks_is_named_before_the_engine_is_asked(imgkit, lacks, code, words):
    site = {"version": 1, "registry": "127.0.0.1:1", "signing": signing_keys(imgkit, "site")}
    imgkit.write("imgkit.yaml", json.dumps(site))
    (folder := imgkit.folder / "bin").mkdir()
    for name in {"cosign", "syft"} - {lacks}:
        (folder / name).symlink_to(program(name))
    env = {"PATH": folder} | ({"COSIGN_PASSWORD": None} if lacks == "password" else {})
    result = imgkit("build", shell_recipe(imgkit, "base:1"), "--push", "--json", code=code, env=env)
    assert words in result.stderr.partition("fix:")[2]
    assert result.json()[0]["status"] == "failed"


@pytest.mark.engine
def test_a_rerun_signs_the_image_whose_signing_failed(imgkit, registry, recipe):
    use_site(imgkit, registry, key="site", trusted=["site"])
    script = f'#!/bin/sh\n[ "$1" = sign ] && exit 1\nexec {program("cosign")} "$@"\n'
    imgkit.write("bin/cosign", script).chmod(0o755)
    path = f"{imgkit.folder}/bin:{imgkit.env['PATH']}"
    image = push(imgkit, recipe, code=1, env={"PATH": path})["image"]
    assert not (imgkit.folder / "imgkit.lock").exists()
    # cosign alone passes it, for its attestations.
    assert signed_types(imgkit, image) == sorted([PROVENANCE, SBOM])
    assert "has no signature" in imgkit("verify", recipe, code=1).stderr

    first = registry.digest(image)
    again = push(imgkit, recipe)
    assert (again["status"], again["digest"]) == ("unchanged", first)
    assert signed_types(imgkit, image) == ALL_THREE


@pytest.mark.engine
def test_an_image_that_only_has_our_labels_is_never_signed(imgkit, registry, recipe):
    theirs = push(imgkit, recipe)
    as_another_host(imgkit)
    assert imgkit("build", recipe).stdout.endswith(" pulled\n")  # so it is here, under our tag
    use_site(imgkit, registry, key="site")
    assert "will not sign" in imgkit("bundle", recipe, "-o", "out.tar", code=1).stderr
    ours = push(imgkit, recipe)
    assert ours["status"] == "built"
    assert theirs["digest"] != ours["digest"] == registry.digest(ours["image"])
    assert imgkit("verify", recipe, "--json").json()["digest"] == ours["digest"]
    imgkit("verify", by_digest(theirs), code=1)

    # A new key takes over what a trusted one has signed, with no build.
    as_another_host(imgkit)
    use_site(imgkit, registry, key="other", trusted=["other", "site"])
    assert push(imgkit, recipe)["digest"] == ours["digest"]
    assert signed_types(imgkit, ours["image"], key="other") == ALL_THREE
    assert imgkit("bundle", recipe, "-o", "out.tar", "--json").json()["is_signed"]


@pytest.mark.engine
def test_no_image_gets_the_private_key(imgkit, busybox):
    imgkit.write("imgkit.yaml", json.dumps({"version": 1, "signing": signing_keys(imgkit, "site")}))
    imgkit.write("Dockerfile", f"FROM {busybox}\nCOPY . /app\n")
    recipe = imgkit.recipe({"image": {"dockerfile": "../Dockerfile"}, "serve": {"server": "image"}})
    assert "private key" in imgkit("build", recipe, code=2).stderr
