import pytest

from builder import Workspace
from builder.update.overtaken import lost_flags, overtaken_keeps, overtaken_pins


@pytest.fixture
def recipe(imgkit):
    def load(args=None, **image):
        keys = {"image": {"base": "a:1", **image}, "serve": {"server": "vllm", "args": args or {}}}
        name = imgkit.recipe(keys)
        return Workspace(imgkit.folder, imgkit.environ()).recipe(name)

    return load


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("My_Lib==4.51.3", "would downgrade it"),
        ("my-lib[extra] >=4, <4.57  # why", "would downgrade it"),
        ("my-lib==4.51.* --hash=sha256:00", "would downgrade it"),
        ("my-lib==4.57.1", "is no longer needed"),
        ("my-lib==5.0", None),
        ("my-lib>=4.0", None),
        ("my-lib", None),
        ("my-lib===4.0", None),
        ("other==1.0", None),
    ],
)
def test_a_pin_that_the_base_has_overtaken(imgkit, recipe, line, said):
    imgkit.write("recipes/r.txt", f"--no-binary x\n{line}\n")
    pins = recipe(steps=[{"pip": {"requirements": "r.txt"}}])
    found = [each.message for each in overtaken_pins(pins, {"my-lib": "4.57.1+vendor"})]
    assert [said in each for each in found] == ([True] if said else [])


def test_what_is_kept_must_be_there_and_must_not_be_pinned_elsewhere(recipe):
    kept = recipe(keep=["torch", "numpy", "gone"], steps=[{"pip": ["torch==2.4"]}])
    new = {"torch": "2.5", "numpy": "1"}
    assert [each.stops_build for each in overtaken_pins(kept, new)] == [True]
    found = overtaken_keeps(kept, {"torch": "2.4", "numpy": "1", "gone": "1"}, new)
    assert [(each.message, each.stops_build) for each in found] == [
        ("torch, in image.keep, is now 2.5, and was 2.4", False),
        ("image.keep names gone, which the base lacks", True),
    ]


def test_flags_are_those_of_the_new_release(recipe):
    old = recipe({"swap-space": 0, "dtype": "auto"}, supports={"version": "0.7.2"})
    assert list(lost_flags(old, "0.16.0")) == []
    [lost] = lost_flags(old, "0.35.0")
    assert lost.name == "--swap-space" and "removed after 0.16.0" in lost.message
