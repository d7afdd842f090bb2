"""A site with `signing.trusted` takes only signed digests from its registry."""

import json
import os
import subprocess
import tarfile
from contextlib import closing
from unittest import mock

import pytest

from builder.site.references import needs_signature, parse_reference
from builder.site.settings import Signing, Site
from builder.workspace import Workspace
from tests.signing.conftest import STAMP
from tests.signing.pushing import as_another_host, by_digest, cosign, held_images, push, stamp
from tests.support.images import docker, has_image
from tests.support.keys import signing_keys, use_site
from tests.support.needs import program, search_path
from tests.support.registries import PASSWORD, USER, Registry, shell_recipe
from tests.up.talkers import stack  # noqa: F401


@pytest.mark.parametrize(
    ("registry", "image", "is_checked"),
    [
        ("harbor.test/llm", "harbor.test/llm/a:1", True),
        ("harbor.test/llm/", "HARBOR.test:443/llm/a/b", True),
        ("harbor.test/llm", "harbor.test/llm:1", True),
        ("harbor.test/llm", "harbor.test/llm-hub/a:1", False),
        ("harbor.test", "harbor.test/any/a:1", True),
        ("harbor.test", "harbor.test:5000/a:1", False),
        ("acme", "index.docker.io/acme/a", True),
        ("docker.io/acme", "acme/a", True),
        ("acme", "python:3", False),
    ],
)
def test_the_sites_registry_is_known_in_any_spelling(registry, image, is_checked):
    site = Site(registry=registry, signing=Signing(trusted=("cosign.pub",)))
    assert needs_signature(site, parse_reference(image)) == is_checked
    assert not needs_signature(Site(registry=registry), parse_reference(image))


@pytest.mark.engine
def test_no_command_takes_an_unsigned_image(imgkit, registry, busybox):
    keys = {
        "image": {"base": busybox, "steps": [{"run": f"{STAMP} # {imgkit.unique}"}]},
        "serve": {"server": "command", "command": ["cat", "/made"]},
        "tasks": {"say": {"command": ["true"]}},
    }
    recipe = imgkit.recipe(keys)
    image = push(imgkit, recipe)["image"]
    on_top = shell_recipe(imgkit, image, "true", suffix="-on-top")
    as_is = {"image": {"base": image, "as_is": True}, "serve": {"server": "image"}}
    imgkit.write("Dockerfile", f"FROM {busybox}\nCOPY --from={image} /made /\n")
    copies = {"image": {"dockerfile": "../Dockerfile"}, "serve": {"server": "image"}}
    imgkit.write("Mounts", f"FROM {busybox}\nRUN --mount=from={image},target=/m true\n")
    use_site(imgkit, registry, trusted=["site"])

    def refused(*command):
        assert "has no signature by keys/site.pub" in imgkit(*command, code=1).stderr, command
        assert held_images(imgkit) == set()

    as_another_host(imgkit, keeps_lock=True)
    refused("run", recipe)
    as_another_host(imgkit)
    for command in (
        ["build", recipe],
        ["run", recipe],
        ["shell", recipe],
        ["task", recipe, "say", "--output", "out"],
        ["bundle", recipe, "-o", "out.tar"],
        ["inspect", image, "--pull"],
        ["sbom", image, "--pull"],
        ["verify", recipe],
        ["build", on_top],
        ["lock", on_top],
        ["run", imgkit.recipe(as_is, f"{recipe}-as-is")],
        ["build", imgkit.recipe(copies, f"{recipe}-copies")],
        ["build", f"{recipe}-copies", "--set", "image.dockerfile=Mounts"],
        ["diff", busybox, image, "--pull"],
    ):
        refused(*command)
    assert not any((imgkit.folder / name).exists() for name in ("out.tar", "imgkit.lock"))
    assert not docker("ps", "--all", "--quiet", "--filter", f"name={recipe}")

    # A base that is here for another kind of machine would be pulled again.
    docker("tag", busybox, image)
    refused("build", on_top, "--set", "image.platform=linux/s390x")
    docker("rmi", image)

    assert "needs cosign" in imgkit("build", recipe, code=3, env={"PATH": "/nowhere"}).stderr
    # Nor does a push with no key record it, or an export pull it.
    assert "set 'signing.key'" in imgkit("build", recipe, "--push").stderr
    exported = imgkit("export", recipe, "--format", "compose")
    assert "pull_policy: never" in exported.stdout and "never pulls" in exported.stderr


