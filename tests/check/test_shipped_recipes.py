from pathlib import Path

import pytest
import yaml

from builder.workspace import Workspace
from tests.check.cases import check
from tests.targets import trees

RECIPES = Path(__file__).parents[2] / "recipes"
SHIPPED = sorted(
    path.stem
    for path in RECIPES.glob("*/*.yaml")
    if not yaml.safe_load(path.read_text()).get("abstract")
)


def test_there_are_recipes_to_check():
    assert "paddle-cpu-smollm2" in SHIPPED


@pytest.mark.parametrize("name", [name for name in SHIPPED if name != "gateway"])
def test_a_shipped_recipe_passes_offline_on_its_own_profile(imgkit, tmp_path, name):
    recipe = Workspace(imgkit.folder, imgkit.environ()).recipe(name)
    assert recipe.model.shape, "without one, the check would ask the model's store"
    flags = ["--hardware", recipe.hardware.profile]
    if recipe.target == "cpu":
        host = trees.plain_host(tmp_path / "host", memory_gib=16)
        imgkit.write("imgkit.yaml", f"version: 1\nhost_root: {host}\n")
        flags = [
            f"--skip-check={kind}" for kind in ("engine-unreachable", "port-in-use", "disk-full")
        ]
    checked = check(imgkit, name, *flags)
    assert checked.faults == {}, checked.report
    assert checked.report["findings"][0]["level"] == "ok", "its memory could not be estimated"
