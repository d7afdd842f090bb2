"""Compose files, through the real Compose."""

import socket

import pytest

from tests.support.needs import compose_command, search_path


@pytest.fixture(autouse=True)
def _with_compose(imgkit):
    compose_command()
    imgkit.env["PATH"] = search_path()


def service(*lines, image="lab/a:1"):
    return f"services:\n  llm:\n    image: {image}\n" + "".join(f"    {each}\n" for each in lines)


COMPOSE = """\
name: lab
services:
  llm:
    image: vllm/vllm-openai:${TAG:-v0.12.0}
    command: --model a/b --max-model-len ${LENGTH}
    ports: ["8410:8000"]
    ipc: host
    restart: unless-stopped
    depends_on: [proxy]
    environment:
      HF_TOKEN: made-up
      PRICE: $$5
    volumes:
      - hub:/root/.cache
      - {type: bind, source: ./templates, target: /templates, read_only: true}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["0", "2"], capabilities: [gpu]}]
  proxy:
    build: {context: proxy, args: {A: b}}
volumes:
  hub:
"""


def test_a_service(imgkit, imported):
    imgkit.write("deploy/.env", "LENGTH=4096  # tokens\n")
    found = imported(COMPOSE, "--service", "llm", file="deploy/compose.yaml")
    assert found.line == (
        "-p 127.0.0.1:8410:8000 --gpus '\"device=0,2\"' --ipc host --restart unless-stopped "
        "--mount type=bind,source=/project/deploy/templates,target=/templates,readonly "
        "-v lab_hub:/root/.cache -e 'PRICE=$5' -e HF_TOKEN "
        "vllm/vllm-openai:v0.12.0 --model a/b --max-model-len 4096"
    )
    assert found.report["not_carried"] == ["depends_on"]
    assert "made-up" not in repr(found)


def test_a_service_that_is_built(imgkit, imported):
    imgkit.write("proxy/Dockerfile", "FROM busybox\n")
    found = imported(f"```yaml\n{COMPOSE}```\n", "--service", "proxy", file="compose.yaml")
    assert "dockerfile: ../proxy/Dockerfile\n" in found.recipe
    assert found.report["not_carried"] == ["build.args"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ((), "several services"),
        (("--service", "lmm"), "llm"),
        (("--service", "llm"), "compose.yaml:5"),
    ],
)
def test_errors(imgkit, flags, expected):
    imgkit.write("compose.yaml", COMPOSE)
    assert expected in imgkit("import", "compose.yaml", "--name", "a", *flags, code=2).stderr


def test_variables_are_filled_in_as_compose_does(imgkit, imported):
    imgkit.write(".env", 'A = b\nJSON={"a": [1, 2]}\nNOTE="x # y" # why\nexport ON=1\n')
    text = service(
        "command: --temp ${T:-${T2:-0.5}} ${DEEP:+--deep ${DEEP} ${K:-7}} ${ON:+--on} ${A:-$NONE}",
        """environment: ['LIST=${LIST:-["a","b"]}', J=$JSON, N=$NOTE, A, TZ, 'M=a: $OUTSIDE']""",
    )
    assert imported(text, file="compose.yaml", env={"OUTSIDE": "c", "TZ": "UTC"}).line == (
        """-e 'LIST=["a","b"]' -e 'J={"a": [1, 2]}' -e 'N=x # y' -e A=b -e 'M=a: c' -e TZ """
        "lab/a:1 --temp 0.5 --on b"
    )


def test_every_kind_of_setting(imported):
    text = service(
        "profiles: [gpu]",
        "entrypoint: sh -c",
        "command: ['echo $$A']",
        "ports: ['[::1]:81:80', 53/udp]",
        "devices: [/dev/a:/dev/b, lab.com/gpu=0]",
        "shm_size: 1536m",
        "ulimits: {core: 0, memlock: -1, nofile: {soft: 1, hard: 2}}",
        "extra_hosts: ['hub:192.0.2.1']",
        "healthcheck: {disable: true}",
        "volumes: ['~/a:/a:ro,z', {type: tmpfs, target: /t, tmpfs: {size: 1m}}]",
        "networks: [lab]",
        "deploy: {resources: {limits: {cpus: '0.5', memory: 1g}}}",
    )
    found = imported(text + "networks: {lab: {external: true}}", file="compose.yaml")
    assert found.report["not_carried"] == []
    assert found.line == (
        "--network lab -p '[::1]:81:80' -p 127.0.0.1:53:53/udp --device /dev/a:/dev/b "
        "--device lab.com/gpu=0 --shm-size 1536m --ulimit core=0:0 --ulimit memlock=-1:-1 "
        "--ulimit nofile=1:2 --no-healthcheck --memory 1g --cpus 0.5 --add-host hub:192.0.2.1 "
        "-v /srv/user/a:/a:ro,z --tmpfs /t:size=1m --entrypoint sh lab/a:1 -c 'echo $A'"
    )


@pytest.mark.parametrize(
    ("file", "expected"),
    [("compose.yaml", "-e A=2 lab/a:2"), ("other.yaml", "--user 7 -e A=1 lab/a:1")],
)
def test_the_override_goes_with_the_usual_name(imgkit, imported, file, expected):
    override = service("environment: [A=2]", "user: !reset null", image="lab/a:2")
    imgkit.write("compose.override.yaml", override)
    assert imported(service("environment: {A: 1}", "user: '7'"), file=file).line == expected


