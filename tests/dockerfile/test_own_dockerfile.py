"""`image.dockerfile`, and `image.as_is`."""

import pytest
import yaml

from builder.dockerfile.dockerignore import Ignored
from tests.support.cli import Imgkit
from tests.support.images import docker, has_image, import_busybox


def own_recipe(imgkit, base, **image):
    dockerfile = f"""
        ARG BASE={base}
        FROM ${{BASE}} AS first
        RUN echo {imgkit.unique} > /made
        FROM $BASE
        COPY --from=first /made /made
        COPY . /app
    """
    imgkit.write("app/Dockerfile", dockerfile)
    imgkit.write("app/.dockerignore", "*.log\nDockerfile\n")
    imgkit.write("app/main.txt", "main")
    imgkit.write("app/debug.log", "ignored")
    serve = {"server": "command", "command": ["sh", "-c", "cat /made; ls /app"]}
    return imgkit.recipe({"image": {"dockerfile": "../app/Dockerfile", **image}, "serve": serve})


def tag_of(imgkit, name):
    return imgkit("show", name, "--json").json()["tag"]


def test_the_tag_follows_the_dockerfile_and_what_it_can_copy(imgkit):
    name = own_recipe(imgkit, "busybox:1")
    tags = [tag_of(imgkit, name)]
    imgkit.write("app/debug.log", "other")
    assert tag_of(imgkit, name) == tags[0]
    changes = {"main.txt": "edited", "new.txt": "", ".dockerignore": "", "Dockerfile": "FROM a:1"}
    for path, text in changes.items():
        imgkit.write(f"app/{path}", text)
        tags.append(tag_of(imgkit, name))
    assert len(set(tags)) == 5


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RUN true\n", "no FROM"),
        ("ARG V\nFROM a:$V\n", "Dockerfile:2: 'a:$V' has a variable with no value"),
        ("FROM a:1\nRUN curl https://me:pw@example.com\n", "Dockerfile:2: this URL holds a pass"),
    ],
)
def test_a_faulty_dockerfile(imgkit, text, expected):
    name = own_recipe(imgkit, "busybox:1")
    imgkit.write("app/Dockerfile", text)
    result = imgkit("validate", name, code=2)
    assert expected in result.stdout + result.stderr


@pytest.mark.engine
def test_dockerignore_leaves_out_what_the_docker_command_does(imgkit, busybox):
    rules = "# note\n*.LOG\n/logs\n**/cache\ndocs/*\n!docs/keep?.md\n[ab].tmp\n./x/../y/\n"
    paths = ["a.log", "b.LOG", "in/b.LOG", "logs/a", "in/logs/a", "cache/a", "in/deep/cache/a",
             "docs/a.md", "docs/keep1.md", "a.tmp", "c.tmp", "y/a", "# note"]  # fmt: skip
    for path in paths:
        imgkit.write(f"app/{path}", "")
    ignored = Ignored(imgkit.write("app/.dockerignore", rules))
    imgkit.write("app/Dockerfile", f"FROM {busybox}\nCOPY . /app\nWORKDIR /app\n")
    docker("build", "--tag", imgkit.unique, imgkit.folder / "app")
    found = docker("run", "--rm", "--network=none", imgkit.unique, "find", "-type", "f")
    copied = {line.removeprefix("./") for line in found.splitlines()} & set(paths)
    assert {path for path in paths if path not in ignored} == copied != set(paths)


@pytest.mark.engine
def test_it_is_built_locked_pushed_and_bundled(imgkit, registry, tmp_path):
    base = import_busybox(f"imgkit-test/{imgkit.unique}-base:1")
    name = own_recipe(imgkit, base, steps=[{"run": "touch /app/step"}])
    answer = f"{imgkit.unique}\nmain.txt\nstep\n"
    assert imgkit("run", name).stdout.endswith(answer)
    assert imgkit("build", name).stdout.split()[1] == "unchanged"

    imgkit("lock", name)
    [built] = imgkit("build", name, "--locked", "--push", "--json").json()
    assert built["digest"] == registry.digest(built["image"])

    imgkit("bundle", name, "-o", tmp_path / "b.tar")
    docker("rmi", built["image"], base)
    other = Imgkit(tmp_path / "other site")
    other("load", tmp_path / "b.tar")
    ran = other("run", name)
    assert ran.stdout.endswith(answer)
    assert "Building" not in ran.stderr


@pytest.mark.engine
def test_an_image_as_it_is_keeps_its_name_everywhere(imgkit, tmp_path):
    base = import_busybox(f"imgkit-test/{imgkit.unique}:1", {"note": "the vendor's"})
    serve = {"server": "command", "command": ["cat", "/note"]}
    name = imgkit.recipe({"image": {"base": base, "as_is": True}, "serve": serve})
    [service] = yaml.safe_load(imgkit("export", name, "--format", "compose").stdout)[
        "services"
    ].values()
    assert (service["image"], service.get("pull_policy")) == (base, None)
    assert "imagePullPolicy: Never" not in imgkit("export", name, "--format", "k8s").stdout

    imgkit("bundle", name, "-o", tmp_path / "b.tar")
    docker("rmi", base)
    other = Imgkit(tmp_path / "other site")
    other("load", tmp_path / "b.tar")
    assert has_image(base)
    assert "the vendor's" in other("run", name).stdout
    assert (
        "allows no 'steps'"
        in imgkit("build", name, "--set", "image.steps=[{run: x}]", code=2).stderr
    )
