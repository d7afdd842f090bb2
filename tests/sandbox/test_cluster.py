"""`imgkit export --format k8s` on a real Kubernetes of one node (make test-cluster)."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from tests.sandbox.nested import Sandbox
from tests.support.images import ROOT, busybox, docker
from tests.support.needs import program
from tests.support.servers import private_certificate
from tests.support.shipped import SHIPPED
from tests.up.talkers import stack  # noqa: F401
from tests.up.traffic import KEY

pytestmark = [pytest.mark.engine, pytest.mark.sandbox]

PAUSE = "docker.io/imgkit-test/pause:1"


class Cluster(Sandbox):
    def __init__(self, folder, visible):
        """`visible` is a folder of this host that pods may mount."""
        token, tools = os.urandom(16).hex(), Path(program("kubelet")).resolve().parents[1]
        (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        subprocess.run(["openssl", "genrsa", "-out", folder / "key.pem", "2048"], check=True)
        server = {"server": "https://127.0.0.1:6443", "insecure-skip-tls-verify": True}
        config = {
            "clusters": [{"name": "it", "cluster": server}],
            "users": [{"name": "it", "user": {"token": token}}],
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "current-context": "it",
        }
        (folder / "kubeconfig").write_text(json.dumps(config))
        options = [
            f"--volume={tools}:{tools}:ro",
            f"--env=PATH=/usr/sbin:/usr/bin:{tools}/bin",
            f"--env=PAUSE_IMAGE={PAUSE}",
            f"--env=KUBECONFIG={folder}/kubeconfig",
        ]
        super().__init__(visible, [Path(__file__).with_name("node.sh"), folder], options)

    def inside(self, *command):
        return ["docker", "exec", "--interactive", self.name, *command]

    def kubectl(self, *arguments, text=""):
        command = self.inside("kubectl", *arguments)
        return subprocess.run(command, input=text, capture_output=True, text=True)

    def add_image(self, name):
        archive = subprocess.check_output(["docker", "save", name])
        command = self.inside("ctr", "--namespace=k8s.io", "images", "import", "--local", "-")
        subprocess.run(command, input=archive, check=True)

    @contextmanager
    def beside(self, module, *arguments):
        """Runs a module of the tests on the node's network."""
        command = [*self.on_its_network, sys.executable, "-m", module, *arguments]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    running = Cluster(tmp_path_factory.mktemp("cluster"), tmp_path_factory.getbasetemp())
    try:
        running.wait_for(running.inside("kubectl", "get", "serviceaccount", "default"), 180)
        stopped = docker("create", busybox(), "sleep", "2147483647")
        pause = docker("commit", stopped, PAUSE)
        running.add_image(PAUSE)
        docker("rm", stopped)
        docker("rmi", pause)
        yield running
    finally:
        running.close()


def dry_run(cluster, text):
    flags = ("--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename=-")
    return cluster.kubectl("create", *flags, text=text)


@pytest.mark.parametrize("name", SHIPPED)
def test_the_api_server_accepts_each_shipped_recipe(imgkit, cluster, name):
    done = dry_run(cluster, imgkit("export", name, "--format=k8s").stdout)
    assert done.returncode == 0, done.stderr
    assert "created (server dry run)" in done.stdout


def test_the_api_server_accepts_the_pods_of_several_nodes(imgkit, cluster):
    """LeaderWorkerSet is an add-on that this cluster lacks, so its templates go by themselves."""
    nodes = ("--node=10.0.0.1,devices=8", "--node=10.0.0.2,devices=4")
    text = imgkit("export", "k100-qwen3-235b", "--format=k8s", *nodes).stdout
    objects = {each["kind"]: each for each in yaml.safe_load_all(text)}
    group = objects.pop("LeaderWorkerSet")["spec"]["leaderWorkerTemplate"]
    templates = [
        {"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": role}}
        | {"template": group[f"{role}Template"]}
        for role in ("leader", "worker")
    ]
    done = dry_run(cluster, yaml.safe_dump_all([*objects.values(), *templates]))
    assert (done.returncode, done.stdout.count("server dry run")) == (0, 3), done.stderr


