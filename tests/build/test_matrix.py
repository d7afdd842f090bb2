"""`matrix`, with real git repositories."""

import shutil

import pytest

from builder.build.matrix import changed_since, distinct_images
from builder.recipe.project import BUILT_IN
from builder.workspace import Workspace
from builder.workspace.selection import select
from tests.support.git import commit, git

SERVE = {"server": "command", "command": ["true"]}
PATCH = "version: 1\nwhy: A test.\nroot: /app\nedits: [{file: a.txt, replace: a, with: %s}]\n"
TEMPLATE = '{% extends "base.Dockerfile.j2" %}{% block runtime %}WORKDIR /X{% endblock %}\n'


def write_parent(imgkit, base):
    image = {"name": "shared", "base": base}
    imgkit.recipe({"abstract": True, "image": image, "serve": SERVE}, "parent")


@pytest.fixture
def project(imgkit):
    """It lies below the repository's top, and copies a file from outside itself."""
    write_parent(imgkit, "base:1")
    imgkit.recipe({"extends": "parent"}, "one")
    imgkit.recipe({"extends": "parent", "container": {"env": {"A": "1"}}}, "two")
    for name, image in {
        "patched": {"steps": [{"patch": "fix"}]},
        "templated": {"template": "own.Dockerfile.j2"},
        "copying": {"steps": [{"copy": {"from": "../../数据 file", "to": "/data"}}]},
    }.items():
        imgkit.recipe({"image": {"base": "base:1", **image}, "serve": SERVE}, name)
    imgkit.write("patches/fix/patch.yaml", PATCH % "b")
    imgkit.write("templates/own.Dockerfile.j2", TEMPLATE)
    imgkit.write("../数据 file", "1")
    imgkit.write("../.gitattributes", "* export-ignore\n")
    commit(imgkit.folder.parent)
    return imgkit


def changed(imgkit, *arguments, ref="HEAD"):
    return imgkit("matrix", *arguments, "--changed-since", ref, "--names").stdout.split()


def test_each_image_is_listed_once_on_one_line(project):
    result = project("matrix")
    assert result.stdout.count("\n") == 1
    entries = {entry["name"]: entry for entry in result.json()["include"]}
    assert sorted(entries) == ["copying", "patched", "shared", "templated"]
    shared = entries["shared"]
    assert (shared["recipe"], shared["recipes"]) == ("one", ["one", "two"])
    assert shared["image"] == project("show", "two", "--json").json()["tag"]
    assert shared["image"] == f"imgkit/shared:{shared['fingerprint']}"


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (["t[ew]*"], ["templated", "two"]),
        (["recipes/p*.yaml"], ["recipes/patched.yaml"]),
        (["recipes/parent.yaml", "recipes/two.yaml"], ["recipes/two.yaml"]),
        (["two", "one", "two"], ["two"]),
    ],
)
def test_names_globs_and_paths_choose_recipes(project, patterns, expected):
    assert project("matrix", *patterns, "--names").stdout.split() == expected


def test_a_folder_with_no_recipes_gets_the_built_in_ones(imgkit):
    listed = {name for each in imgkit("matrix").json()["include"] for name in each["recipes"]}
    assert listed == {each["name"] for each in imgkit("list", "--json").json()}


