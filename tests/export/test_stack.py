"""A stack as a Compose file and as Kubernetes objects."""

import json
import ssl
import threading
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import kubernetes_validate
import pytest

from builder.workspace import Workspace
from builder.workspace.state import needs
from tests.check import models
from tests.export.readers import compose, load_yaml
from tests.support.servers import private_certificate
from tests.targets import trees
from tests.up.stacks import on_a_card, write_stack
from tests.up.talkers import stack  # noqa: F401
from tests.up.traffic import KEY

ALIAS = 'a $HOME, ${B} $(C) "it\'s"'
TLS = {"cert": "tls.pem", "key": "tls.pem"}
KEYS = {"IMGKIT_GATEWAY_KEYS": "for-clients", "IMGKIT_SERVER_KEY": "for-servers"}


@pytest.fixture
def export(imgkit):
    imgkit.env |= {"HF_HUB_OFFLINE": "1", "HF_ENDPOINT": "http://127.0.0.1:9"}
    on_a_card(imgkit, "small", models.QWEN_1_5B)
    on_a_card(imgkit, "middle", models.QWEN3_8B)

    def exported(format, *flags, servers=("small", "middle"), code=0, **gateway):
        write_stack(imgkit, *servers, **gateway)
        result = imgkit("export", "prod", "--format", format, *flags, code=code, env=KEYS)
        assert not any(key in result.stdout for key in KEYS.values())
        return result

    return exported


def as_compose_reads(imgkit, text, check=True, **variables):
    imgkit.write("compose.yaml", text.encode())
    env = imgkit.environ(dict.fromkeys(KEYS) | variables)
    done = compose("config", cwd=imgkit.folder, env=env, check=check)
    return load_yaml(done.stdout)[0]["services"] if check else done.stderr


def test_only_the_gateway_has_a_port_and_the_clients_keys(imgkit, export):
    services = as_compose_reads(imgkit, export("compose", port=81).stdout, **KEYS)
    gateway = services.pop("prod")
    assert [(p["host_ip"], p["published"]) for p in gateway["ports"]] == [("127.0.0.1", "81")]
    assert KEYS.items() <= gateway["environment"].items()
    assert list(services) == ["prod-middle", "prod-small"]
    for server in services.values():
        assert server["environment"]["VLLM_API_KEY"] == "for-servers"
        assert "ports" not in server and "for-clients" not in json.dumps(server)


def test_a_gateway_that_strangers_reach_needs_its_keys(imgkit, export):
    text, inner = export("compose", bind="0.0.0.0").stdout, {"IMGKIT_SERVER_KEY": "a"}
    assert "IMGKIT_NO_KEY" not in text + export("k8s").stdout
    assert "IMGKIT_GATEWAY_KEYS" in as_compose_reads(imgkit, text, check=False, **inner)
    opened = export("compose", "--no-key", bind="0.0.0.0")
    assert "anyone who can reach 0.0.0.0" in opened.stderr
    gateway = as_compose_reads(imgkit, opened.stdout, **inner)["prod"]
    assert gateway["environment"]["IMGKIT_NO_KEY"] == "1"
    assert "IMGKIT_SERVER_KEY" in as_compose_reads(imgkit, opened.stdout, check=False)


def test_keys_that_would_travel_as_plain_text_get_a_warning(imgkit, export):
    imgkit.write("tls.pem", b"")
    warning = "keys travel as plain text"
    assert export("compose", bind="0.0.0.0").stderr.count(warning) == 1
    assert export("k8s").stderr.count(warning) == 1
    assert (
        warning not in export("compose").stderr + export("compose", bind="0.0.0.0", tls=TLS).stderr
    )


def test_servers_that_share_a_card_start_in_turn(imgkit, export):
    def waits(*flags):
        services = as_compose_reads(imgkit, export("compose", *flags).stdout, **KEYS)
        return {n: d["condition"] for n, d in services["prod-middle"].get("depends_on", {}).items()}

    assert waits("--hardware=h100-80g:2") == {}
    assert waits("--hardware=h100-80g:1") == {"prod-small": "service_healthy"}
    # This host's one card counts as free, since what holds it may be the stack itself.
    trees.nvidia_host(imgkit.folder / "host", used_mib=75_000)
    imgkit.write("imgkit.yaml", "version: 1\nhost_root: host\n")
    assert waits() == {"prod-small": "service_healthy"}


