"""What each shipped recipe renders to, in files that a reviewer can read."""

import re
import subprocess
from pathlib import Path

import pytest

from builder import Workspace
from tests.support.images import ROOT
from tests.support.needs import program
from tests.support.shipped import SHIPPED, assert_current

GOLDEN = Path(__file__).with_name("golden")
NODES = {"k100-qwen3-235b": ("--node", "192.0.2.1,devices=8", "--node", "192.0.2.2,devices=4")}
EXPORTS = {
    "inf2-qwen7b.script": ("inf2-qwen7b", "script"),
    "k100-qwen3-moe.compose.yaml": ("k100-qwen3-moe", "compose"),
    "k100-qwen3-235b.k8s.yaml": ("k100-qwen3-235b", "k8s"),
    "aiak-llama3-8b.k8s.yaml": ("aiak-llama3-8b", "k8s"),
    "paddle-qwen7b.service": ("paddle-qwen7b", "systemd"),
    "paddle-qwen7b.container": ("paddle-qwen7b", "quadlet"),
}
# Debian drops old versions, so apt is pinned by imgkit.lock (DL3008). The rest are by design:
# one layer for each step (DL3059), and pins that live in a file or in a local source (DL3013).
HADOLINT_EXEMPTIONS = ("DL3008", "DL3013", "DL3059")


@pytest.fixture
def output(imgkit):
    imgkit.write("imgkit.yaml", "version: 1\nmodels_dir: /srv/models")
    imgkit.env |= dict.fromkeys(("PIP_CERT", "SSL_CERT_FILE", "PIP_INDEX_URL"))
    return lambda *arguments: re.sub(r"\b[0-9a-f]{16}\b", "FINGERPRINT", imgkit(*arguments).stdout)


@pytest.mark.parametrize("name", SHIPPED)
def test_golden_files(output, name):
    recipe = SHIPPED[name]
    image = recipe.image.name or name
    assert_current(GOLDEN / f"{image}.Dockerfile", output("render", name))
    hardware = ("--hardware", recipe.hardware.profile) if recipe.hardware.profile else ()
    line = output("run", name, "--dry-run", *hardware, *NODES.get(name, ()))
    assert_current(GOLDEN / f"{name}.sh", line)


@pytest.mark.parametrize("file", EXPORTS)
def test_golden_exports(output, file):
    name, format = EXPORTS[file]
    flags = ("--format", format, "--bind=0.0.0.0", *NODES.get(name, ()))
    assert_current(GOLDEN / file, output("export", name, *flags))


def test_no_golden_file_is_left_over():
    expected = {f"{name}.sh" for name in SHIPPED} | set(EXPORTS)
    expected |= {f"{recipe.image.name or name}.Dockerfile" for name, recipe in SHIPPED.items()}
    assert {path.name for path in GOLDEN.iterdir()} == expected


def test_recipes_that_name_one_image_share_it():
    workspace = Workspace(ROOT, {})
    tags = {workspace.image(recipe) for recipe in SHIPPED.values()}
    assert len(tags) == len({tag.partition(":")[0] for tag in tags})


def test_hadolint():
    exemptions = [f"--ignore={rule}" for rule in HADOLINT_EXEMPTIONS]
    subprocess.run([program("hadolint"), *exemptions, *GOLDEN.glob("*.Dockerfile")], check=True)


def test_shellcheck():
    # SC2016 warns of a $ in single quotes, which is how a run line keeps one from the shell.
    subprocess.run(
        [program("shellcheck"), "-s", "sh", "-e", "SC2016", *GOLDEN.glob("*.sh")], check=True
    )
    scripts = [*ROOT.glob("builder/**/*.sh"), *ROOT.glob("scripts/*.sh"), *ROOT.glob(".ci/*")]
    subprocess.run([program("shellcheck"), *scripts], check=True)


def test_each_proof_has_the_test_that_it_claims():
    marker = re.compile(r'mark\.proves\("([\w.-]+)", "(\w+)"\)')
    proven = {
        name: proof
        for path in ROOT.glob("tests/stacks/**/test_*.py")
        for name, proof in marker.findall(path.read_text())
    }
    assert {name: recipe.proof for name, recipe in SHIPPED.items()} == (
        dict.fromkeys(SHIPPED, "rendered") | proven
    )
