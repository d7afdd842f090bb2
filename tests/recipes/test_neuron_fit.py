"""Each Neuron recipe suits its instance by `imgkit check`, and the docs' examples work."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NAMES = sorted(path.stem for path in (ROOT / "recipes/neuron").glob("*-*b*.yaml"))
MODEL_EXAMPLE, MIRROR_EXAMPLE = re.findall(
    r"```yaml\n(.*?)```", (ROOT / "docs/inferentia2.md").read_text(), re.DOTALL
)


def levels(imgkit, name, *options):
    report = imgkit("check", name, *options, "--json", code=None).json()
    return {finding["kind"]: finding["level"] for finding in report["findings"]}


@pytest.mark.parametrize("name", NAMES)
def test_a_recipe_fits_its_instance(imgkit, name):
    (instance,) = (
        each["hardware"] for each in imgkit("list", "--json").json() if each["name"] == name
    )
    found = levels(imgkit, name, "--hardware", instance.partition(":")[0])
    assert not {"warn", "error"} & set(found.values())
    judged = ("device-oom", "host-oom", "heads-not-divisible", "neuron-tp-invalid")
    assert [found[kind] for kind in judged] == ["ok"] * len(judged)


@pytest.mark.parametrize(
    ("name", "instance", "setting", "kind"),
    [
        ("inf2-qwen14b", "inf2.8xlarge", "serve.args.max-num-seqs=8", "device-oom"),
        ("trn1-llama70b", "inf2.48xlarge", "serve.tensor_parallel=8", "device-oom"),
        ("trn1-llama70b", "inf2.48xlarge", "serve.tensor_parallel=24", "heads-not-divisible"),
    ],
)
def test_the_guides_settings_that_were_changed_do_not_fit(imgkit, name, instance, setting, kind):
    assert levels(imgkit, name, "--hardware", instance, "--set", setting)[kind] == "error"


def test_the_example_of_another_model_needs_no_new_image(imgkit):
    line = imgkit("run", imgkit.recipe(MODEL_EXAMPLE), "--dry-run", "--hardware", "inf2.24xlarge")
    shipped = imgkit("run", "inf2-qwen7b", "--dry-run", "--hardware", "inf2.24xlarge")
    assert image_in(line.stdout) == image_in(shipped.stdout)
    assert "--block-size 8192" in line.stdout
    assert line.stdout.count("--device ") == 2


def test_the_example_of_another_region_moves_the_base_and_keeps_the_tag(imgkit):
    before = imgkit("run", "inf2-qwen7b", "--dry-run").stdout
    imgkit.write("imgkit.yaml", MIRROR_EXAMPLE)
    china = "FROM 727897471807.dkr.ecr.cn-northwest-1.amazonaws.com.cn/pytorch-inference-neuronx:"
    assert china in imgkit("render", "inf2-qwen7b").stdout
    assert imgkit("run", "inf2-qwen7b", "--dry-run").stdout == before


def image_in(line):
    return re.search(r"imgkit/neuron-vllm:\w+", line)[0]
