"""`run` says "already running" only if the plan, the image and the weights are all the same."""

import subprocess
from functools import partial
from operator import ne
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import inspect
from msgspec.structs import replace

from builder import WorkError, Workspace, run
from builder.plan.launch import LaunchPlan
from tests.support.images import docker
from tests.weights.fake_hub import FakeHub
from tests.weights.tiny_model import FILES, SECOND, safetensors, write

pytestmark = pytest.mark.engine

SLEEP = {"command": ["sleep", "600"]}
WORDS = st.text("abc", min_size=1, max_size=4)


def values(kind):
    """Any value of a type, so that a new field of the plan needs nothing here."""
    match kind:
        case inspect.StructType():
            return st.builds(kind.cls, **{field.name: values(field.type) for field in kind.fields})
        case inspect.UnionType():
            return st.one_of(*map(values, kind.types))
        case inspect.VarTupleType() | inspect.ListType():
            return st.lists(values(kind.item_type), max_size=2).map(tuple)
        case inspect.TupleType():
            return st.tuples(*map(values, kind.item_types))
        case inspect.DictType():
            return st.dictionaries(WORDS, values(kind.value_type), max_size=2)
        case inspect.LiteralType():
            return st.sampled_from(kind.values)
        case inspect.Metadata():
            return values(kind.type)
        case inspect.CustomType() if kind.cls is Path:
            return WORDS.map(Path)
    return {
        inspect.NoneType: st.none(),
        inspect.BoolType: st.booleans(),
        inspect.IntType: st.integers(1, 99),
        inspect.FloatType: st.floats(0.5, 9),
    }.get(type(kind), WORDS)


def test_no_change_of_one_field_passes_for_already_running(imgkit, write_recipe):
    container = {"env": {"A": "1"}, "cap_add": ["SYS_PTRACE"], "user": "7", "workdir": "/tmp"}
    name = write_recipe(serve=SLEEP, container=container)
    workspace = Workspace(imgkit.folder, imgkit.environ())
    launch = workspace.launch(workspace.recipe(name))
    (plan,) = launch.plans
    run(workspace, launch, detach=True)
    assert "already running" in imgkit("run", name, "-d").stderr

    # Another name is another container, and the engine has the last word on rotation.
    # Whether an export may pull the image makes no other container.
    others_decide = ("name", "rotates_log", "may_pull")
    fields = [f for f in inspect.type_info(LaunchPlan).fields if f.name not in others_decide]
    for field in fields:
        others = values(field.type).filter(partial(ne, getattr(plan, field.name)))

        @settings(max_examples=3)
        @given(value=others, name=st.just(field.name))
        def check(name, value):
            if name == "labels":  # without its own label, the container is a stranger's
                value = plan.labels | {"a": "b"} | value
            changed = replace(launch, plans=(replace(plan, **{name: value}),))
            with pytest.raises(WorkError, match="already running, with other") as refusal:
                run(workspace, changed, detach=True)
            assert any(name in line for line in refusal.value.details)

        with (
            mock.patch("builder.service.launcher.Launcher.prepare"),
            mock.patch("builder.service.run.engine_url", lambda plan: None),
        ):
            check()


def test_a_container_with_no_record_is_compared_by_its_settings(imgkit, write_recipe):
    """As one that the printed line started."""
    mount = {"source": str(imgkit.folder), "target": "/m", "read_only": True}
    container = {"env": {"A": "1"}, "cap_add": ["SYS_PTRACE"], "user": "7", "mounts": [mount]}
    container |= {"ulimits": {"nofile": "100:200"}, "secrets": ["KEY"]}
    name = write_recipe(serve=SLEEP, container=container)
    imgkit.env["KEY"] = "hunter2"
    imgkit("build", name)
    line = imgkit("run", name, "-d", "--dry-run").stdout
    subprocess.run(["sh", "-c", line], env=imgkit.environ(), check=True, capture_output=True)
    assert "already running" in imgkit("run", name, "-d").stderr

    changes = {"mounts": [mount | {"read_only": False}], "workdir": "/tmp", "network": "none"}
    write_recipe(serve=SLEEP, container=changes | {"secrets": ["KEY"]})
    said = imgkit("run", name, "-d", code=1, env={"KEY": "hunter3"}).stderr
    said = said.replace("Binds", "Mounts")  # as Podman calls them
    for setting in "Env.A Env.KEY CapAdd User Mounts Ulimits WorkingDir NetworkMode".split():  # noqa: SIM905
        assert f"{setting} differs" in said
    assert "hunter" not in said
    assert "compare-" not in docker("ps", "--all", "--filter", f"name={name}")


def test_a_new_revision_is_a_difference_and_never_reaches_the_live_server(imgkit, write_recipe):
    name = write_recipe(serve=SLEEP, model={"source": "hf://acme/tiny", "path": "/m"})
    with FakeHub(FILES) as hub:
        imgkit.env |= {"HF_ENDPOINT": hub.url, "no_proxy": "127.0.0.1"}
        imgkit("run", name, "-d")
        commit = hub.publish(FILES | {"config.json": b"{}"})
        hub.downloads.clear()

        imgkit.write("imgkit.lock", f'{{version: 1, models: {{"hf://acme/tiny": "{commit}"}}}}')
        assert f"-> {commit[:19]}" in imgkit("run", name, "-d", code=1).stderr
        assert hub.downloads == []

        (imgkit.folder / "imgkit.lock").unlink()
        imgkit("fetch", name, "--update")
        assert f"-> {commit[:19]}" in imgkit("run", name, "-d", code=1).stderr
    served = docker("exec", f"imgkit-{name}", "cat", "/m/config.json")
    assert served.strip() == FILES["config.json"].decode()


def test_new_files_in_a_users_own_folder_are_a_difference(imgkit, write_recipe):
    folder = write(imgkit.folder / "tuned", FILES)
    name = write_recipe(serve=SLEEP, model={"source": str(folder)})
    imgkit("run", name, "-d")
    write(folder, {"README.md": b"notes"})
    imgkit("run", name, "-d")
    write(folder, {SECOND: safetensors(20_000, seed=5)})
    assert "weights: files:" in imgkit("run", name, "-d", code=1).stderr
