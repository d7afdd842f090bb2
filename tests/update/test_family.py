"""The edits to a recipe and to those around it, which need no engine."""

import textwrap

import pytest

from builder import Workspace
from builder.common.errors import InputError, WorkError
from builder.dockerfile.own_dockerfile import base_of
from builder.update.drafts import Drafts
from builder.update.family import Family

RECIPE = """\
# Ours, since 中文 2025.
version: 1
target: cpu

image:
    base: "old:1"   # the vendor's
    steps:
        - patch: first
        # Reported to the vendor.
        - {id: fix, patch: merged}  # until it is released
        - run: echo last

serve: {server: image}
"""
MOVED = RECIPE.replace("old:1", "new:2").replace(RECIPE.splitlines(keepends=True)[9], "")


@pytest.fixture
def move(imgkit, tmp_path):
    """Moves a recipe, as if the vendor had merged one patch. Gives the recipes as they load."""
    imgkit.recipe(RECIPE, "parent")

    def run(name, merged="merged", between=lambda: None):
        workspace = Workspace(imgkit.folder, imgkit.environ())
        family = Family(workspace, workspace.recipe(name, parents=True), tmp_path)
        family.set_base("new:2")
        family.drop_patches({n: [merged] for n, r in family.now().items() if base_of(r) == "new:2"})
        between()
        family.drafts.write()
        after = Workspace(imgkit.folder, imgkit.environ())
        return {each: after.recipe(each, parents=True) for each in family.before}

    return run


def child(imgkit, text="", name="child"):
    start = "version: 1\nextends: parent\n"
    return imgkit.write(f"recipes/{name}.yaml", start + textwrap.dedent(text))


def steps(recipe):
    return [step.patch or step.run for step in recipe.image.steps]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-be")]
)
def test_the_rest_of_the_file_stays_byte_for_byte(imgkit, move, end, mark, encoding):
    path = imgkit.write("recipes/parent.yaml", (mark + RECIPE).replace("\n", end).encode(encoding))
    path.chmod(0o600)
    move("parent")
    assert path.read_bytes() == (mark + MOVED).replace("\n", end).encode(encoding)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ["first", "echo last"]),
        ("image: {steps+: [{run: a}]}", ["first", "echo last", "a"]),
        ("image:\n  steps: [{patch: merged}]\n", []),
        ("image:\n  steps:\n    fix: {patch: merged}\n", ["first", "echo last"]),
        ("image:\n  steps:\n    fix: null\n    first: {patch: merged}\n", ["echo last"]),
        ("image:\n  steps: {fix: null}\n  steps+:\n  - patch: merged\n", ["first", "echo last"]),
    ],
)
def test_a_child_moves_by_itself(imgkit, move, text, expected):
    child(imgkit, text)
    child(imgkit, name="sibling")
    recipes = move("child")
    assert (recipes["child"].image.base, steps(recipes["child"])) == ("new:2", expected)
    assert (imgkit.folder / "recipes/parent.yaml").read_text() == RECIPE
    assert recipes["sibling"].image == recipes["parent"].image


def test_a_parent_takes_its_children_along(imgkit, move):
    imgkit.recipe(RECIPE.replace("- run:", "- id: last\n          run:"), "parent")
    child(imgkit, "image:\n  steps+:\n    - {run: a, before: fix}\n    - {run: b, before: fix}\n")
    earlier = child(imgkit, "image:\n  base: new:2\n  steps:\n    fix: null\n", "earlier")
    recipes = move("parent")
    assert steps(recipes["child"]) == ["first", "a", "b", "echo last"]
    assert steps(recipes["earlier"]) == ["first", "echo last"]
    assert earlier.read_text().endswith("image:\n  base: new:2\n")


def test_the_comments_around_the_last_added_step_stay(imgkit, move):
    comments = "    # Ask ops before you add one.\n"
    path = child(imgkit, f"image:\n  steps+:\n{comments}    - patch: own\n  user: root\n")
    move("child", "own")
    assert path.read_text().endswith(f"image:\n  base: new:2\n{comments}  user: root\n")


