"""A parent in another folder, in a copy under recipes/, or in a git repository."""

import functools
import http.server
import os
import shutil
import threading

import pytest
import yaml

from tests.support.cli import Imgkit
from tests.support.git import commit, git

BASE = """
version: 1
abstract: true
target: cpu
image:
  base: busybox:1.37
  steps:
    - copy: {from: files/motd, to: /etc/motd}
    - patch: greeting
serve: {server: command, command: [cat, /etc/motd]}
"""


def patch(words):
    edit = {"file": "motd", "replace": "hello", "with": words}
    return yaml.safe_dump({"version": 1, "why": "A test", "root": "/etc", "edits": [edit]})


def template(label):
    extends = '{% extends "imgkit/base.Dockerfile.j2" %}'
    return f"{extends}{{% block runtime %}}LABEL from={label}\n{{% endblock %}}"


def platform_at(folder):
    """A project with a parent, its patch, its template and its file, and other YAML beside them."""
    project = Imgkit(folder)
    project.write("recipes/base.yaml", BASE)
    project.write("recipes/files/motd", "hello\n")
    project.write("patches/greeting/patch.yaml", patch("theirs"))
    project.write("patches/unused/patch.yaml", patch("unused"))
    project.write("templates/cpu.Dockerfile.j2", template("platform"))
    project.write("imgkit.yaml", "version: 1\nregistry: theirs.example\n")
    project.write("stacks/prod.yaml", "version: 1\nservers: []\n")
    return project


def child(imgkit, parent, **keys):
    return imgkit.recipe({"extends": parent, **keys})


def rendered(imgkit, name):
    """All the text of the recipe's build context."""
    folder = imgkit.folder / ".rendered"
    shutil.rmtree(folder, ignore_errors=True)
    imgkit("render", name, "-o", folder)
    files = (folder / "Dockerfile", *folder.glob("patches/*/*.json"), *folder.glob("files/*/*"))
    return "".join(file.read_text() for file in files)


@pytest.fixture
def repository(tmp_path):
    project = platform_at(tmp_path / "platform")
    project.first = commit(project.folder)
    project.address = f"git+file://{project.folder}"
    return project


def pin(imgkit, revision, to):
    imgkit.write("imgkit.lock", yaml.safe_dump({"version": 1, "parents": {revision: to}}))


@pytest.mark.parametrize(
    ("folder", "parent"),
    [
        ("../platform", "../../platform/recipes/base.yaml"),
        ("../recipes", "../../recipes/recipes/base.yaml"),
        ("vendor/platform", "../vendor/platform/recipes/base.yaml"),
        ("recipes/platform", "platform/recipes/base.yaml"),
        ("recipes/vendor/platform", "base"),
    ],
)
def test_a_parent_finds_its_own_parts(imgkit, folder, parent):
    platform_at(os.path.normpath(imgkit.folder / folder))
    imgkit.write("patches/greeting/patch.yaml", patch("unrelated"))
    text = rendered(imgkit, child(imgkit, parent))
    assert "theirs" in text
    assert "LABEL from=platform" in text
    assert "hello\n" in text
    assert "unrelated" not in text
    imgkit("validate")


def test_a_parent_with_no_recipes_folder_finds_the_patches_beside_it(imgkit, tmp_path):
    theirs = platform_at(tmp_path / "platform").folder
    for name in ("base.yaml", "files"):
        (theirs / "recipes" / name).rename(theirs / name)
    assert "theirs" in rendered(imgkit, child(imgkit, str(theirs / "base.yaml")))


def test_a_child_takes_over_a_patch_by_naming_it_and_a_template_by_having_it(imgkit, tmp_path):
    parent = str(platform_at(tmp_path / "platform").folder / "recipes/base.yaml")
    imgkit.write("patches/greeting/patch.yaml", patch("ours"))
    imgkit.write("templates/cpu.Dockerfile.j2", template("child"))
    steps = {"greeting": {"patch": "greeting"}}
    text = rendered(imgkit, child(imgkit, parent, image={"steps": steps}))
    assert "ours" in text
    assert "LABEL from=child" in text


def test_a_patch_that_the_parents_project_lacks_is_taken_from_the_childs(imgkit, tmp_path):
    theirs = platform_at(tmp_path / "platform").folder
    shutil.rmtree(theirs / "patches")
    imgkit.write("patches/greeting/patch.yaml", patch("ours"))
    assert "ours" in rendered(imgkit, child(imgkit, str(theirs / "recipes/base.yaml")))


