"""`imgkit sbom`, with the real syft, on an image that the real patcher has changed."""

import hashlib
import importlib.resources
import json
import os
import subprocess

import jsonschema
import pytest
from referencing import Registry, Resource
from spdx_tools.spdx.parser.jsonlikedict.json_like_dict_parser import JsonLikeDictParser
from spdx_tools.spdx.validation.document_validator import validate_full_spdx_document

from builder.patch import context_files
from tests.patch.folders import PIN_ARCH, installed_demo, write_files, write_patch
from tests.support.cli import Imgkit
from tests.support.images import docker
from tests.support.needs import program, search_path
from tests.support.tiny_python import SITE_PACKAGES
from tests.weights.fake_hub import FakeHub
from tests.weights.tiny_adapter import peft_adapter
from tests.weights.tiny_model import FILES, FIRST

SCHEMAS = importlib.resources.files("lib4sbom") / "schemas"
SECRET = "s3cret-7f3a"
WHY = "编译器 picks the wrong chip."
FROM_GIT = {
    "url": f"https://me:{SECRET}@git.example/fork.git?private_token={SECRET}",
    "vcs_info": {"vcs": "git", "commit_id": "abc123"},
}
PACKAGES = installed_demo() | {
    "fork-2.dist-info/METADATA": "Name: fork\nVersion: 2\n",
    "fork-2.dist-info/RECORD": "fork/a.py,,\n",
    "fork-2.dist-info/direct_url.json": json.dumps(FROM_GIT),
    "fork/a.py": "a = 1\n",
}
SYSTEM = {
    "etc/os-release": "ID=debian\nVERSION_ID=12\n",
    "etc/tool.conf": "a = 1\n",
    "var/lib/dpkg/status": "Package: tool\nStatus: install ok installed\nVersion: 1.2-3\n",
    "var/lib/dpkg/info/tool.md5sums": f"{'0' * 32}  etc/tool.conf\n",
    "app/main.py": "a = 1\n",
}


def edit(file):
    return {"file": file, "replace": "a = 1", "with": "a = 2"}


@pytest.fixture(scope="module")
def image(tiny_python, tmp_path_factory):
    """Five patches in one layer. A later step undoes one of them, and edits another's file."""
    folder, name = tmp_path_factory.mktemp("sbom"), f"imgkit-test-sbom-{os.urandom(4).hex()}"
    root = write_files(folder / "root", SYSTEM)
    write_files(root / SITE_PACKAGES.lstrip("/"), PACKAGES)
    new = {"file": "new.py", "add": "new.py"}
    for patch in (
        write_patch(folder / "arch", PIN_ARCH, why=WHY),
        write_patch(folder / "added", new, files={"new.py": "pass\n"}),
        write_patch(folder / "system", edit("tool.conf"), package=None, root="/etc"),
        write_patch(folder / "loose", edit("main.py"), package=None, root="/app"),
        write_patch(folder / "undone", edit("a.py"), package="fork"),
    ):
        write_files(root / "patches" / patch.name, context_files(patch))
    script = f"""
    for patch in /patches/*; do python3 -m patcher $patch; done
    echo 'a = 1' > {SITE_PACKAGES}/fork/a.py
    echo 'b = 1' >> /app/main.py
    """
    labels = [f"org.opencontainers.image.source=https://{SECRET}@git.example/x", f"at={folder}"]
    flags = [f"--label={each}" for each in labels] + [f"--env=HF_TOKEN={SECRET}", "--workdir=/"]
    docker("create", "--name", name, "--network=none", *flags, tiny_python, "sh", "-ec", script)
    try:
        docker("cp", f"{root}/.", f"{name}:/")
        docker("cp", importlib.resources.files("builder.inside.patcher"), f"{name}:/")
        docker("start", "--attach", name)
        docker("commit", name, f"{name}:1")
    finally:
        docker("rm", name)
    yield f"{name}:1"
    docker("rmi", f"{name}:1", check=False)


@pytest.fixture(scope="module")
def made(image, tmp_path_factory):
    """The results for a recipe with a fetched model and an adapter, and the model's commit."""
    imgkit = Imgkit(tmp_path_factory.mktemp("project"))
    write_files(imgkit.folder / "my-lora", peft_adapter())
    model = {"source": "hf://acme/tiny", "adapters": {"mine": "../my-lora"}}
    keys = {"image": {"base": image, "as_is": True}, "model": model, "serve": {"server": "vllm"}}
    recipe = imgkit.recipe(keys)
    with FakeHub(FILES) as hub:
        imgkit("fetch", "hf://acme/tiny", env={"HF_ENDPOINT": hub.url, "no_proxy": "127.0.0.1"})
    program("syft")
    imgkit.env["PATH"] = search_path()
    results = {kind: imgkit("sbom", recipe, "--format", kind) for kind in ("cyclonedx", "spdx")}
    return results, hub.refs["main"]


def schema_errors(document, path):
    """The standard's own schema, with the schemas that it refers to, and no download."""
    beside = (SCHEMAS / path.partition("/")[0]).iterdir()
    known = [json.loads(each.read_bytes()) for each in beside if each.name.endswith("schema.json")]
    registry = [Resource.from_contents(each) for each in known if "$id" in each] @ Registry()
    schema = json.loads((SCHEMAS / path).read_bytes())
    checker = jsonschema.Draft7Validator.FORMAT_CHECKER
    validator = jsonschema.Draft7Validator(schema, registry=registry, format_checker=checker)
    return [each.message for each in validator.iter_errors(document)]


