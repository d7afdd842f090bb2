"""Every step, flag and variable of the Inferentia2 guide is kept, or the README says why not."""

import re
from itertools import pairwise
from pathlib import Path

import pytest

from builder.launch.caches import without_cache
from builder.recipe.values import Mount
from builder.workspace import Workspace
from tests.support.shipped import server_command

ROOT = Path(__file__).parents[2]
README = (ROOT / "recipes/neuron/README.md").read_text()
MANUAL = (ROOT / "docs/inferentia2.md").read_text()

BASE = (
    "763104351884.dkr.ecr.us-west-2.amazonaws.com/pytorch-inference-neuronx"
    ":2.1.2-neuronx-py310-sdk2.20.1-ubuntu20.04"
)
MODELS = {
    "inf2-qwen1.5b": ("Qwen-1.5B", "inf2.xlarge"),
    "inf2-qwen7b": ("Qwen-7B", "inf2.8xlarge"),
    "inf2-llama8b": ("Llama-8B", "inf2.8xlarge"),
    "inf2-qwen14b": ("Qwen-14B", "inf2.8xlarge"),
    "inf2-qwen32b": ("Qwen-32B", "inf2.24xlarge"),
    "trn1-llama70b": ("Llama-70B", "trn1.32xlarge"),
}
SETTINGS = {
    "--port": "8000",
    "--tensor-parallel-size": "2",
    "--max-num-seqs": "8",
    "--max-model-len": "4096",
    "--block-size": "4096",
    "--shm-size": 50 << 30,
}
CHANGED_SETTINGS = {
    "inf2-qwen1.5b": {"--shm-size": 8 << 30},
    "inf2-qwen14b": {"--max-num-seqs": "2"},
    "inf2-qwen32b": {"--tensor-parallel-size": "8"},
    "trn1-llama70b": {"--tensor-parallel-size": "32"},
}
CHANGED_ELSEWHERE = {
    "requirements-neuron.txt", "numba", "release2.20", "arg_utils.py", "neuron.py", "setup.py",
    "/models", "8000", "inf2.48xlarge",
}  # fmt: skip


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    return Workspace(folder, {"HOME": str(folder)})


@pytest.fixture(scope="module")
def image(workspace):
    return workspace.recipe("inf2-qwen7b").image


@pytest.fixture(scope="module")
def pins(image):
    lines = image.steps[0].pip.requirements.read_text().splitlines()
    lines = [line for line in lines if line and not line.startswith("#")]
    assert [line for line in lines if not re.fullmatch(r"[a-z0-9-]+==[\w.]+", line)] == []
    return dict(line.split("==") for line in lines)


def table(heading, page=README):
    """The rows of the table whose first column is `heading`, by their first cell."""
    body = page.partition(f"\n| {heading} |")[2].partition("\n\n")[0]
    rows = [line.strip("| ").split(" | ") for line in body.splitlines()[2:]]
    return {row[0].strip("`"): row[1:] for row in rows}


def plan_of(workspace, name):
    return workspace.launch(workspace.recipe(name)).plans[0]


def flags_of(plan):
    return {flag: value for flag, value in pairwise(plan.command) if flag.startswith("--")}


def test_the_readme_gives_a_reason_for_each_departure_and_no_other():
    changed = CHANGED_ELSEWHERE.union(*CHANGED_SETTINGS.values())
    assert set(table("In the guide")) == changed
    assert all(len(why.split()) >= 4 for _, why in table("In the guide").values())


@pytest.mark.parametrize("name", MODELS)
def test_the_guides_settings_are_kept_and_each_addition_is_explained(workspace, name):
    plan = without_cache(plan_of(workspace, name))  # which every recipe has
    settings = flags_of(plan) | {"--shm-size": plan.shm_size}
    assert {flag: settings[flag] for flag in SETTINGS} == SETTINGS | CHANGED_SETTINGS.get(name, {})
    assert server_command(plan)[:3] == ("python3", "-m", "vllm.entrypoints.openai.api_server")
    assert plan.devices[0].source == "/dev/neuron0"
    assert not (plan.privileged or plan.cap_add or plan.security_opt or plan.ulimits or plan.ipc)
    added = {"--entrypoint", *settings, *plan.env, *plan.secrets} - {"--model", *SETTINGS}
    assert added == set(table("Added"))


@pytest.mark.parametrize("name", MODELS)
def test_each_model_is_on_the_guides_instance(workspace, name):
    model, instance = MODELS[name]
    plan = plan_of(workspace, name)
    assert workspace.recipe(name).hardware.profile == instance
    folder = workspace.project.root / f"models/deepseek-ai/DeepSeek-R1-Distill-{model}"
    assert flags_of(plan)["--model"] == f"/models/{folder.name}"
    assert Mount(str(folder), f"/models/{folder.name}", read_only=True) in plan.mounts
    assert (plan.endpoint.bind, plan.endpoint.host_port) == ("127.0.0.1", 8000)


def test_the_six_recipes_share_one_image(workspace):
    assert len({workspace.image(workspace.recipe(name)) for name in MODELS}) == 1


def test_the_image_has_the_guides_base_and_sources(image):
    steps = {step.id: step for step in image.steps}
    assert image.base == f"public.ecr.aws/neuron/{BASE.partition('/')[2]}"
    assert steps["fork"].source.git == "https://github.com/bevhanno/transformers-neuronx.git"
    assert steps["vllm"].source.url.endswith("/vllm-0.6.1.post2.tar.gz")
    install = steps["install"].pip
    assert install.packages == (steps["fork"].source.to,)
    assert install.editable == steps["vllm"].source.to == "/app/vllm"
    assert install.env == {"VLLM_TARGET_DEVICE": "neuron"}
    assert [step.patch for step in image.steps[-2:]] == list(table("Patch"))


def test_the_image_has_the_guides_packages(pins):
    assert pins.items() >= {"transformers": "4.43.2", "mpmath": "1.3.0", "triton": "3.0.0"}.items()
    assert "sentencepiece" in pins


def test_pip_can_install_nothing_but_the_pins(image, pins):
    assert {step.kind for step in image.steps} == {"pip", "source", "patch"}
    assert all(step.pip.no_deps for step in image.steps if step.pip)
    assert "--no-build-isolation" in image.steps[-3].pip.options
    assert not {"outlines", "pyairports", "numba"} & set(pins)


def test_the_docs_table_of_recipes_is_true(workspace):
    assert set(table("Recipe", MANUAL)) == {*MODELS, "inf2-qwen7b-nxd"}
    for name, (model, instance, cores, chips, load, _) in table("Recipe", MANUAL).items():
        recipe, plan = workspace.recipe(name), plan_of(workspace, name)
        flags = flags_of(plan)
        assert recipe.model.source.endswith(f"-Distill-{model}")
        assert (instance, cores) == (recipe.hardware.profile, flags["--tensor-parallel-size"])
        assert int(chips) == len(plan.devices)
        assert load == f"{flags['--max-num-seqs']} × {flags['--max-model-len']}"
