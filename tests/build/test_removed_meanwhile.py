"""Another program removes an image that a running build needs, as `docker image prune` does."""

import time

import pytest

from builder.engine.builders import BuildFailure
from tests.support.images import docker

SHA = "sha256:" + "ab" * 32
DOCKERFILE = """
    FROM {base} AS first
    RUN echo {name} >/note
    LABEL first={name}
    FROM {base}
    RUN : {name}; until [ -e /go ]; do sleep 0.1; done
    {last}
"""


def waiting_step(name, child):
    while child.poll() is None:
        for line in docker("ps", "--no-trunc", "--format={{.ID}} {{.Command}}").splitlines():
            if f": {name}; until" in line:
                return line.split()[0]
        time.sleep(0.1)
    pytest.fail(child.stderr.read())


@pytest.mark.engine
@pytest.mark.parametrize("last", ["COPY --from=first /note /note", "FROM first\n    RUN true"])
def test_the_build_starts_again(imgkit, busybox, last):
    name = imgkit.unique
    imgkit.write("app/Dockerfile", DOCKERFILE.format(base=busybox, name=name, last=last))
    serve = {"server": "command", "command": ["cat", "/note"]}
    imgkit.recipe({"image": {"dockerfile": "../app/Dockerfile"}, "serve": serve})
    with imgkit.spawn("build", name, "--builder=sdk") as child:
        step = waiting_step(name, child)
        try:
            docker("rmi", docker("images", "--quiet", "--filter", f"label=first={name}"))
        finally:
            docker("exec", step, "touch", "/go", check=False)
        said = child.communicate()[1]
    assert (child.returncode, said.count("starts again")) == (0, 1), said
    assert imgkit("run", name).stdout.endswith(f"{name}\n")


@pytest.mark.parametrize(
    ("reason", "is_lost"),
    [
        (f"failed to get digest {SHA}: open /var/lib/docker/image: no such file or directory", 1),
        (f"failed to export image: failed to set parent {SHA}: unknown parent image ID {SHA}", 1),
        (f'unable to find image "{SHA}"', 1),
        (f"The command '/bin/sh -c echo No such image: {SHA}' returned a non-zero code: 1", 0),
        ("No such image: vllm/vllm-openai:v0.9.2", 0),
    ],
)
def test_only_the_engines_own_words_count(reason, is_lost):
    assert BuildFailure(reason, 1).has_lost_image == is_lost