def test_the_objects_of_a_stack(export):
    servers = ({"recipe": "small", "replicas": 3, "aliases": [ALIAS]}, "middle")
    text = export("k8s", "--hardware=h100-80g:1", servers=servers, port=443, tls=TLS).stdout
    objects = {(each["kind"], each["metadata"]["name"]): each for each in load_yaml(text)}
    for each in objects.values():
        kubernetes_validate.validate(each, "1.33", strict=True)
    assert len(objects) == 8 and "gpu-memory-utilization" not in text

    def container(name):
        spec = objects["Deployment", name]["spec"]["template"]["spec"]["containers"][0]
        return spec | {"env": {e["name"]: e.get("value") or e["valueFrom"] for e in spec["env"]}}

    routes = json.loads(container("prod")["env"]["IMGKIT_ROUTES"].replace("$$", "$"))["servers"]
    small = {"models": ["small", ALIAS], "address": "prod-small.svc:8000", "health": "/health"}
    assert (list(routes), routes["small"]) == (["small", "middle"], small)
    assert objects["Service", "prod"]["spec"]["ports"][0]["port"] == 443
    assert "tls.pem" not in text and "secretName: prod-tls" in text
    gateway = objects["Deployment", "prod"]["spec"]["selector"]
    for name, replicas in (("prod-small", 3), ("prod-middle", 1)):
        spec, policy = (objects[kind, name]["spec"] for kind in ("Deployment", "NetworkPolicy"))
        assert spec["replicas"] == replicas
        assert policy["podSelector"] == spec["selector"]
        assert policy["ingress"] == [{"from": [{"podSelector": gateway}]}]
        assert container(name)["resources"]["limits"] == {"nvidia.com/gpu": 1}
        key = container(name)["env"]["VLLM_API_KEY"]["secretKeyRef"]
        assert key == {"name": "prod", "key": "IMGKIT_SERVER_KEY"}


def test_the_clusters_flags_go_to_every_server(export):
    flags = ("--fetch-weights", "--models-claim=models", "--volume-claim=imgkit-cache=cache")
    text = export("k8s", *flags, "--secret=keys", "--pull-secret=login").stdout
    counts = [text.count(each) for each in ("initContainers", "claimName: cache", "name: login")]
    assert counts == [2, 2, 3]
    assert "secret generic keys" in text


def test_prune_learns_of_every_image_and_model(imgkit, export):
    services = load_yaml(export("compose").stdout)[0]["services"].values()
    noted = {need.what for need in needs(Workspace(imgkit.folder, imgkit.environ())) if need.export}
    folders = {str(imgkit.folder / "models/acme" / name) for name in ("small", "middle")}
    assert {each["image"] for each in services} | folders <= noted


def named(name, **keys):
    return {"recipe": "small", "name": name, "set": {"serve.name": name, **keys}}


@pytest.mark.parametrize(
    ("flags", "servers", "message"),
    [
        (["systemd"], ["small"], "use --format compose or k8s"),
        (["compose", "--port=1"], ["small"], "write it in the stack's file"),
        (["k8s", "--replicas=2"], ["small"], "takes no --replicas"),
        (["k8s"], ["small", "small"], "two servers are named"),
        (["k8s"], ["small", {"recipe": "middle", "aliases": ["small"]}], "both serve the model"),
        (["k8s"], [named("a_b"), named("a-b")], "both be the host 'prod-a-b'"),
        (["compose"], [named("a") | {"replicas": 2}, named("a-2")], "both be the host"),
        (
            ["k8s", "--models-claim=c"],
            [named(name, **{"model.source": f"/{name}"}) for name in "ab"],
            "both be at / in the claim",
        ),
    ],
    ids=range(8),
)
def test_refusals(export, flags, servers, message):
    result = export(*flags, servers=servers, code=2)
    assert (result.stdout, message in result.stderr) == ("", True)


@pytest.mark.engine
def test_compose_serves_a_stack_and_lets_a_stream_end(imgkit, stack):  # noqa: F811
    def project(*arguments):
        env = imgkit.environ({"IMGKIT_SERVER_KEY": "in$ner"})
        return compose("-p", stack.name, *arguments, cwd=imgkit.folder, env=env).stdout

    def post(key=KEY, words=1):
        body = json.dumps({"model": ALIAS, "stream": True, "words": words}).encode()
        url = f"https://127.0.0.1:{stack.port}/v1/chat/completions"
        return client.open(Request(url, body, {"Authorization": f"Bearer {key}"}), timeout=60)

    stack.write("one", replicas=2, aliases=[ALIAS], tls=TLS)
    private_certificate(imgkit.folder / "stacks/tls.pem")
    trusting = ssl.create_default_context(cafile=imgkit.folder / "stacks/tls.pem")
    client = build_opener(ProxyHandler({}), HTTPSHandler(context=trusting))
    imgkit("build", stack.name)
    imgkit("export", stack.name, "--format=compose", "-o", "compose.yaml")
    project("up", "--detach", "--wait")

    assert len({post().headers["X-Container"] for _ in range(20)}) == 2
    with pytest.raises(OSError, match="401"):
        post("in$ner")
    assert len(imgkit("ps", stack.name, "--json").json()) == 3
    for flags in ((), ("--dry-run",)):
        assert "started by a Compose file" in imgkit("up", stack.name, *flags, code=1).stderr
    assert "nothing to go back to" in imgkit("rollback", stack.name, code=1).stderr
    said = imgkit("chat", stack.name, "Hello", "--api-key-env=IMGKIT_GATEWAY_KEYS").stdout
    assert "one" in said
    stream = post(words=60)
    ending = threading.Thread(target=project, args=["down", "--volumes"])
    ending.start()
    assert stream.read().endswith(b"[DONE]\n\n")
    ending.join()
    assert stack.containers() == []
