"""An update applies on each engine, whichever made it and the bundle before it."""

import subprocess
import tempfile
from contextlib import ExitStack
from itertools import product
from pathlib import Path

import pytest

from tests.bundle.releases import Releases, image_of, layers_in
from tests.bundle.samples import start, unpack
from tests.sandbox.nested import KINDS, nested_engine, run_on
from tests.support.cli import Imgkit
from tests.support.images import docker
from tests.support.needs import search_path

pytestmark = [pytest.mark.engine, pytest.mark.sandbox, pytest.mark.xdist_group("updates")]

ENGINES = ("this host", *KINDS)
# Who makes the bundle, who makes its updates, and the site.
IN_CI = ("this host", "containerd", "podman")
LONG = [pytest.mark.stack, pytest.mark.long]
CASES = [
    pytest.param(*case, marks=() if case == IN_CI else LONG) for case in product(ENGINES, repeat=3)
]


@pytest.fixture(scope="module")
def shared():
    # No Unix socket fits under pytest's long folder names.
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture(scope="module")
def variables_for(shared):
    """Gives the variables that choose an engine, which starts when it is first needed."""
    started = {"this host": {}}

    def variables(kind):
        if kind not in started:
            started[kind] = {"DOCKER_HOST": stack.enter_context(nested_engine(kind, shared)).host}
        return started[kind]

    with ExitStack() as stack:
        yield variables


@pytest.mark.parametrize(("first_maker", "maker", "site"), CASES)
def test_an_update_applies(imgkit, shared, variables_for, first_maker, maker, site):
    releases, there = Releases(imgkit, shared / imgkit.unique), variables_for(site)
    base = subprocess.check_output(["docker", "save", releases.base])

    def on(kind):
        return [f"--host={host}" for host in variables_for(kind).values()]

    def made_by(kind):
        docker(*on(kind), "load", input=base)
        return lambda *arguments: imgkit(
            *arguments, env=variables_for(kind) | {"PATH": search_path()}
        )

    full = releases.bundle("full", run=made_by(first_maker))
    patched = releases.bundle("patched", note="second", run=(run := made_by(maker)))
    tuned = releases.bundle("tuned", note="third", says="again", run=run)
    assert max(layers_in(patched)) < 250_000  # all but the base, as builders may write other tars
    images = [image_of(each) for each in (full, patched, tuned)]
    docker(*on(site), "rmi", "--force", *images, releases.base, check=False)

    far = Imgkit(releases.folder / "far")
    far.env |= there
    far("load", full)
    far("load", patched)
    docker(*on(site), "rmi", images[0])
    assert far("load", tuned, "--json").json()[0]["status"] == "loaded"
    assert far("run", releases.name).stdout.endswith('third{"model_type": "llama"} again\n')

    docker(*on(site), "rmi", "--force", *images[1:])
    for bundle, image in zip((full, patched, tuned), [None, *images], strict=False):
        said = start(unpack(bundle), "--rm", **there).stdout
        if image:
            docker(*on(site), "rmi", image)
    assert said == 'third{"model_type": "llama"} again\n'


@pytest.mark.stack
@pytest.mark.long
@pytest.mark.parametrize("kind", KINDS)
def test_the_script_replaces_a_server(kind):
    run_on(kind, ["tests/bundle/test_replacing.py", "-m", "not long"])
