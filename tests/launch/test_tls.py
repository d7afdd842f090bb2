"""A server's own TLS shows in its URL and in its health checks. These need no engine."""

import re

import pytest

from tests.export.readers import load_yaml

CERTIFICATE = "--set=serve.args.ssl-certfile=/tls/both.pem"
LLAMA_VARIABLES = [f"--set=container.env.LLAMA_ARG_SSL_{each}_FILE=/x" for each in ("CERT", "KEY")]


def child_of(imgkit, parent):
    return imgkit.recipe(f"{{version: 1, extends: {parent}, model: {{source: ../m}}}}")


def scheme(imgkit, name, *flags):
    return re.search(r"imgkit\.url=(\w+):", imgkit("run", name, "--dry-run", *flags).stdout)[1]


@pytest.mark.parametrize(
    ("parent", "flags", "expected"),
    [
        ("vllm-cpu", [CERTIFICATE], "https"),
        ("vllm-cpu", ["--", "--ssl_certfile=/c", "--ssl_keyfile=/k"], "https"),
        ("vllm-cpu", ["--", "--ssl-ca-certs", "/authority"], "http"),
        ("vllm-cpu", LLAMA_VARIABLES, "http"),
        ("sglang-cpu", [CERTIFICATE], "https"),
        ("llamacpp-cpu", ["--", "--ssl-key-file", "/k", "--ssl-cert-file", "/c"], "https"),
        ("llamacpp-cpu", LLAMA_VARIABLES, "https"),
        ("llamacpp-cpu", LLAMA_VARIABLES[:1], "http"),
    ],
)
def test_flags_and_variables_decide_the_scheme(imgkit, parent, flags, expected):
    assert scheme(imgkit, child_of(imgkit, parent), *flags) == expected


@pytest.mark.parametrize(
    "rest",
    [
        "vllm/vllm-openai:v0.35.0 --model a/b --ssl-certfile /c --ssl-keyfile /k",
        "--entrypoint bash mine:1 -c 'vllm serve a/b --ssl-certfile $CERT'",
        "--env-file tls.env ghcr.io/ggml-org/llama.cpp:server -m /m.gguf --port 8000",
    ],
)
def test_an_imported_command_keeps_its_tls(imgkit, rest):
    imgkit.write("tls.env", "LLAMA_ARG_SSL_CERT_FILE=/c\nLLAMA_ARG_SSL_KEY_FILE=/k\n")
    imgkit.write("line.sh", f"docker run -p 127.0.0.1:8000:8000 {rest}")
    imgkit("import", "line.sh", "--name", "mine")
    assert scheme(imgkit, "mine") == "https"


def test_a_pod_is_probed_over_tls_or_by_its_port_if_it_wants_a_certificate(imgkit):
    def probe(*flags):
        text = imgkit("export", name, "--format=k8s", CERTIFICATE, *flags).stdout
        (deployment,) = (each for each in load_yaml(text) if each["kind"] == "Deployment")
        return deployment["spec"]["template"]["spec"]["containers"][0]["livenessProbe"]

    name = child_of(imgkit, "vllm-cpu")
    assert probe()["httpGet"] == {"path": "/health", "port": "http", "scheme": "HTTPS"}
    assert probe("--set=serve.args.ssl-cert-reqs=2")["tcpSocket"] == {"port": "http"}


def test_sagemaker_refuses_a_server_that_it_could_not_talk_to(imgkit):
    name = child_of(imgkit, "vllm-cpu")
    assert "plain HTTP" in imgkit("sagemaker", "local", name, CERTIFICATE, code=2).stderr