def test_the_dry_run_refuses_what_a_schema_lets_through(imgkit, cluster):
    text = imgkit("export", "paddle-cpu-smollm2", "--format=k8s").stdout
    objects = list(yaml.safe_load_all(text))
    del objects[0]["spec"]["template"]["spec"]["volumes"]
    assert "volumeMounts[0].name: Not found" in dry_run(cluster, yaml.dump_all(objects)).stderr


def test_an_exported_recipe_becomes_ready_and_answers(imgkit, cluster, vllm_recipe):
    cluster.add_image(imgkit("build", vllm_recipe, "--json").json()[0]["image"])

    text = imgkit("export", vllm_recipe, "--format=k8s", "--port=8000").stdout
    secret = f"{{apiVersion: v1, kind: Secret, metadata: {{name: {vllm_recipe}}}, stringData: %s}}"
    for each in (secret % "{VLLM_API_KEY: ''}", text):
        assert cluster.kubectl("apply", "--filename=-", text=each).returncode == 0
    cluster.wait_for(cluster.inside("grep", "-r", "other hosts can reach", "/var/log/pods"))
    cluster.kubectl("apply", "--filename=-", text=secret % "{VLLM_API_KEY: its-key}")
    cluster.kubectl("delete", "pods", "--all", "--now")
    ready = cluster.kubectl("rollout", "status", f"deployment/{vllm_recipe}", "--timeout=150s")
    assert ready.returncode == 0, cluster.kubectl("describe", "nodes,pods").stdout

    address = cluster.kubectl("get", "service", vllm_recipe, "-o=jsonpath={.spec.clusterIP}").stdout
    ask = (
        "from builder.client import chat, http_transport;"
        f"print(*chat(http_transport('http://{address}:8000', 'its-key'), 'model', 'Hello'))"
    )
    answer = cluster.wait_for([*cluster.on_its_network, sys.executable, "-c", ask])
    assert answer.startswith("你好")


def test_a_stack_answers_through_its_gateway_and_rolls_under_load(imgkit, cluster, stack):  # noqa: F811
    def apply(says):
        settings = {"serve.name": "alone", "container.env.SAYS": says}
        alone = {"recipe": "chat", "name": "alone", "set": settings}
        stack.write(says, alone, replicas=2, tls={"cert": "absent", "key": "absent"})
        text = imgkit("export", front, "--format=k8s").stdout
        quick = text.replace("periodSeconds: 10", "periodSeconds: 1")
        done = cluster.kubectl("apply", "--warnings-as-errors", "--filename=-", text=quick)
        assert done.returncode == 0, done.stderr
        for name in (front, *servers):
            ready = cluster.kubectl("rollout", "status", f"deployment/{name}", "--timeout=80s")
            assert ready.returncode == 0, cluster.kubectl("describe", "pods").stdout

    def address(name):
        return cluster.kubectl("get", "service", name, "-o=jsonpath={.spec.clusterIP}").stdout

    front, servers = stack.name, [f"{stack.name}-{name}" for name in ("chat", "alone")]
    stack.write("one")
    for built in imgkit("build", front, "--json").json():
        cluster.add_image(built["image"])
    pem = private_certificate(imgkit.folder / "tls.pem")
    keys = (f"--from-literal=IMGKIT_{k}" for k in (f"GATEWAY_KEYS={KEY}", "SERVER_KEY=inner"))
    cluster.kubectl("create", "secret", "generic", front, *keys)
    cluster.kubectl("create", "secret", "tls", f"{front}-tls", f"--cert={pem}", f"--key={pem}")
    apply("one")

    services = (f"{name}.default.svc.cluster.local={address(name)}" for name in servers)
    with (
        cluster.beside("tests.sandbox.name_server", *services),
        cluster.beside("tests.sandbox.streams", address(front), str(stack.port)) as clients,
    ):
        assert clients.stdout.readline() == "one one\n"
        old = cluster.kubectl("get", "pods", "-o=name").stdout.split()
        apply("two")
        cluster.kubectl("wait", "--for=delete", *(pod for pod in old if "-chat-" in pod))
        words = json.loads(clients.communicate("")[0])
    assert set(words) == {"one", "two"}