def test_standard_input_has_the_projects_folder(imgkit):
    imgkit.write(".env", "TAG=2\n")
    text = service("volumes: [./a:/a]", image="lab/a:$TAG")
    imgkit.process("import", "-", "--name", "a", input=text)
    recipe = (imgkit.folder / "recipes/a.yaml").read_text()
    assert "base: lab/a:2\n" in recipe
    assert "[../a:/a]" in recipe


def test_secrets_that_compose_fills_in_become_names(imgkit):
    imgkit.write(".env", "KEY=made-up\nVIA=x${HF_TOKEN}\nPLAIN=made-up\nSSL_KEY=/tls/a.pem\n")
    text = service(
        "command: --model a/b --api-key ${PLAIN} $KEY --ssl $SSL_KEY ${OLD_TOKEN:+--old}",
        "environment: ['FOO=${HF_TOKEN}', 'BAR=$VIA', 'BAZ=${A_TOKEN:-made-up}', 'Q=${B_TOKEN:?}']",
        image="vllm/vllm-openai:v0.12.0",
    )
    imgkit.write("compose.yaml", text)
    done = imgkit("-v", "import", "compose.yaml", "--name", "a", env={"HF_TOKEN": "made-up"})
    recipe = (imgkit.folder / "recipes/a.yaml").read_text()
    assert "made-up" not in done.stdout + done.stderr + recipe
    assert "secrets: [FOO, BAR, BAZ, Q, VLLM_API_KEY]" in recipe
    assert "  args:\n    model: a/b\n    ssl: /tls/a.pem\n\n" in recipe


@pytest.mark.parametrize(
    ("file", "lines", "kept", "names"),
    [
        ("keys.env", "DB=made-up\nVLLM_API_KEY=made-up\n", True, ["VLLM_API_KEY"]),
        ("keys.env", "DB='made-up'\nPLAIN=made-up\n", False, ["DB", "PLAIN"]),
        ("keys.env", "export DB=made-up\n", False, ["DB"]),
        ("${FILE:-keys.env}", "DB=made-up\n", True, []),
    ],
)
def test_no_value_of_an_env_file_is_written(imgkit, imported, file, lines, kept, names):
    imgkit.write("base/keys.env", lines)
    imgkit.write("base/base.yaml", service(f"env_file: {file}", "environment: {A: b}"))
    text = service("extends: {file: base/base.yaml, service: llm}", "command: vllm serve a/b")
    found = imported(text, file="compose.yaml")
    assert "made-up" not in repr(found)
    assert ("env_file: [../base/keys.env]" in found.recipe) == kept
    assert found.report["secrets"] == names
    assert "-e A=b" in found.line


def test_an_env_file_that_cannot_be_found_still_gives_no_value(imgkit, imported):
    imgkit.write("keys.env", "DB=made-up\n")
    imgkit.write("base.yaml", service("env_file: keys.env"))
    found = imported(service("extends: {file: '${B:-base.yaml}', service: llm}"), file="c.yaml")
    assert "made-up" not in repr(found)
    assert found.report["secrets"] == ["DB"]


DOUBLING = "A=x\n" + "A=$A$A\n" * 60


@pytest.mark.parametrize(
    ("line", "file", "content", "expected"),
    [
        ("env_file: a.env", "a.env", 'A=b\nDB="made-up\nC=made-up\n', "unterminated quoted"),
        ("user: '7'", ".env", "A=b\nmade-up/made-up\n", ".env: line 2"),
        ("user: '7'", ".env", "DB=made-up${\n", "Invalid template"),
        ("user: '7'", ".env", "DB=made-up\n".encode("utf-16"), "UTF-8"),
        ("user: '7'", ".env", b"A=b\rDB=made-up\r", "line ends"),
        ("user: '7'", ".env", DOUBLING, "too much memory"),
        ("environment: {DB: 'made-up${'}", ".env", "", "services.llm.environment.DB"),
        ("ports: ['$A_TOKEN:80']", ".env", "A_TOKEN=made-up", "Compose cannot read it"),
        ("volumes: ['$STORE:/a']", ".env", "", "compose.yaml:4: STORE has no value"),
        ("imag: a", ".env", "", "imag"),
    ],
    ids=range(10),
)
def test_an_error_names_its_cause_and_no_secret(imgkit, line, file, content, expected):
    imgkit.write(file, content)
    imgkit.write("compose.yaml", service(line))
    error = imgkit("-v", "import", "compose.yaml", "--name", "a", code=2).stderr
    assert expected in error.partition("error:")[2]
    assert "made-up" not in error


@pytest.mark.parametrize("remote", ["oci://{}/a:1", "http://{}/a.git#main:compose.yaml"])
def test_no_other_host_and_no_engine_is_asked(imgkit, remote):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        imgkit.write("compose.yaml", f"include: ['{remote.format(address)}']\n{service()}")
        env = {
            "DOCKER_HOST": f"tcp://{address}",
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{address}",
        }
        error = imgkit("import", "compose.yaml", "--name", "a", code=2, env=env).stderr
        assert "import fetches nothing" in error
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("version", [None, "1.29.2"])
def test_with_no_usable_compose(imgkit, version):
    if version:
        imgkit.write("bin/docker-compose", f"#!/bin/sh\necho {version}\n").chmod(0o755)
    imgkit.write("compose.yaml", service())
    env = {"PATH": imgkit.folder / "bin"}
    error = imgkit("import", "compose.yaml", "--name", "a", code=3, env=env).stderr
    assert "needs Docker Compose 2 or later" in error
    assert ("is version 1.29.2" in error) == bool(version)
