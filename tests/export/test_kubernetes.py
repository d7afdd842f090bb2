import re

import kubernetes_validate
import pytest

from builder.export.kubernetes.cluster import object_name
from builder.inside.ray_cluster import parse_options
from tests.export.readers import POD_IP, load_yaml, pods, read_pod

NODES = ("--node", "a,devices=8", "--node", "b,devices=4")


@pytest.fixture
def k8s(imgkit):
    def export(*arguments, code=0):
        result = imgkit("export", "--format", "k8s", *arguments, code=code)
        if code == 0:
            result.objects = load_yaml(result.stdout)
            result.pod = pods(result.stdout)[0]["spec"]
            result.container = result.pod["containers"][0]
            kubernetes_validate.validate(
                {"apiVersion": "v1", "kind": "Pod", "spec": result.pod}, "1.33", strict=True
            )
        return result

    return export


def test_a_neuron_deployment(k8s):
    found = k8s("inf2-qwen7b", "--port", 80)
    deployment, service = found.objects
    assert found.container["resources"] == {"limits": {"aws.amazon.com/neuron": 1}}
    assert found.pod["enableServiceLinks"] is False
    assert {"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": "50Gi"}} in found.pod[
        "volumes"
    ]
    probe = found.container["startupProbe"]
    allowed = probe["periodSeconds"] * probe["failureThreshold"]
    assert 1800 <= allowed < deployment["spec"]["progressDeadlineSeconds"]
    assert service["spec"]["selector"] == deployment["spec"]["template"]["metadata"]["labels"]
    assert service["spec"]["ports"] == [{"name": "http", "port": 80, "targetPort": "http"}]
    assert found.container["ports"] == [{"name": "http", "containerPort": 8000}]


@pytest.mark.parametrize(
    ("recipe", "resource", "scheduler"),
    [
        ("inf2-qwen7b", "aws.amazon.com/neuron", None),
        ("inf2-qwen32b", "aws.amazon.com/neuron", "my-scheduler"),  # 4 chips of 6
        ("trn1-llama70b", "aws.amazon.com/neuron", None),  # all 16
        ("k100-qwen3-moe", "hygon.com/dcu", None),
        ("paddle-qwen7b", "nvidia.com/gpu", None),
        ("aiak-llama3-8b", "baidu.com/a800_80g_cgpu", "volcano"),
    ],
)
def test_the_vendors_names(k8s, recipe, resource, scheduler):
    found = k8s(recipe)
    assert list(found.container["resources"]["limits"]) == [resource]
    assert found.pod.get("schedulerName") == scheduler


def test_the_site_renames_them_and_a_profile_outranks_its_target(imgkit, k8s):
    site = "version: 1\nkubernetes:\n  resources: {dcu: a.com/x, k100: hygon.com/hcu}\n"
    imgkit.write("imgkit.yaml", site + "  schedulers: {dcu: volcano}\n")
    found = k8s("k100-qwen3-moe")
    assert found.container["resources"] == {"limits": {"hygon.com/hcu": 4}}
    assert found.pod["schedulerName"] == "volcano"
    imgkit.write("imgkit.yaml", site.replace("k100", "k10O"))
    assert "did you mean 'k100'" in k8s("k100-qwen3-moe", code=2).stderr
    imgkit.write("imgkit.yaml", site.replace("a.com/x", "gpu"))
    assert "DOMAIN/NAME" in k8s("k100-qwen3-moe", code=2).stderr


def test_weights_and_a_cache_share_one_claim(k8s):
    claims = ("--volume-claim=imgkit-neuron-cache=pfs", "--volume-claim=imgkit-cache=pfs")
    found = k8s("inf2-qwen7b", "--models-claim=pfs", *claims)
    weights, cache, _, _ = found.container["volumeMounts"]
    assert found.pod["volumes"][0]["persistentVolumeClaim"] == {"claimName": "pfs"}
    assert len(found.pod["volumes"]) == 2
    assert weights["subPath"] == "deepseek-ai/DeepSeek-R1-Distill-Qwen-7B"
    assert (weights["readOnly"], cache["name"]) == (True, weights["name"])
    assert "starts empty" not in found.stderr


def test_weights_from_a_host_path(k8s):
    volume = k8s("inf2-qwen7b", "--models-dir", "/mnt/pfs").pod["volumes"][0]
    path = "/mnt/pfs/deepseek-ai/DeepSeek-R1-Distill-Qwen-7B"
    assert volume["hostPath"] == {"path": path, "type": "Directory"}


