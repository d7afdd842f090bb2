"""The keys of `container` that mirror `docker run`, in every output."""

import json
import subprocess

import pytest
import yaml
from kubernetes_validate import validate

from builder import Workspace, docker_run_lines
from builder.engine import creation
from builder.engine.connection import connect
from builder.recipe.container import GpuRequest, parse_gpus, parse_ports
from tests.support.containers import container_settings
from tests.support.needs import compose_command

CONTAINER = {
    "restart": "on-failure:5",
    "runtime": "runc",
    "memory": "1g",
    "cpus": 0.5,
    "cpuset": "0",
    "read_only": True,
    "tmpfs": ["/scratch:size=64m", "/run"],
    "env_file": "../vars.env",
    "env": {"B": "from the recipe"},
    "labels": {"team": "a $b"},
    "log": {"driver": "json-file", "options": {"max-size": "25m"}},
    "publish": ["8410:80", "0.0.0.0:53:53/udp", "9000-9001:7000-7001"],
    "hosts": {"db": "10.0.0.9", "host.docker.internal": "host-gateway"},
    "hostname": "box",
    "userns": "host",
    "pid": "host",
    "cap_drop": ["net_raw"],
    "gpus": "device=GPU-1a,GPU-2b",
    "user": "$UID:$GID",
    "volumes": ["../cache:/cache"],
    "mounts": ["../data:/data:ro,z"],
}


@pytest.fixture
def name(imgkit):
    imgkit.write("vars.env", "# a comment\nA='quotes stay'\n\nB=from the file\nUNSET\n")
    serve = {"server": "image", "port": 80, "args": {"max_tokens": 5}}
    return imgkit.recipe({"image": {"base": "base:1"}, "serve": serve, "container": CONTAINER})


def test_the_run_line(imgkit, name):
    line = " ".join(imgkit("run", name, "--dry-run").stdout.replace("\\\n", "").split())
    for words in (
        "imgkit.url=http://127.0.0.1:8410",
        "-p 127.0.0.1:8410:80 -p 0.0.0.0:53:53/udp -p 127.0.0.1:9000:7000 -p 127.0.0.1:9001:7001",
        """--gpus '"device=GPU-1a,GPU-2b"'""",
        f"-v {imgkit.folder}/data:/data:ro,z",
        "--restart on-failure:5 --memory 1g --cpus 0.5",
    ):
        assert words in line
    assert "--entrypoint" not in line
    assert line.endswith(" --max_tokens 5")
    moved = imgkit("run", name, "--dry-run", "--port", "1", "--bind", "10.0.0.1").stdout
    assert "10.0.0.1:1:80" in moved
    assert "10.0.0.1:53:53/udp" in moved


@pytest.mark.engine
def test_the_engine_gets_what_the_line_gives_it(imgkit, name, busybox):
    workspace = Workspace(imgkit.folder, imgkit.environ())
    workspace.launched_image = lambda recipe: busybox
    launch = workspace.launch(workspace.recipe(name))
    (plan,), engine = launch.plans, connect(workspace.environ)
    created = creation.create(engine, plan, detach=False)
    ours = container_settings(created)
    line = docker_run_lines(launch).replace("docker run", "docker create", 1)
    subprocess.run(["sh"], input=line, text=True, check=True, capture_output=True)
    pasted = container_settings(plan.name)
    pasted["Config"]["Env"].remove("B=from the file")  # the client leaves it to the engine
    assert pasted == ours
    assert {"A='quotes stay'", "B=from the recipe"} <= set(ours["Config"]["Env"])
    assert ours["HostConfig"]["NanoCpus"] == 500_000_000
    assert ours["HostConfig"]["ReadonlyRootfs"]


