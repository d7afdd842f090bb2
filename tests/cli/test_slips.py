"""Slips that a new user makes. None may be misread in silence."""

import io
import json
import os
import threading
from types import SimpleNamespace

import pytest

PLAN = ("k100-qwen3-8b", "--hardware", "k100:8")
EXPORT = ("export", "inf2-qwen7b", "--format", "script")
TOKEN = "ghp_" + "hunter2" * 4


@pytest.mark.parametrize("command", [["check"], ["run", "--dry-run"], ["export", "--format=k8s"]])
def test_only_what_follows_two_dashes_goes_to_the_server(imgkit, command):
    for rest in ([], ["--", "--seed", 1]):
        error = imgkit(*command, *PLAN, "k100-qwen3-moe", *rest, code=2).stderr
        assert "unexpected argument 'k100-qwen3-moe'" in error
    error = imgkit(*command, *PLAN, "container.env.A=hunter2", code=2).stderr
    assert "--set container.env.A=" in error
    assert "hunter2" not in error


@pytest.mark.parametrize("flag", ["-tp", "-pp=2", "--tensor_parallel_size"])
def test_no_spelling_of_a_flag_changes_the_plan_unseen(imgkit, flag):
    assert "itself" in imgkit("run", "--dry-run", *PLAN, "--", flag, 4, code=2).stderr


@pytest.mark.parametrize("devices", ["1 2", "0 1", "04", "0,01"])
def test_devices_that_could_mean_two_things_are_refused(imgkit, devices):
    for flags in (["--devices", devices], ["--set", f"hardware.devices=[{devices}]"]):
        assert "give a count" in imgkit("run", "--dry-run", *PLAN, *flags, code=2).stderr


def test_device_ids_may_have_spaces_round_their_commas(imgkit):
    line = imgkit("run", "--dry-run", *PLAN, "--devices", " 0, 2 - 3").stdout
    assert "HIP_VISIBLE_DEVICES=0,2,3 " in line


@pytest.mark.parametrize(
    "setting",
    [
        "model.source=$HOME/model",
        'container.mounts=["${PWD}/data:/data"]',
        "image.steps+=[{copy: {from: $HOME/a, to: /a}}]",
        "image.steps+=[{pip: {requirements: $HOME/a.txt}}]",
    ],
)
def test_a_variable_is_not_taken_for_a_folder(imgkit, setting):
    error = imgkit("validate", "k100-qwen3-8b", "--set", setting, code=2).stderr
    assert "variables are not expanded" in error


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("imgkit.yaml", "models_dir: $HOME/models", "variables are not expanded"),
        ("imgkit.yaml", "ca_bundle: absent.pem", "not a file of PEM certificates"),
        ("imgkit.yaml", "pip: {find_links: absent}", "is not a folder"),
        ("imgkit.yaml", "mirrors: {'image.sourcefind.cn:5000': 'https://a.example'}", "'mirrors'"),
        ("imgkit.yml", "registry: a.example", "rename it to imgkit.yaml"),
    ],
)
def test_validate_finds_a_fault_of_the_site(imgkit, file, text, message):
    imgkit.write(file, f"version: 1\n{text}")
    assert message in imgkit("validate", "k100-qwen3-8b", code=2).stderr


@pytest.mark.parametrize(
    "settings",
    [
        [f"container.secrets=[HF_TOKEN={TOKEN}]"],
        [f"container.env=HF_TOKEN={TOKEN}"],
        [f"image.env.GITHUB_TOKEN={TOKEN}"],
        [f"container.env.BOS_SECRET_KEY={TOKEN}"],
        [f'image.steps+=[{{pip: ["git+https://{TOKEN}@git.example/a/b"]}}]'],
        ["image.steps+=[{pip: {requirements: private.txt}}]"],
        ["serve.server=command", "serve.command=[serve]", f"serve.args.api_key={TOKEN}"],
    ],
)
def test_a_written_token_is_refused_and_not_repeated(imgkit, settings):
    imgkit.write("private.txt", f"git+https://{TOKEN}@git.example/a/b\n")
    flags = (f"--set={setting}" for setting in settings)
    result = imgkit("validate", "k100-qwen3-8b", "--json", *flags, code=2)
    assert "hunter2" not in result.stdout + result.stderr


def test_export_writes_to_a_pipe_a_link_or_a_dash_without_replacing_it(imgkit):
    script = imgkit(*EXPORT).stdout
    assert imgkit(*EXPORT, "-o", "-").stdout == script

    (imgkit.folder / "link").symlink_to(real := imgkit.write("real", "old"))
    imgkit(*EXPORT, "-o", "link", "--force")
    assert real.read_text().rpartition("# imgkit sha256:")[0] == script

    os.mkfifo(pipe := imgkit.folder / "pipe", 0o600)
    read = []
    reader = threading.Thread(target=lambda: read.append(pipe.read_text()), daemon=True)
    reader.start()
    imgkit(*EXPORT, "-o", "pipe")
    assert pipe.is_fifo()
    assert not pipe.stat().st_mode & 0o111
    reader.join(10)
    assert read == [script]


def test_a_piped_prompt_is_read_as_a_file_is(imgkit, monkeypatch):
    def echo(path, body):
        reply = {"choices": [{"delta": body["messages"][0]}]}
        return 200, iter([f"data: {json.dumps(reply)}", "data: [DONE]"])

    def chat(encoding, code):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("你好".encode(encoding))))
        return imgkit("chat", "any", "-", code=code)

    server = SimpleNamespace(url="http://127.0.0.1:1", model="model", transport=echo)
    monkeypatch.setattr("builder.cli.chat.running_server", lambda *_: server)
    assert chat("utf-16", 0).stdout == chat("utf-8-sig", 0).stdout == "你好\n"
    assert "standard input:1: this is not UTF-8" in chat("gbk", 2).stderr