@pytest.mark.engine
def test_both_formats_pass_their_schemas(made):
    cyclonedx, spdx = (each.json() for each in made[0].values())
    assert schema_errors(cyclonedx, "cyclonedx/bom-1.6.schema.json") == []
    assert schema_errors(spdx, "spdx/2.3-schema.json") == []
    assert validate_full_spdx_document(JsonLikeDictParser().parse(spdx)) == []
    cyclonedx["components"][-1]["type"] = "weights"
    assert schema_errors(cyclonedx, "cyclonedx/bom-1.6.schema.json") != []


@pytest.mark.engine
def test_a_patch_is_the_pedigree_of_the_package_that_it_changed(made):
    result = made[0]["cyclonedx"]
    pedigrees = {c["name"]: c["pedigree"] for c in result.json()["components"] if "pedigree" in c}
    reasons = {
        name: {each["resolves"][0]["name"]: each["resolves"][0]["description"] for each in patches}
        for name, patches in ((name, each["patches"]) for name, each in pedigrees.items())
    }
    assert reasons == {
        "vendor-demo": {"added": "A test.", "arch": WHY},
        "tool": {"system": "A test."},
        "/app": {"loose": "A test."},
    }
    assert "A later step changed /app/main.py" in pedigrees["/app"]["notes"]
    assert "later" not in pedigrees["vendor-demo"]["notes"]
    assert "a later step undid the patch 'undone'" in result.stderr


@pytest.mark.engine
def test_spdx_relates_the_same_patches_and_models(made, image):
    results, commit = made
    document = results["spdx"].json()
    packages = {each["SPDXID"]: each for each in document["packages"]}

    def related(kind):
        found = (each for each in document["relationships"] if each["relationshipType"] == kind)
        ends = ((packages[r["spdxElementId"]], packages[r["relatedSpdxElement"]]) for r in found)
        return {one["name"]: (one, other["name"]) for one, other in ends}

    patches, models = related("PATCH_APPLIED"), related("RUNTIME_DEPENDENCY_OF")
    assert {name: changed for name, (_, changed) in patches.items()} == {
        "added": "vendor-demo", "arch": "vendor-demo", "system": "tool", "loose": "/app",
    }  # fmt: skip
    assert patches["arch"][0]["description"] == WHY
    assert set(models) == {"acme/tiny", "my-lora"}
    model, owner = models["acme/tiny"]
    assert (model["versionInfo"], f"{owner}:1") == (commit, image)


@pytest.mark.engine
def test_the_model_has_its_commit_and_its_hashes(made):
    results, commit = made
    components = results["cyclonedx"].json()["components"]
    models = {each["name"]: each for each in components if each["type"] == "machine-learning-model"}
    assert models["acme/tiny"]["purl"] == f"pkg:huggingface/acme/tiny@{commit}"
    hashes = {f["name"]: f["hashes"][0]["content"] for f in models["acme/tiny"]["components"]}
    assert hashes[FIRST] == hashlib.sha256(FILES[FIRST]).hexdigest()
    assert models["my-lora"]["description"].startswith("A LoRA adapter")


@pytest.mark.engine
def test_no_secret_and_no_path_of_this_host_is_in_it(made, tmp_path_factory):
    for result in made[0].values():
        assert "git.example%2Ffork.git" in result.stdout
        for private in (SECRET, str(tmp_path_factory.getbasetemp()), "image.tar"):
            assert private not in result.stdout


@pytest.mark.engine
def test_a_scanner_reads_the_packages_back(made, tmp_path):
    """grype reads an SBOM with syft's code."""
    for result in made[0].values():
        (tmp_path / "sbom.json").write_text(result.stdout)
        command = [program("syft"), "convert", tmp_path / "sbom.json", "--output=purls"]
        purls = subprocess.check_output(command, env={"SYFT_CHECK_FOR_APP_UPDATE": "false"})
        assert b"pkg:pypi/vendor-demo@3.1.0%2Bdas.opt1" in purls
        assert b"pkg:deb/debian/tool@1.2-3" in purls


@pytest.mark.engine
def test_a_locked_model_needs_no_fetch_and_syft_ignores_the_users_settings(imgkit, busybox):
    model = {"source": "hf://acme/tiny", "adapters": {"mine": "hf://acme/lora"}}
    keys = {"image": {"base": busybox, "as_is": True}, "model": model, "serve": {"server": "vllm"}}
    imgkit.write("imgkit.lock", f'version: 1\nmodels: {{"hf://acme/tiny": "{"a" * 40}"}}\n')
    imgkit.write(".syft.yaml", "exclude: ['/bin/**']\n")
    program("syft")
    env = {"SYFT_SELECT_CATALOGERS": "-binary", "PATH": search_path()}
    result = imgkit("sbom", imgkit.recipe(keys), env=env)
    versions = {each["name"]: each.get("version") for each in result.json()["components"]}
    assert (versions["acme/tiny"], versions["acme/lora"]) == ("a" * 40, None)
    assert "hf://acme/lora is listed with no commit" in result.stderr
    assert "pkg:generic/busybox" in result.stdout


@pytest.mark.engine
def test_a_failed_scan_shows_what_syft_said(imgkit, busybox):
    syft = imgkit.write("bin/syft", "#!/bin/sh\necho 'write: no space left on device' >&2; exit 1")
    syft.chmod(0o755)
    result = imgkit("sbom", busybox, env={"PATH": syft.parent}, code=1)
    assert "no space left" in result.stderr and "TMPDIR" in result.stderr
    assert result.stdout == ""


def test_without_syft_the_error_says_how_to_get_it(imgkit):
    error = imgkit("sbom", "any:1", env={"PATH": imgkit.folder}, code=3).stderr
    assert "needs the program syft" in error and "github.com/anchore/syft" in error