@pytest.mark.engine
def test_only_a_trusted_keys_signature_of_that_digest_counts(imgkit, registry, recipe):
    signed = push(imgkit, recipe)
    image, wanted = signed["image"], stamp(signed["image"])
    other = push(imgkit, recipe, "--force")
    signing_keys(imgkit, "site"), signing_keys(imgkit, "other")
    use_site(imgkit, registry, trusted=["third", "site"])
    cosign(imgkit, "sign", by_digest(signed))
    as_another_host(imgkit)

    cosign(imgkit, "sign", by_digest(other), key="other")
    imgkit("run", recipe, code=1)
    predicate = imgkit.write("predicate.json", "{}")
    cosign(imgkit, "attest", "--type", "custom", "--predicate", predicate, by_digest(other))
    imgkit("run", recipe, code=1)
    signatures = (f"sha256-{each['digest'].removeprefix('sha256:')}" for each in (signed, other))
    registry.copy_tag(image, *signatures)
    imgkit("run", recipe, code=1)
    assert held_images(imgkit) == set()

    # The tag moves just after cosign has read the signature.
    tag = image.rpartition(":")[2]
    registry.copy_tag(image, signed["digest"], tag)
    assert imgkit("verify", image, "--json").json()["key"] == "keys/site.pub"
    script = (
        f'#!/bin/sh\nPATH={search_path()} cosign "$@" || exit\n[ "$1" = version ] || touch ran\n'
    )
    imgkit.write("bin/cosign", script).chmod(0o755)

    def move(line):
        if (imgkit.folder / "ran").exists():
            registry.on_request = lambda line: None
            registry.copy_tag(image, other["digest"], tag)

    registry.on_request = move
    imgkit("inspect", image, "--pull", env={"PATH": f"{imgkit.folder}/bin:{search_path()}"})
    assert registry.digest(image) == other["digest"]
    assert stamp(image) == wanted


@pytest.mark.stack
@pytest.mark.long
def test_only_a_signed_image_is_a_build_cache(imgkit, registry, recipe):
    def cache_of_a_build(number):
        edit = f"image.env.NUMBER={number}"
        said = imgkit("-v", "build", recipe, "--builder=buildx", "--push", "--set", edit)
        flags = [word for word in said.stderr.split() if word.startswith("--cache-from")]
        return [flag.partition("ref=")[2] for flag in flags]

    cache = f"{registry.host}/team/{recipe}:buildcache"
    imgkit.env["PATH"] = search_path()
    assert cache_of_a_build(1) == [cache]
    use_site(imgkit, registry, key="site", trusted=["site"])
    assert cache_of_a_build(2) == []
    signed = registry.digest(cache)
    assert cache_of_a_build(3) == [cache.replace(":buildcache", f"@{signed}")]


@pytest.mark.stack
@pytest.mark.long
def test_a_signed_copy_stands_in_for_the_vendors_image(imgkit, registry, busybox):
    vendor = f"{registry.host}/vendor/{imgkit.unique}:1"
    docker("tag", imgkit("build", shell_recipe(imgkit, busybox, STAMP)).stdout.split()[0], vendor)
    serve = {"server": "command", "command": ["cat", "/made"]}
    name = f"{imgkit.unique}-copy"
    imgkit.recipe({"image": {"base": vendor, "as_is": True}, "serve": serve}, name)
    use_site(imgkit, registry, key="site", trusted=["site"])
    assert "no key of this site has signed" in imgkit("build", name).stderr
    copied, wanted = push(imgkit, name), stamp(vendor)
    as_another_host(imgkit)
    assert wanted in imgkit("run", name).stdout
    assert not has_image(vendor)
    assert push(imgkit, name)["digest"] == copied["digest"]

    # A signature does not make it the copy of another image.
    as_another_host(imgkit)
    workspace, newer = Workspace(imgkit.folder, {}), f"{vendor}.1"
    tag = workspace.identity(workspace.recipe(name, [f"image.base={newer}"])).fingerprint
    registry.copy_tag(copied["image"], copied["digest"], tag)
    for command in ("run", "verify"):
        assert "was signed as" in imgkit(command, name, "--base", newer, code=1).stderr


