"""A stack's file, as people write it."""

import pytest

from tests.check import models
from tests.support.servers import private_certificate
from tests.up.stacks import on_a_card, write_stack

CLEAN = "version: 1\nservers:\n  - {recipe: chat, aliases: [模型]}\n"


@pytest.fixture(autouse=True)
def recipes(imgkit):
    imgkit.env |= {"HF_HUB_OFFLINE": "1", "HF_ENDPOINT": "http://127.0.0.1:9"}
    on_a_card(imgkit, "chat", models.QWEN_1_5B)
    on_a_card(imgkit, "other", models.QWEN_1_5B)


def preview(imgkit, reference="prod", code=0):
    return imgkit("up", reference, "--dry-run", "--hardware=h100-80g:4", code=code)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        f"---\n# ours\n{CLEAN}\n\n".encode(),
        '{"version": 1, "servers": [{"recipe": "chat", "aliases": ["模型"]}]}'.encode(),
    ],
)
def test_a_file_as_it_is_saved_gives_the_same_plan(imgkit, saved):
    imgkit.write("stacks/prod.yaml", CLEAN)
    expected = preview(imgkit).stdout
    imgkit.write("stacks/prod.yaml", saved)
    assert preview(imgkit).stdout == preview(imgkit, "stacks/prod.yaml").stdout == expected
    assert imgkit("check", "prod", "--hardware=l4").stdout.startswith("Yes: prod")


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("servers: []", None, "from 1 to 64 servers"),
        ("servers: [{recipe: chat, replicas: 65}]", None, "from 1 to 64 servers"),
        ("servers: [{recipe: chat, replicas: 0}]", 2, "replicas"),
        ("servers: [{recipe: chat, alias: [x]}]", 2, "aliases"),
        ("servers:\n- chat\n- chta", 4, "chat"),
        ("servers:\n- chat\n- chat", 4, "two servers are named 'chat'"),
        ("servers:\n- chat\n- {recipe: other, aliases: [chat]}", 4, "both serve the model 'chat'"),
        ("servers:\n- {recipe: chat, set: {serve.contxt: 1}}", 3, "context"),
        ("servers: [chat]\ngateway: {port: 70000}", 3, "port"),
        ("servers: [chat]\ngateway: {bind: example.org}", 3, "not an IP address"),
        ("servers: [chat]\ngateway: {hold: {seconds: -1}}", 3, "86,400"),
        ("servers: [chat]\ngateway: {tls: {cert: a.pem}}", 3, "key"),
    ],
)
def test_a_mistake_is_named_with_its_line(imgkit, text, line, said):
    imgkit.write("stacks/prod.yaml", f"version: 1\n{text}\n")
    error = preview(imgkit, code=2).stderr
    assert said in error
    assert f"stacks/prod.yaml{f':{line}' if line else ''}" in error


def test_a_later_format_and_a_misspelt_name_are_refused(imgkit):
    imgkit.write("stacks/prod.yaml", "version: 2\nservers: [chat]\n")
    assert "upgrade" in preview(imgkit, code=2).stderr.lower()
    assert "prod" in preview(imgkit, "prd", code=2).stderr


def test_validate_reads_stacks_and_leaves_other_tools_files_alone(imgkit):
    imgkit.write("stacks/compose.yaml", "services:\n  web: {image: nginx}\n")
    write_stack(imgkit, "chat")
    imgkit("validate")
    write_stack(imgkit, "absent")
    done = imgkit("validate", code=None)
    assert done.returncode and "absent" in done.stdout + done.stderr


def test_a_certificate_must_belong_to_its_key(imgkit):
    write_stack(imgkit, "chat", tls={"cert": "one.pem", "key": "two.pem"})
    assert "one.pem" in preview(imgkit, code=2).stderr
    for name in ("one", "two"):
        private_certificate(imgkit.folder / f"stacks/{name}.pem")
    assert "the key is not the certificate's" in preview(imgkit, code=2).stderr
    write_stack(imgkit, "chat", tls={"cert": "one.pem", "key": "one.pem"})
    assert "PRIVATE KEY" not in preview(imgkit).stdout


@pytest.mark.parametrize("command", ["run", "show", "render"])
def test_a_command_for_one_recipe_says_that_this_is_a_stack(imgkit, command):
    assert "stack" in imgkit(command, write_stack(imgkit, "chat"), code=2).stderr