def test_compose_reads_its_export(imgkit, name):
    exported = imgkit("export", name, "--format", "compose", "-o", "compose.yaml")
    assert "became your own ids" in exported.stderr
    command = [*compose_command(), "config", "--format", "json"]
    read = json.loads(subprocess.check_output(command, cwd=imgkit.folder))
    (service,) = read["services"].values()
    assert service["environment"]["A"] == "'quotes stay'"
    assert (service["restart"], service["cpus"], service["cpuset"]) == ("on-failure:5", 0.5, "0")
    assert service["read_only"]
    assert service["logging"] == CONTAINER["log"]
    assert [each["published"] for each in service["ports"]] == ["8410", "53", "9000", "9001"]
    assert service["volumes"][0]["bind"]["selinux"] == "z"
    assert (service["entrypoint"], service["command"]) == (None, ["--max_tokens", "5"])


def test_kubernetes_carries_what_it_can_and_names_the_rest(imgkit, name):
    exported = imgkit("export", name, "--format", "k8s")
    deployment, service = yaml.safe_load_all(exported.stdout)
    for each in (deployment, service):
        validate(each, "1.33", strict=True)
    pod = deployment["spec"]["template"]
    (container,) = pod["spec"]["containers"]
    assert container["resources"] == {"limits": {"memory": "1Gi", "cpu": "500m"}}
    assert ("command" in container, container["args"]) == (False, ["--max_tokens", "5"])
    assert container["securityContext"]["readOnlyRootFilesystem"]
    assert pod["metadata"]["annotations"] == {"team": "a $b"}
    assert pod["spec"]["hostAliases"] == [{"ip": "10.0.0.9", "hostnames": ["db"]}]
    assert [each["port"] for each in service["spec"]["ports"]] == [8410, 53, 9000, 9001]
    for key in ("restart", "cpuset", "log", "env_file", "hosts", "gpus"):
        assert f"'container.{key}' is left out" in exported.stderr


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("all", GpuRequest(-1)),
        ("2", GpuRequest(2)),
        ("count=all", GpuRequest(-1)),
        ("device=0", GpuRequest(0, ("0",))),
        ('"device=0,2"', GpuRequest(0, ("0", "2"))),
        ("device=0,2", GpuRequest(0, ("0", "2"))),
        ("device=0:1", GpuRequest(0, ("0:1",))),
        ('all,"capabilities=compute,utility"', GpuRequest(-1, (), "", ("compute", "utility"))),
        ("driver=nvidia,count=2", GpuRequest(2, (), "nvidia")),
        ("0,1", None),
        ("count=1,device=0", None),
        ("device=", None),
        ("many", None),
    ],
)
def test_gpus(text, wanted):
    assert parse_gpus(text) == wanted
    assert wanted is None or parse_gpus(str(wanted)) == wanted


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("80", ["80:80"]),
        ("2222:22", ["2222:22"]),
        ("127.0.0.1:81:80/tcp", ["127.0.0.1:81:80"]),
        ("[::1]:81:80", ["[::1]:81:80"]),
        ("1-2:3-4/udp", ["1:3/udp", "2:4/udp"]),
        *((bad, []) for bad in ("0:80", "80:70000", "1-2:3", "name:1:2", "1-5000", "")),
    ],
)
def test_ports(text, wanted):
    assert list(map(str, parse_ports(text) or ())) == wanted


def test_a_container_as_it_is_gets_nothing_from_its_target_or_server(imgkit):
    keys = {
        "target": "dcu",
        "image": {"base": "base:1"},
        "model": {"source": "hf://acme/tiny"},
        "serve": {"server": "vllm", "port": 81, "command": ["vllm", "serve", "acme/tiny"]},
        "container": {"as_is": True, "devices": ["vendor.example/card=0"]},
    }
    name = imgkit.recipe(keys)
    line = imgkit("run", name, "--dry-run").stdout
    assert "imgkit.model=acme/tiny" in line
    assert "--device vendor.example/card=0" in line
    assert not any(word in line for word in ("-e ", "--mount", "--network", "--entrypoint"))
    assert "container.gpus" in imgkit("run", name, "--dry-run", "--devices", "2", code=2).stderr
