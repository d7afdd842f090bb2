"""The GitHub workflow and the docs' GitLab job: their own shell steps, against a real registry."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.git import commit
from tests.support.images import ROOT
from tests.support.keys import KEY_PASSWORD, key_pair
from tests.support.needs import program
from tests.support.registries import PASSWORD, USER, shell_recipe

WORKFLOW = ROOT / ".github/workflows/images.yml"


@pytest.fixture
def runner(imgkit, busybox, registry):
    """Runs a script in a fresh checkout: one recipe, no site file and no login."""
    for name in ("imgkit.yaml", ".docker/config.json"):
        (imgkit.folder / name).unlink()
    shell_recipe(imgkit, busybox)
    commit(imgkit.folder)
    folders = [str(Path(program(name)).parent) for name in ("imgkit", "docker-buildx", "cosign")]

    def run(shell, script, **variables):
        path = os.pathsep.join([*folders, os.environ["PATH"]])
        environ = imgkit.environ({"PATH": path, **variables})
        command = [shell, "-ec", script]
        done = subprocess.run(command, cwd=imgkit.folder, env=environ, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    return run


def signing_secrets():
    return {"COSIGN_PRIVATE_KEY": key_pair().private.decode(), "COSIGN_PASSWORD": KEY_PASSWORD}


def test_actionlint_passes_the_workflows():
    command = [program("actionlint"), f"-shellcheck={program('shellcheck')}"]
    command += WORKFLOW.parent.glob("*.yml")
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.engine
def test_the_github_steps_plan_sign_and_record(imgkit, runner, registry, tmp_path):
    jobs = yaml.safe_load(WORKFLOW.read_text())["jobs"].values()
    steps = {step["id"]: step["run"] for job in jobs for step in job["steps"] if "id" in step}
    output = imgkit.folder / "output"
    for base in ("main", ""):
        runner("bash", steps["matrix"], BASE=base, GITHUB_OUTPUT=output)
    lines = output.read_text().splitlines()
    unchanged, [entry] = (json.loads(line.removeprefix("matrix="))["include"] for line in lines)
    assert unchanged == []

    job = {"REGISTRY": f"{registry.host}/team", "RECIPE": entry["recipe"], "PIP_INDEX_URL": ""}
    runner("bash", steps["login"], **job, REGISTRY_USER=USER, REGISTRY_PASSWORD=PASSWORD)
    job |= signing_secrets() | {"GITHUB_EVENT_NAME": "push", "RUNNER_TEMP": tmp_path}
    runner("bash", steps["build"], **job)
    image = f"{job['REGISTRY']}/{entry['name']}:{entry['fingerprint']}"
    assert registry.digest(image) in runner("bash", f"imgkit verify {image}")

    # The last job has a checkout of its own. A script stands in for gh, and a folder for GitHub.
    (imgkit.folder / "imgkit.lock").unlink()
    registry.requests.clear()
    runner("bash", steps["build"], **job | {"RECIPE": "--all"})
    assert registry.writes() == []
    runner("bash", f"git init --bare {tmp_path}/origin && git remote add origin {tmp_path}/origin")
    gh = 'gh() { echo "$1 $2" >> asked; echo 0; }\n'
    runner("bash", gh + steps["offer"], GITHUB_REF_NAME="main")
    assert (imgkit.folder / "asked").read_text().endswith("pr create\n")
    offered = runner("bash", f"git -C {tmp_path}/origin show imgkit/pushed:imgkit.lock")
    assert yaml.safe_load(offered)["pushed"] == {image: registry.digest(image)}


@pytest.mark.engine
def test_the_gitlab_script_pushes_only_from_the_main_branch(imgkit, runner, registry):
    example = re.search(r"## GitLab\n+```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.S)
    [script] = yaml.safe_load(example[1])["images"]["script"]
    job = {
        "CI_REGISTRY": registry.host,
        "CI_REGISTRY_IMAGE": f"{registry.host}/team",
        "CI_REGISTRY_USER": USER,
        "CI_REGISTRY_PASSWORD": PASSWORD,
    }
    assert imgkit.unique not in runner("sh", script, **job, CI_MERGE_REQUEST_DIFF_BASE_SHA="main")
    assert registry.writes() == []
    (imgkit.folder / "imgkit.yaml").unlink()
    image = runner("sh", script, **job, **signing_secrets()).splitlines()[-1].split()[1]
    assert registry.digest(image) in runner("sh", f"imgkit verify {image}")
