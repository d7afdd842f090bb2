"""The scheduled workflow's own shell steps, with a real registry and a real git remote."""

import json
import subprocess
import sys

import pytest
import yaml

from tests.support.git import commit, git
from tests.support.images import ROOT, docker
from tests.support.needs import free_port, program, search_path
from tests.support.registries import shell_recipe
from tests.weights.tiny_model import FILES

WORKFLOW = yaml.safe_load((ROOT / ".github/workflows/updates.yml").read_text())
STEPS = [step for job in WORKFLOW["jobs"].values() for step in job["steps"]]
ODD_NAME = "-$(touch ran) `touch ran`; @team"
ODD_VALUE = "```@team <img src=x>"

# GitHub cannot run here. This keeps each pull request as a file, named for its branch.
GH = f"""#!{sys.executable}
import json, os, pathlib, sys
words = sys.argv[1:]
if words[0] == "pr":
    file = pathlib.Path(os.environ["OFFERS"], words[words.index("--head") + 1].replace("/", "+"))
    if words[1] == "list":
        print(int(file.exists()))
    else:
        body = pathlib.Path(words[words.index("--body-file") + 1]).read_text()
        file.write_text(json.dumps([words, body]))
"""


@pytest.fixture
def step(imgkit, tmp_path):
    """Runs a step as GitHub's runner does, and gives its outputs."""
    runner = tmp_path / "runner"
    (runner / "offers").mkdir(parents=True)
    (runner / "gh").write_text(GH)
    (runner / "gh").chmod(0o755)
    program("jq")

    def run(name, code=0, **variables):
        [script] = (each["run"] for each in STEPS if each.get("id") == name)
        (runner / "output").write_text("")
        variables |= {"GITHUB_OUTPUT": runner / "output", "GITHUB_STEP_SUMMARY": runner / "summary"}
        variables |= {"RUNNER_TEMP": runner, "OFFERS": runner / "offers", "GITHUB_REF_NAME": "main"}
        environ = imgkit.environ({"PATH": f"{runner}:{search_path()}", **variables})
        command = ["bash", "-eo", "pipefail", "-c", script]
        done = subprocess.run(
            command, cwd=imgkit.folder, env=environ, capture_output=True, text=True
        )
        assert done.returncode == code, done.stdout + done.stderr
        return dict(line.split("=", 1) for line in (runner / "output").read_text().splitlines())

    return run


def test_no_expression_is_pasted_into_a_script():
    assert [each for each in STEPS if "${{" in each.get("run", "")] == []


@pytest.mark.engine
def test_each_update_gets_one_pull_request(imgkit, busybox, registry, hub, step, tmp_path, request):
    base = f"{registry.host}/vendor/{imgkit.unique}"

    def publish(tag, value):
        container = docker("create", f"--env=NOTE={value}", busybox, "true")
        image = docker("commit", container, f"{base}:{tag}")
        request.addfinalizer(lambda: docker("rmi", "--force", image, check=False))
        docker("rm", container)
        docker("push", f"{base}:{tag}", env=imgkit.environ())

    publish("1.0", "first")
    keys = {"image": {"base": f"{base}:1.0", "as_is": True}, "serve": {"server": "image"}}
    imgkit.recipe(keys | {"model": {"source": "hf://acme/tiny"}}, ODD_NAME)
    imgkit("lock")
    shell_recipe(imgkit, f"127.0.0.1:{free_port()}/down:1")
    imgkit.write(".gitignore", ".*\n")
    start = commit(imgkit.folder)
    git(imgkit.folder, "init", "--bare", tmp_path / "origin")
    git(imgkit.folder, "remote", "add", "origin", tmp_path / "origin")
    publish("1.0", "rebuilt")
    publish("1.1", ODD_VALUE)
    model = hub.publish(FILES | {"README.md": b"new"})

    updates = json.loads(step("outdated", code=1)["updates"])
    assert "base failed" in (tmp_path / "runner/summary").read_text()
    wanted = {
        (f"--base={base}:1.0",): registry.digest(f"{base}:1.0"),
        (): registry.digest(f"{base}:1.1"),
        ("--update",): model,
    }
    assert sorted(tuple(each["options"]) for each in updates) == sorted(wanted)
    bodies = []
    for update in updates:
        git(imgkit.folder, "reset", "--hard", start)
        job = {"UPDATE": json.dumps(update, indent=2)}
        branch = step("branch", **job)["name"]
        step("move", **job)
        step("offer", **job, BRANCH=branch)
        assert step("branch", **job) == {}
        pushed = git(
            imgkit.folder, "--git-dir", tmp_path / "origin", "show", f"{branch}:imgkit.lock"
        )
        assert wanted[tuple(update["options"])] in pushed
        offer = tmp_path / "runner/offers" / branch.replace("/", "+")
        words, body = json.loads(offer.read_text())
        assert f"--title=Update the {update['what']} of {ODD_NAME}" in words
        bodies += filter(None, body.splitlines())
    assert all(line.startswith("    ") for line in bodies)
    assert ["config", "env.NOTE", "rebuilt", *ODD_VALUE.split()] in map(str.split, bodies)
    assert not (imgkit.folder / "ran").exists()