def test_a_template_includes_the_parts_of_its_own_project(imgkit, tmp_path):
    theirs = platform_at(tmp_path / "platform")
    theirs.write("templates/cpu.Dockerfile.j2", '{% extends "shared.j2" %}')
    theirs.write("templates/shared.j2", template("platform"))
    imgkit.write("templates/shared.j2", template("unrelated"))
    name = child(imgkit, str(theirs.folder / "recipes/base.yaml"))
    assert "LABEL from=platform" in rendered(imgkit, name)


def test_two_patches_of_one_name_are_refused(imgkit, tmp_path):
    parent = str(platform_at(tmp_path / "platform").folder / "recipes/base.yaml")
    imgkit.write("patches/greeting/patch.yaml", patch("ours"))
    name = child(imgkit, parent, image={"steps+": [{"patch": "greeting", "id": "again"}]})
    assert "rename one of the two patches" in imgkit("validate", name, code=2).stderr


def test_a_parent_names_its_own_parent_in_its_own_project(imgkit):
    theirs = platform_at(imgkit.folder / "recipes/platform")
    theirs.write("recipes/middle.yaml", "version: 1\nabstract: true\nextends: base\n")
    imgkit.recipe({"extends": "middle"}, "base")
    assert "theirs" in rendered(imgkit, "base")
    imgkit("validate")


def test_a_name_that_two_copied_projects_use_needs_its_path(imgkit):
    for name in ("one", "two"):
        platform_at(imgkit.folder / "recipes" / name)
    child(imgkit, "one/recipes/base.yaml")
    imgkit("validate")
    said = imgkit("validate", child(imgkit, "base"), code=2).stderr
    assert "'base' names recipes/one/recipes/base.yaml and recipes/two/recipes/base.yaml" in said


def test_a_git_parent_gives_the_image_that_its_folder_gives(imgkit, repository):
    git(repository.folder, "tag", "--annotate", "--message", "A release", "v1.0")
    git(repository.folder, "branch", "team/next")
    name = child(imgkit, str(repository.folder / "recipes/base.yaml"))
    by_path = imgkit("matrix", "--json", name).json()
    refs = ("main", "v1.0", "team/next", "HEAD", "refs/tags/v1.0", repository.first)
    for address in (*(f"{ref}#base" for ref in refs), "main#recipes/base.yaml"):
        child(imgkit, f"{repository.address}@{address}")
        assert imgkit("matrix", "--json", name).json() == by_path


def test_the_hosts_git_settings_and_umask_do_not_reach_the_tag(imgkit, repository, tmp_path):
    repository.write(".gitattributes", "motd text\n")
    commit(repository.folder)
    name = child(imgkit, f"{repository.address}@main#base")
    usual = imgkit("matrix", "--json", name).json()
    settings = imgkit.write("gitconfig", "[core]\nautocrlf = true\n")
    env = {"XDG_STATE_HOME": tmp_path / "other", "GIT_CONFIG_GLOBAL": settings}
    with imgkit.spawn("matrix", "--json", name, env=env, umask=0o077) as process:
        assert yaml.safe_load(process.communicate()[0]) == usual


def test_a_git_hooks_variables_leave_the_users_repository_alone(imgkit, repository):
    name = child(imgkit, f"{repository.address}@main#base")
    git(imgkit.folder, "init")
    git(imgkit.folder, "add", "recipes")
    ours = imgkit.folder / ".git"
    imgkit("validate", name, env={"GIT_DIR": ours, "GIT_INDEX_FILE": ours / "index"})
    assert git(imgkit.folder, "ls-files") == f"recipes/{name}.yaml"


def test_a_pin_holds_the_parent_and_needs_no_repository_once_fetched(imgkit, repository):
    name = child(imgkit, f"{repository.address}@main#base")
    repository.write("patches/greeting/patch.yaml", patch("later"))
    commit(repository.folder)
    assert "later" in rendered(imgkit, name)
    pin(imgkit, f"{repository.address}@main", repository.first)
    assert "theirs" in rendered(imgkit, name)
    shutil.rmtree(repository.folder)
    assert "theirs" in rendered(imgkit, name)