def test_the_key_and_the_recipes_secrets_are_required(k8s):
    flags = ("--set", "container.secrets=[HF_TOKEN]", "--secret=llm", "--pull-secret=ecr")
    found = k8s("inf2-qwen7b", *flags)
    assert [entry["valueFrom"]["secretKeyRef"] for entry in found.container["env"][-2:]] == [
        {"name": "llm", "key": "VLLM_API_KEY"},
        {"name": "llm", "key": "HF_TOKEN"},
    ]
    assert found.pod["imagePullSecrets"] == [{"name": "ecr"}]


def test_chosen_ids_become_a_count_and_are_renumbered(k8s):
    found = k8s("k100-qwen3-moe", "--devices", "4-7")
    assert {"name": "HIP_VISIBLE_DEVICES", "value": "0,1,2,3"} in found.container["env"]
    assert "device ids became a count" in found.stderr


@pytest.mark.parametrize(
    ("flag", "warning"),
    [
        ("--set=container.ulimits.memlock=unlimited", "ulimits (memlock) are left out"),
        ("--set=container.groups=[render]", "the group 'render'"),
        ("--set=container.user=app", "the user 'app'"),
        ("--set=container.security_opt=[seccomp=/p.json]", "the security option 'seccomp=/p.json'"),
        ("--set=container.network=none", "takes the place of 'none'"),
        ("--set=container.devices=[/dev/fuse]", "/dev/fuse is mounted, but"),
        ("--set=container.mounts=[cache:/cache]", "the volume 'cache' starts empty"),
        ("--set=container.privileged=true", "may use another pod's"),
        ("--devices=all", "so it asks for 1"),
        ("--bind=10.0.0.1", "--bind is left out"),
    ],
)
def test_what_a_pod_cannot_keep_is_reported(imgkit, flag, warning):
    command = ("export", "paddle-qwen7b", "--format=k8s")
    assert warning in imgkit(*command, flag).stderr
    assert warning not in imgkit(*command).stderr


def test_numeric_users_groups_and_privileges_are_kept(k8s):
    found = k8s("k100-qwen3-moe", "--set=container.user=1000:0", "--set=container.groups=[44]")
    assert found.pod["securityContext"] == {"supplementalGroups": [44]}
    assert found.container["securityContext"] == {
        "capabilities": {"add": ["SYS_PTRACE"]},
        "seccompProfile": {"type": "Unconfined"},
        "runAsUser": 1000,
        "runAsGroup": 0,
    }


def test_several_nodes_are_a_leader_worker_set_that_the_launcher_understands(k8s):
    found = k8s("k100-qwen3-235b", *NODES)
    group, service = found.objects
    leader, worker = pods(found.stdout)
    assert service["metadata"]["name"] != group["metadata"]["name"]  # the controller takes that one
    assert (
        service["spec"]["selector"] == leader["metadata"]["labels"] != worker["metadata"]["labels"]
    )
    assert "hostNetwork" not in leader["spec"]

    def launcher(pod):
        command = read_pod(pod, leader="set-0.set.default").command
        return parse_options(command[command.index("/opt/imgkit/ray_cluster.py") + 1 :])

    head, joiner = launcher(leader), launcher(worker)
    assert (head.address, head.gpus, head.nodes, head.expect) == (POD_IP, 8, 2, [])
    assert (joiner.address, joiner.gpus) == (POD_IP, 4)
    assert joiner.head == ("set-0.set.default", head.port)


def test_a_named_interface_needs_the_hosts_network(k8s):
    found = k8s("k100-qwen3-235b", *(f"{w},interface=ib0" if "," in w else w for w in NODES))
    assert (found.pod["hostNetwork"], found.pod["dnsPolicy"]) == (True, "ClusterFirstWithHostNet")


def test_workers_that_differ_are_refused(k8s):
    flags = (*NODES, "--node", "c,devices=8", "--set", "serve.pipeline_parallel=5")
    assert "these workers differ" in k8s("k100-qwen3-235b", *flags, code=2).stderr


def test_a_command_with_no_port_is_a_job(imgkit, k8s):
    serve = {"server": "command", "command": ["true"]}
    (job,) = k8s(imgkit.recipe({"image": {"base": "a"}, "serve": serve})).objects
    kubernetes_validate.validate(job, "1.33", strict=True)
    assert (job["kind"], job["spec"]["template"]["spec"]["restartPolicy"]) == ("Job", "Never")


def test_names_are_valid_for_a_service_and_stay_distinct():
    names = [object_name(n) for n in ("qwen1.5b", "7b", "模型", "模板", "A_b", "x" * 80, "x" * 81)]
    assert all(re.fullmatch(r"[a-z]([-a-z0-9]{0,42}[a-z0-9])?", name) for name in names)
    assert len(set(names)) == len(names)
