"""`imgkit fetch` as a process: its output, and what a kill, a full disk or a twin leaves."""

import json
import os
import resource
import signal
import time
from contextlib import ExitStack

import pytest

from tests.weights.tiny_model import FILES, FIRST, SECOND, contents, flip_a_byte

URI = "hf://acme/tiny"
RECIPE = "version: 1\ntarget: cpu\nimage: {base: base}\nserve: {server: command, command: [a]}\n"


@pytest.fixture(autouse=True)
def project(imgkit, hf, hub):
    imgkit.write("imgkit.yaml", f"version: 1\nmodels_dir: {hf.models_dir}\n")
    imgkit.env["HF_ENDPOINT"] = hub.url


@pytest.fixture
def start(imgkit):
    with ExitStack() as processes:

        def start(*arguments, **env):
            process = processes.enter_context(imgkit.spawn("fetch", *arguments, env=env))
            processes.callback(process.kill)
            return process

        yield start


def ended(process):
    stdout, stderr = process.communicate(timeout=60)
    assert "Traceback" not in stderr
    return process.returncode, stdout, stderr


def wait_until_stuck_in_the_first_shard(hf):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        if len(contents(hf.folder)) == len(FILES) - 1:
            (partial,) = (hf.folder / ".imgkit/partial").iterdir()
            if partial.stat().st_size >= 1 << 20:
                return
        time.sleep(0.02)
    pytest.fail("the fetch never got that far")


def test_a_recipes_weights_are_fetched_and_stdout_is_only_the_folder(imgkit, hf, hub):
    imgkit.recipe(f"{RECIPE}model: {{source: {URI}}}\n", "chat")
    hub.token = "hf_plantedSecret"
    result = imgkit("fetch", "chat", "--token-to-mirror", env={"HF_TOKEN": hub.token})
    assert result.stdout == f"{hf.folder}\n"
    assert "6 files, 3.0 MiB" in result.stderr
    assert hub.token not in result.stderr
    assert contents(hf.folder) == FILES


def test_a_complete_folder_loads_no_network_library(start, hf, hub):
    fetched = hf.fetch()
    code, stdout, imports = ended(start(URI, "--json", PYTHONPROFILEIMPORTTIME=1))
    assert code == 0
    assert json.loads(stdout) == {
        "folder": str(hf.folder),
        "commit": hub.refs["main"],
        "files": len(FILES),
        "bytes": fetched.bytes,
        "downloaded": 0,
    }
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "builder.weights.fetch" in loaded
    assert not loaded & {"requests", "huggingface_hub", "boto3", "botocore"}


def test_verify_finds_a_flipped_byte_offline_and_the_next_fetch_repairs_it(imgkit, hf, hub):
    flip_a_byte(hf.fetch().folder / FIRST)
    hub.headers_seen.clear()
    hub.downloads.clear()
    result = imgkit("fetch", URI, "--verify", "--json", code=1)
    assert hub.headers_seen == []
    assert [damage["path"] for damage in result.json()["damage"]] == [FIRST]
    assert f"imgkit fetch {URI}" in result.stderr
    assert hf.state().status == "partial"
    assert contents(hf.fetch().folder) == FILES
    assert hub.downloaded() == {FIRST}
    assert imgkit("fetch", hf.folder, "--verify").stdout == f"{hf.folder}\n"


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_after_a_kill_only_the_missing_bytes_are_fetched(start, hf, hub, stop, code):
    hub.faults[FIRST] = ["stall"]
    process = start(URI, HF_HUB_DOWNLOAD_TIMEOUT="600")
    wait_until_stuck_in_the_first_shard(hf)
    process.send_signal(stop)
    assert ended(process)[0] == code
    assert hf.state().status == "partial"
    hub.downloads.clear()
    assert contents(hf.fetch().folder) == FILES
    assert hub.downloads == [(FIRST, 1 << 20)]


def test_what_a_killed_fetch_wrote_is_not_mixed_into_a_newer_commit(start, hf, hub):
    hub.faults[FIRST] = ["stall"]
    process = start(URI)
    wait_until_stuck_in_the_first_shard(hf)
    process.kill()
    process.wait()
    newer = {"config.json": b"{}", "model.safetensors": FILES[SECOND]}
    hub.publish(newer)
    assert contents(hf.fetch().folder) == newer
    assert sorted(os.listdir(hf.folder / ".imgkit")) == ["lock", "manifest.json"]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_a_write_that_finds_no_room_is_explained_and_continued_later(start, hf, hub):
    hub.faults[FIRST] = ["stall"]
    process = start(URI)
    wait_until_stuck_in_the_first_shard(hf)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (2_500_000, 2_500_000))
    hub.released.set()
    code, _, stderr = ended(process)
    assert code == 3
    assert "free some space" in stderr
    assert hf.state().status == "partial"
    hub.downloads.clear()
    assert contents(hf.fetch().folder) == FILES
    assert hub.downloads == [(FIRST, 2_500_000)]


def test_two_fetches_of_one_model_download_it_once(start, hf, hub):
    hub.faults[FIRST] = ["stall"]
    first = start(URI)
    wait_until_stuck_in_the_first_shard(hf)
    second = start(URI)
    assert any("Waiting for another fetch" in line for line in second.stderr)
    hub.released.set()
    assert ended(first)[:2] == ended(second)[:2] == (0, f"{hf.folder}\n")
    assert sorted(name for name, _ in hub.downloads) == sorted(n for n in FILES if FILES[n])
    assert contents(hf.folder) == FILES


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["no-modle"], "did you mean 'no-model'?"),
        (["no-model"], "has no model"),
        (["acme/tiny"], "hf://ORG/NAME"),
        ([URI, "--set", "serve.port=1"], "apply to a recipe"),
        ([URI, "--verify", "--update"], "cannot be combined"),
    ],
)
def test_bad_usage_exits_2(imgkit, arguments, message):
    imgkit.recipe(RECIPE, "no-model")
    result = imgkit("fetch", *arguments, code=2)
    assert result.stdout == ""
    assert message in result.stderr
