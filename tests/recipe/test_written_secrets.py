"""One judgement guards a recipe's file, --set and the extra arguments."""

import subprocess

import pytest

from tests.support.images import docker

RECIPE = {"image": {"base": "lab/a:1", "as_is": True}, "serve": {"server": "image"}}


@pytest.mark.parametrize(
    "arguments",
    [
        ("--set", "container.env.HF_TOKEN_READ=made-up"),
        ("--set", "container.env.ARGS=--api-key made-up"),
        ("--set", "serve.args.master-key=made-up"),
        ("--set", "serve.command=[serve, --password, made-up]"),
        ("--set", "container.labels.url=https://example.com/?token=made-up"),
        ("--", "--master-key", "made-up"),
        ("--", "--config", '{"api_key": "made-up"}'),
        ("--", "--proxy=user:made-up@proxy:3128"),
    ],
)
def test_a_secret_on_the_command_line_is_refused(imgkit, arguments):
    error = imgkit("run", imgkit.recipe(RECIPE), "--dry-run", *arguments, code=2).stderr
    assert "a secret" in error
    assert "made-up" not in error


def test_a_setting_that_only_sounds_like_one_is_taken(imgkit):
    arguments = ("--set", "container.env.MAX_TOKENS=5", "--", "--ssl-key", "/tls/a.pem")
    done = imgkit("run", imgkit.recipe(RECIPE), "--dry-run", *arguments)
    assert "MAX_TOKENS=5" in done.stdout
    assert "--ssl-key /tls/a.pem" in done.stdout
    assert "secret" not in done.stderr


def test_a_stored_recipe_opens_and_its_printed_line_requires_variables(imgkit):
    serve = {"server": "image", "args": {"master-key": "made-up-1", "c": '{"token": "made-up-2"}'}}
    name = imgkit.recipe({**RECIPE, "serve": serve, "container": {"env": {"API_KEY_1": "made-up"}}})
    assert "'container.env.API_KEY_1' holds a secret" in imgkit("validate", name).stderr
    done = imgkit("run", name, "--dry-run")
    assert "made-up" not in done.stdout + done.stderr
    assert done.stderr.count("holds a secret") == 3

    def pasted(**variables):
        script = f'docker() {{ echo "$@"; }}\n{done.stdout}'
        return subprocess.run(["/bin/sh", "-c", script], env=variables, capture_output=True).stdout

    assert pasted(API_KEY_1="a") == b""
    assert pasted(API_KEY_1="a", MASTER_KEY="b", TOKEN="c").endswith(
        b'-e API_KEY_1=a lab/a:1 --master-key b --c {"token": "c"}\n'
    )


@pytest.mark.parametrize(
    "command",
    [
        ("export", "--format=compose"),
        ("export", "--format=k8s"),
        ("export", "--format=systemd"),
        ("export", "--format=quadlet"),
        ("bundle", "-o", "b.tar"),
        ("sagemaker", "local"),
    ],
)
def test_a_stored_recipes_secret_is_written_into_no_other_file(imgkit, command):
    name = imgkit.recipe({**RECIPE, "container": {"env": {"API_KEY_1": "made-up"}}})
    refused = imgkit(*command, name, code=2)
    assert "list API_KEY_1 under 'container.secrets'" in refused.stderr
    assert "made-up" not in refused.stdout + refused.stderr


def test_a_variable_that_a_shell_fills_in_is_printed_as_it_is(imgkit):
    json = """--kv-transfer-config '{"api_key":"made-up"}'"""
    imgkit.write("line.sh", f"docker run vllm/vllm-openai:v0.35.0 a/b {json}")
    imgkit("import", "line.sh", "--name", "mine")
    assert ":?}" not in imgkit("run", "mine", "--dry-run").stdout
    imgkit("export", "mine", "--format=compose")


@pytest.mark.engine
def test_a_stored_recipes_secret_is_built_into_no_image(imgkit, write_recipe):
    name = write_recipe(image={"env": {"API_KEY_1": "made-up"}})
    assert "written into the image" in imgkit("build", name, code=2).stderr
    assert name not in docker("images")
