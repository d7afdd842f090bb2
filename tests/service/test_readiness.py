import pytest

from tests.support.images import docker
from tests.support.relay import Relay

pytestmark = pytest.mark.engine


def fault(name):
    return ("--set", f"container.env.FAULT={name}")


def test_healthy_is_not_enough(imgkit, vllm_recipe):
    error = imgkit("run", vllm_recipe, *fault("500"), code=1).stderr
    assert "up but generates nothing: /v1/chat/completions answered HTTP 500" in error
    assert "  | ModuleNotFoundError" in error


def test_a_start_that_hangs_ends_at_its_time_limit(imgkit, vllm_recipe):
    error = imgkit("run", vllm_recipe, *fault("hang"), "--set", "serve.start_timeout=2", code=1)
    assert "was not ready after 2 s" in error.stderr


def test_a_model_with_no_chat_template_gets_plain_completions(imgkit, vllm_recipe):
    assert "/v1/completions" in imgkit("run", vllm_recipe, "-d", *fault("no-template")).stderr
    assert imgkit("chat", vllm_recipe, "Hi").stdout == "你好\\x1bc/v1/completions\n"


def test_an_answer_that_breaks_off_is_a_failure(imgkit, vllm_recipe):
    imgkit("run", vllm_recipe, "-d", *fault("cut"))
    assert "broke off" in imgkit("chat", vllm_recipe, "Hi", code=1).stderr


def test_a_remote_engines_loopback_is_reached_from_inside(imgkit, vllm_recipe):
    with Relay() as relay:
        imgkit.env["DOCKER_HOST"] = relay.url
        imgkit(
            "run", vllm_recipe, "-d", "--set", "container.network=none", env={"VLLM_API_KEY": "k"}
        )
        assert imgkit("chat", vllm_recipe, "Hi").stdout.endswith("/v1/chat/completions\n")


def test_an_answer_from_inside_is_whole_on_a_slow_link(imgkit, vllm_recipe):
    imgkit("run", vllm_recipe, "-d", "--set", "container.network=none")
    with Relay(slow=True) as relay:
        answer = imgkit("chat", vllm_recipe, "Hi", env={"DOCKER_HOST": relay.url}).stdout
    assert answer == "你好\\x1bc/v1/chat/completions\n"


def test_planted_secrets_are_in_no_output_file_or_image(imgkit, vllm_recipe):
    imgkit.env |= {
        "VLLM_API_KEY": "hunter2-key",
        "HF_TOKEN": "hunter2-hub",
        "MINE": "hunter2-mine",
        "AWS_SECRET_ACCESS_KEY": "hunter2-aws",
        "HTTPS_PROXY": "http://me:hunter2-proxy@127.0.0.1:1",
        "PIP_INDEX_URL": "https://me:hunter2-index@127.0.0.1:1/simple",
    }
    recipe = (
        vllm_recipe,
        "--set",
        "container.secrets=[MINE, HF_TOKEN]",
        "--set",
        "image.verify=[env]",
    )
    commands = [
        *([name, *recipe] for name in ("show", "validate", "render", "lock", "build", "check")),
        ["render", *recipe, "--set", "image.steps=[{pip: [six]}]", "-o", "context"],
        *(["export", *recipe, "--format", each] for each in ("script", "compose", "k8s")),
        ["run", *recipe, "--detach"],
        ["chat", vllm_recipe, "Hi"],
        ["ps", "--json"],
        *([name, vllm_recipe] for name in ("logs", "diagnose", "stop", "logs")),
    ]
    results = [imgkit(*command) for command in commands]
    assert "starting with the key ***" in results[-1].stdout
    for command, result in zip(commands, results, strict=True):
        assert "hunter2" not in result.stdout + result.stderr, command
    for path in imgkit.folder.rglob("*"):
        assert not path.is_file() or b"hunter2" not in path.read_bytes(), path
    image = imgkit("show", *recipe, "--json").json()["tag"]
    assert "hunter2" not in docker("history", "--no-trunc", image) + docker("inspect", image)
    assert (
        docker(
            "run",
            "--rm",
            image,
            "grep",
            "-rl",
            "hunter2",
            "/opt/imgkit",
            "/root",
            "/etc",
            "/tmp",
            check=False,
        )
        == ""
    )