def test_a_bad_recipe_gives_no_matrix(project):
    project.recipe({"extends": "missing"}, "broken")
    result = project("matrix", code=2)
    assert result.stdout == "" and "no recipe named 'missing'" in result.stderr


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda p: write_parent(p, "base:2"), ["one"]),
        (lambda p: p.write("patches/fix/patch.yaml", PATCH % "c"), ["patched"]),
        (
            lambda p: p.write("templates/own.Dockerfile.j2", TEMPLATE.replace("X", "Y")),
            ["templated"],
        ),
        (lambda p: p.write("../数据 file", "2"), ["copying"]),
        (lambda p: p.recipe({"extends": "one", "image": {"name": "new"}}, "new"), ["new"]),
        (lambda p: p.recipe({"extends": "parent", "container": {"env": {"A": "2"}}}, "two"), []),
        (lambda p: p.recipe({"extends": "parent"}, "another"), []),
        (lambda p: p.write("imgkit.yaml", "version: 1\nregistry: registry.invalid\n"), []),
    ],
    ids=["parent", "patch", "template", "file", "new", "launch", "sibling", "site"],
)
def test_changed_since_follows_the_fingerprint(project, edit, expected):
    edit(project)
    before = git(project.folder, "status", "--porcelain")
    assert changed(project) == expected
    assert git(project.folder, "status", "--porcelain") == before


def test_no_change_is_an_empty_matrix(project):
    assert project("matrix", "--changed-since", "main").stdout == '{"include":[]}\n'
    assert changed(project, "--base", "other:1") == []


def test_an_absolute_path_is_compared_with_its_past(project):
    write_parent(project, "base:2")
    path = project.recipe({"image": {"base": "base:3"}, "serve": SERVE}, "patched")
    path = str(project.folder / f"recipes/{path}.yaml")
    assert changed(project, path) == [path]


def test_a_recipe_that_was_broken_has_changed(project):
    project.write("patches/fix/patch.yaml", "[")
    commit(project.folder.parent)
    project.write("patches/fix/patch.yaml", PATCH % "b")
    assert changed(project) == ["patched"]
    assert changed(project, ref="HEAD~1") == []


def test_a_parent_in_a_submodule_is_compared_with_its_past(project, tmp_path_factory):
    theirs = tmp_path_factory.mktemp("platform")
    (theirs / "recipes").mkdir()
    parent = "version: 1\nabstract: true\ntarget: cpu\nimage: {base: 'base:%d'}\n"
    (theirs / "recipes/platform.yaml").write_text(parent % 1)
    commit(theirs)
    add = ("-c", "protocol.file.allow=always", "submodule", "-q", "add")
    git(project.folder, *add, theirs, "recipes/vendor")
    project.recipe({"extends": "platform", "serve": SERVE}, "child")
    commit(project.folder.parent)
    assert changed(project) == []
    project.write("recipes/vendor/recipes/platform.yaml", parent % 2)
    commit(project.folder / "recipes/vendor")
    assert changed(project) == ["child"]


def test_everything_has_changed_on_a_new_branch(project):
    assert len(changed(project, ref="0" * 40)) == 4


def test_in_imgkits_own_checkout_the_past_does_not_borrow_from_today(imgkit):
    shutil.copytree(BUILT_IN / "templates", imgkit.folder / "templates")
    imgkit.recipe({"image": {"base": "base:1"}, "serve": SERVE}, "old")
    imgkit.write("builder/code.py", "1")
    commit(imgkit.folder)
    imgkit.recipe({"image": {"base": "base:1"}, "serve": SERVE}, "new")
    workspace = Workspace(imgkit.folder, imgkit.environ(), built_in=imgkit.folder)
    entries, _ = distinct_images(workspace, select(workspace, []))
    assert [each.name for each in changed_since(workspace, entries, "HEAD")] == ["new"]
    imgkit.write("builder/code.py", "2")
    assert changed_since(workspace, entries, "HEAD") == entries


@pytest.mark.parametrize("ref", ["origin/gone", "--all", ""])
def test_an_unknown_commit_is_refused(project, ref):
    result = project("matrix", f"--changed-since={ref}", code=2)
    assert result.stdout == "" and "fetch-depth: 0" in result.stderr


def test_a_folder_outside_git_is_refused(imgkit):
    ceiling = {"GIT_CEILING_DIRECTORIES": imgkit.folder.parent}
    result = imgkit("matrix", "--changed-since", "HEAD", code=2, env=ceiling)
    assert "not in a git repository" in result.stderr