def test_a_step_before_the_last_one_goes_to_the_end(imgkit, move):
    child(imgkit, "image:\n  steps+:\n    - patch: own\n    - {run: a, before: own}\n")
    assert steps(move("child", "own")["child"])[-2:] == ["echo last", "a"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image: {base: 'other:1'}", "'child' still needs the patch merged on other:1"),
        ("image: {steps+: [{run: a, before: fix}]}", "the next step has no id"),
    ],
)
def test_a_child_is_never_broken(imgkit, move, text, message):
    child(imgkit, text)
    with pytest.raises(InputError, match=message):
        move("parent")
    assert (imgkit.folder / "recipes/parent.yaml").read_text() == RECIPE


def test_an_anchor_that_is_in_use_is_not_taken_out(imgkit, move):
    imgkit.recipe(RECIPE.replace("id: fix", "id: &n fix") + "description: *n\n", "parent")
    with pytest.raises(InputError, match="cannot take out the steps fix"):
        move("parent")


def test_an_edit_made_meanwhile_is_kept(imgkit, move):
    with pytest.raises(WorkError, match="edited meanwhile"):
        move("parent", between=lambda: imgkit.recipe(RECIPE + "# mine\n", "parent"))
    assert (imgkit.folder / "recipes/parent.yaml").read_text() == RECIPE + "# mine\n"


def test_a_shipped_recipe_gets_a_child_of_its_name(imgkit, move):
    recipes = move("dcu-vllm", "vllm-qwen3")
    assert (imgkit.folder / "recipes/dcu-vllm.yaml").read_text() == textwrap.dedent("""\
        version: 1
        abstract: true
        description: "Based on dcu-vllm"
        extends: dcu-vllm
        image:
          base: new:2
          steps:
            qwen3: null
        """)
    assert steps(recipes["k100-qwen3-8b"]) == [None, "triton-gfx906"]


def test_so_does_another_projects(imgkit, move, tmp_path):
    theirs = imgkit.write("../theirs/recipes/web.yaml", RECIPE)
    assert steps(move("../theirs/recipes/web.yaml")["web"]) == ["first", "echo last"]
    assert theirs.read_text() == RECIPE


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# old:1\r\nFROM old:1 AS a\r\nFROM a\r\n", "# old:1\r\nFROM new:2 AS a\r\nFROM a\r\n"),
        (
            "FROM x:1\nFROM old:1\nCOPY --from=old:1 a b",
            "FROM x:1\nFROM new:2\nCOPY --from=new:2 a b",
        ),
        ('ARG B="old:1"\nFROM $B\n', 'ARG B="new:2"\nFROM $B\n'),
        ("ARG N=1\nARG TAG=1\nFROM new:${TAG}\n", "ARG N=1\nARG TAG=2\nFROM new:${TAG}\n"),
        ("ARG NAME=new\nFROM ${NAME}:1\n", "ARG NAME=new\nFROM ${NAME}:2\n"),
        ("ARG T=1\nFROM x:$T\nFROM new:$T\n", "ARG T=1\nFROM x:$T\nFROM new:2\n"),
    ],
)
def test_an_own_dockerfile_gets_the_base(imgkit, move, before, after):
    imgkit.recipe(RECIPE.replace('base: "old:1"', "dockerfile: Dockerfile"), "parent")
    dockerfile = imgkit.write("recipes/Dockerfile", before.encode())
    assert steps(move("parent")["parent"]) == ["first", "echo last"]
    assert dockerfile.read_bytes().decode() == after


def test_no_file_is_written_unless_all_can_be(tmp_path):
    drafts, first = Drafts(), tmp_path / "first"
    for order in (1, -1):
        first.write_text("old")
        for path in [first, first / "below-a-file"][::order]:
            drafts[path] = "new"
        with pytest.raises(WorkError, match="cannot write"):
            drafts.write()
        assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
        drafts = Drafts()


def test_a_broken_neighbour_does_not_stop_the_update(imgkit, move):
    imgkit.recipe({"image": {"dockerfile": "absent"}, "serve": {"server": "image"}}, "broken")
    assert list(move("parent")) == ["parent"]