@pytest.mark.stack
@pytest.mark.long
def test_a_stack_runs_signed_digests_and_its_bundle_names_tags(imgkit, registry, stack):  # noqa: F811
    use_site(imgkit, registry, trusted=["site"])
    stack.write("one")
    gateway = imgkit("build", "gateway").stdout.split()[0]
    try:
        push(imgkit, "chat")
        as_another_host(imgkit)
        assert "has no signature" in stack.up("one", code=1)
        assert stack.containers() == []

        use_site(imgkit, registry, key="site", trusted=["site"])
        digest = push(imgkit, "chat")["digest"]
        as_another_host(imgkit, keeps_lock=True)
        stack.up("one")
        assert stack.ask().word == "one"
        assert digest in docker(
            "inspect", "--format={{.Config.Image}}", f"imgkit-{stack.name}.chat"
        )
        assert "is up to date" in imgkit("up", stack.name).stderr
        imgkit("down", stack.name)

        use_site(imgkit, registry)
        push(imgkit, "gateway")
        imgkit("bundle", stack.name, "-o", "out.tar")
        with tarfile.open(imgkit.folder / "out.tar") as bundle:
            scripts = [bundle.extractfile(m).read() for m in bundle if m.name.endswith(".sh")]
        assert scripts and not any(b"@sha256:" in script for script in scripts)
    finally:
        imgkit("down", stack.name)
        docker("rmi", gateway, check=False)


def test_verify_says_what_it_lacks(imgkit):
    recipe = shell_recipe(imgkit, "base:1")
    assert "set 'registry'" in imgkit("verify", recipe, code=2).stderr
    assert f"did you mean '{recipe}'" in imgkit("verify", recipe[:-1], code=2).stderr
    assert "trusted: [cosign.pub]" in imgkit("verify", "127.0.0.1:1/team/a:1", code=2).stderr
    site = {"version": 1, "signing": signing_keys(imgkit, trusted=["site"])}
    imgkit.write("imgkit.yaml", json.dumps(site))
    assert "can reach 127.0.0.1:1" in imgkit("verify", "127.0.0.1:1/team/a:1", code=1).stderr
    imgkit.write("keys/site.pub", "lost")
    assert "not a public key" in imgkit("validate", recipe, code=2).stderr


def test_cosign_gets_the_sites_ca_and_the_login_that_podman_stored(imgkit, tmp_path):
    pair = (tmp_path / "cert.pem", tmp_path / "key.pem")
    request = "req -x509 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -newkey ec"
    options = ["-pkeyopt", "ec_paramgen_curve:P-256", "-out", pair[0], "-keyout", pair[1]]
    subprocess.run([program("openssl"), *request.split(), *options], check=True)
    with closing(Registry(tmp_path / "registry", tls=pair)) as registry:

        def advice(**settings):
            use_site(imgkit, registry, trusted=["site"], **settings)
            imgkit.write(".docker/config.json", "{}")
            return imgkit("verify", f"{registry.host}/team/a:1", code=1).stderr.partition("fix:")[2]

        assert "'ca_bundle'" in advice()
        assert "your login" in advice(ca_bundle=str(pair[0]))
        login = json.dumps({"Username": USER, "Secret": PASSWORD})
        helper = imgkit.write("bin/docker-credential-test", f"#!/bin/sh\necho '{login}'\n")
        helper.chmod(0o755)
        stored = json.dumps({"credHelpers": {registry.host: "test"}})
        imgkit.write(".home/.config/containers/auth.json", stored)
        imgkit.env["HOME"] = imgkit.folder / ".home"
        with mock.patch.dict(os.environ, PATH=f"{helper.parent}:{os.environ['PATH']}"):
            assert "no such image" in advice(ca_bundle=str(pair[0]))