def test_a_mirror_on_a_plain_web_server_serves_an_old_commit(imgkit, repository):
    repository.write("patches/greeting/patch.yaml", patch("later"))
    commit(repository.folder)
    git(repository.folder, "update-server-info")

    class Files(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    files = functools.partial(Files, directory=repository.folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            mirrors = {"https://git.invalid/images": f"http://127.0.0.1:{server.server_port}/.git"}
            imgkit.write("imgkit.yaml", yaml.safe_dump({"version": 1, "mirrors": mirrors}))
            imgkit.env["no_proxy"] = "127.0.0.1"
            name = child(imgkit, f"git+https://git.invalid/images@{repository.first}#base")
            assert "theirs" in rendered(imgkit, name)
        finally:
            server.shutdown()


def test_new_starts_a_child_of_a_git_parent(imgkit, repository):
    address = f"{repository.address}@main#base"
    imgkit("new", "mine", "--from", address)
    assert yaml.safe_load((imgkit.folder / "recipes/mine.yaml").read_text())["extends"] == address
    assert "theirs" in rendered(imgkit, "mine")
    assert "is used as a parent" in imgkit("run", address, "--dry-run", code=2).stderr


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("{}@main#bsae", "did you mean 'base'?"),
        ("{}@main#../../outside.yaml", "has no recipe '../../outside.yaml'"),
        ("{}@mian#base", "has no branch or tag 'mian'"),
        ("{}@" + "1" * 40 + "#base", "has no commit 1111"),
        ("{}-gone@main#base", "cannot fetch the parent from file://"),
        ("{}#base", "write git+URL@REF#NAME"),
        ("{}@main", "write git+URL@REF#NAME"),
        ("{}@--upload-pack=x#base", "write git+URL@REF#NAME"),
        ("git+ext::true@main#base", "write git+URL@REF#NAME"),
        ("https://git.invalid/images.git", "write git+URL@REF#NAME"),
        ("git+https://me:hunter2@git.invalid/images@main#base", "holds a password"),
    ],
)
def test_a_wrong_address_is_named_with_its_line(imgkit, repository, address, message):
    imgkit.recipe(f"version: 1\nextends: {address.format(repository.address)}\n", "mine")
    said = imgkit("validate", "mine", code=2).stderr
    assert "recipes/mine.yaml:2" in said
    assert message in said
    assert "hunter2" not in said
    assert "gateway" in imgkit("list", code=None).stdout


@pytest.mark.parametrize("through_a_link", [False, True])
def test_a_git_parent_cannot_copy_this_hosts_files(imgkit, repository, through_a_link):
    private = imgkit.write("private.txt", "hello")
    if through_a_link:
        os.remove(link := repository.folder / "recipes/files/motd")
        link.symlink_to(private)
    else:
        repository.write("recipes/base.yaml", BASE.replace("files/motd", str(private)))
    commit(repository.folder)
    name = child(imgkit, f"{repository.address}@main#base")
    assert "outside its repository" in imgkit("render", name, code=2).stderr


@pytest.mark.engine
def test_the_lock_pins_a_parent_and_a_bundle_carries_it(imgkit, repository, tiny_python, tmp_path):
    revision = f"{repository.address}@main"
    name = child(imgkit, f"{revision}#base", image={"base": tiny_python})

    def pinned():
        return yaml.safe_load((imgkit.folder / "imgkit.lock").read_text())["parents"]

    imgkit("lock")
    assert pinned() == {revision: repository.first}
    git(repository.folder, "branch", "other")
    child(imgkit, f"{repository.address}@other#base", image={"base": tiny_python})
    assert "now: extends git+" in imgkit("build", name, "--locked", code=1).stderr
    child(imgkit, f"{revision}#base", image={"base": tiny_python})

    repository.write("patches/greeting/patch.yaml", patch("later"))
    later = commit(repository.folder)
    imgkit("lock")
    imgkit("build", name, "--locked")
    assert "theirs" in imgkit("run", name).stdout
    imgkit("lock", "--update")
    assert pinned() == {revision: later}

    imgkit("bundle", name, "-o", tmp_path / "bundle.tar")
    imgkit.clean_up()
    shutil.rmtree(repository.folder)
    far = Imgkit(tmp_path / "far")
    assert far("load", tmp_path / "bundle.tar", "--json").json()[0]["status"] == "loaded"
    assert "later" in far("run", name).stdout


def test_a_bundle_refuses_two_patches_of_one_name(imgkit, repository, tmp_path):
    imgkit.write("recipes/files/motd", "hello\n")
    imgkit.write("patches/greeting/patch.yaml", patch("ours"))
    imgkit.recipe(BASE.replace("abstract: true", ""), "ours")
    name = child(imgkit, f"{repository.address}@main#base")
    said = imgkit("bundle", "ours", name, "-o", tmp_path / "bundle.tar", code=2).stderr
    assert "each have their own patches/greeting" in said
