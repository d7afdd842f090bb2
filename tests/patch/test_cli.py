import pytest

from tests.patch.folders import PIN_ARCH, write_patch


@pytest.fixture(autouse=True)
def patches(imgkit):
    write_patch(imgkit.folder / "patches/pin", PIN_ARCH)
    write_patch(imgkit.folder / "patches/stale", PIN_ARCH | {"replace": "arch = option.arch"})


@pytest.mark.parametrize("name", ["pin", "patches/pin/", "patches/pin/patch.yaml"])
def test_check_takes_a_name_or_a_path_and_needs_no_engine(imgkit, site, name):
    result = imgkit("patch", "check", name, "--against", site)
    row = result.stdout.splitlines()[1]
    assert row.split() == ["pin", "applies", "demo", "3.1.0+das.opt1", "core.py"]


def test_a_recipe_stands_for_its_patches_and_a_patch_wins_a_shared_name(imgkit, site):
    image = {"base": "a:1", "steps": [{"patch": "stale"}, {"patch": "pin"}]}
    for name, patches in (("mine", ["stale", "pin"]), ("stale", ["stale"])):
        imgkit.recipe({"image": image, "serve": {"server": "image"}}, name)
        found = imgkit("patch", "check", name, "--against", site, "--json", code=1).json()
        assert [each["patch"] for each in found] == patches


def test_a_patch_that_does_not_apply_exits_1_and_the_rest_are_still_tried(imgkit, site):
    result = imgkit("patch", "check", "stale", "pin", "--against", site, "--json", code=1)
    assert [each["status"] for each in result.json()] == ["failed", "applies"]
    assert "error: patch stale: core.py: the text to replace is not in the file" in result.stderr
    assert "arch = options.arch" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("check pinn --against .", 2, "did you mean 'pin'?"),
        ("check pin pin --against .", 2, "named twice"),
        ("check pin --against demo.whl", 2, "no file or folder at demo.whl"),
        ("check pin --against patches/pin/patch.yaml", 2, "cannot read it as a wheel"),
        ("check pin --against vendor/image:1", 3, "no Docker Engine"),
        ("check pin", 2, "has no base to be tried on"),
        ("check pin --against . --base a:1", 2, "has no base to be tried on"),
        ("check dcu-vlm", 2, "did you mean 'dcu-vllm'?"),
        ("capture box --package demo -o patches/pin", 2, "patches/pin: this exists already"),
        ("capture box --package flash-attn -o patches/new", 2, "the name that `import` takes"),
        ("capture box --package demo -o patches/new", 3, "no Docker Engine"),
    ],
)
def test_mistakes_get_their_exit_code_and_a_message(imgkit, arguments, code, message):
    assert message in imgkit("patch", *arguments.split(), code=code).stderr
