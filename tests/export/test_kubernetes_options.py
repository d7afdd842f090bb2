"""Replicas, requests, fetching the weights, and pods of the servers that need no Ray."""

import os
import subprocess
import sys

import pytest

from builder.plan.scripts import flag_values
from tests.export.readers import load_yaml, pods, read_pod
from tests.targets import trees
from tests.weights.fake_hub import FakeHub
from tests.weights.test_s3 import KEYS, moto  # noqa: F401

NODES = [word for n in "123" for word in ("--node", f"10.0.0.{n},devices=1")]


@pytest.fixture
def export(imgkit):
    def exported(parent, *flags, source="hf://acme/tiny", code=0):
        keys = {"extends": parent, "target": "cuda", "model": {"source": source}}
        return imgkit("export", imgkit.recipe(keys), "--format", "k8s", *flags, code=code)

    return exported


def run_fetch(result, folder, **env):
    """Runs the init container's own command here, with `folder` for its mount."""
    (init,) = pods(result.stdout)[0]["spec"]["initContainers"]
    program, uri, _, *rest = init["args"]
    env |= {each["name"]: each["value"] for each in init["env"] if "value" in each}
    env |= {"HOME": str(folder.parent), "AWS_EC2_METADATA_DISABLED": "true"}
    subprocess.run([sys.executable, "-c", program, uri, folder, *rest], env=env, check=True)
    return {file.name for file in folder.iterdir() if not file.name.startswith(".")}


def test_several_replicas_roll_with_no_spare_card_and_end_their_requests(export):
    one, three = (load_yaml(export("vllm-cuda", "--replicas", n).stdout)[0]["spec"] for n in (1, 3))
    assert one["strategy"] == {"type": "Recreate"}
    assert three["strategy"]["rollingUpdate"] == {"maxSurge": 0, "maxUnavailable": 1}
    pod = three["template"]["spec"]
    assert pod["terminationGracePeriodSeconds"] > 300
    assert "preStop" in pod["containers"][0]["lifecycle"]


def test_replicas_and_requests(export):
    text = export("vllm-cuda", "--replicas", 3, "--memory-request", "20g").stdout
    assert load_yaml(text)[0]["spec"]["replicas"] == 3
    resources = pods(text)[0]["spec"]["containers"][0]["resources"]
    assert resources["requests"] == {"cpu": "2000m", "memory": "20Gi"}
    too_much = ("--cpu-request", 4, "--set", "container.cpus=2")
    assert "above its limit" in export("vllm-cuda", *too_much, code=2).stderr


def test_a_pod_fetches_from_the_hub_once(export, imgkit, tmp_path):
    files = dict.fromkeys(("config.json", "model.safetensors", "pytorch_model.bin"), b"{}")
    with FakeHub(files) as hub:
        imgkit.write(
            "imgkit.yaml", f"version: 1\nmirrors: {{'https://huggingface.co': '{hub.url}'}}"
        )
        result = export("vllm-cuda", "--fetch-weights")
        assert run_fetch(result, tmp_path / "m") == {"config.json", "model.safetensors"}
    assert run_fetch(result, tmp_path / "m") == {"config.json", "model.safetensors"}
    assert "HF_TOKEN" not in result.stdout  # a mirror gets no token
    assert {"name": "weights", "emptyDir": {}} in pods(result.stdout)[0]["spec"]["volumes"]


def test_a_pod_fetches_from_s3(export, moto, tmp_path):  # noqa: F811
    moto.start_afresh()
    moto.put({"config.json": b"{}"})
    endpoint = ("--set", f"container.env.AWS_ENDPOINT_URL={moto.url}")
    result = export("vllm-cuda", "--fetch-weights", *endpoint, source=f"s3://{moto.bucket}/tiny")
    assert run_fetch(result, tmp_path / "m", **KEYS) == {"config.json"}


def test_only_the_fetch_writes_to_the_claim(export):
    spec = pods(export("llamacpp-cuda", "--fetch-weights", "--models-claim", "c").stdout)[0]["spec"]
    (init,), (server,) = spec["initContainers"], spec["containers"]
    assert init["volumeMounts"][0] | {"readOnly": True} == server["volumeMounts"][0]
    assert "readOnly" not in init["volumeMounts"][0]
    assert init["image"].startswith("docker.io/library/python:")
    assert "only hf://" in export("vllm-cuda", "--fetch-weights", source="/m", code=2).stderr


@pytest.mark.parametrize(("folder", "in_claim"), [("models/gguf", "gguf/"), ("elsewhere", "")])
def test_each_part_of_a_gguf_file_comes_from_the_claim(export, imgkit, folder, in_claim):
    parts = [imgkit.write(f"{folder}/m-0000{n}-of-00002.gguf", "") for n in (1, 2)]
    text = export("llamacpp-cuda", "--models-claim", "c", source=str(parts[0])).stdout
    mounts = pods(text)[0]["spec"]["containers"][0]["volumeMounts"]
    assert [each["subPath"] for each in mounts[:2]] == [in_claim + part.name for part in parts]
    assert "hostPath" not in text


@pytest.mark.parametrize(
    ("server", "flag"), [("vllm", "master-addr"), ("sglang", "dist-init-addr")]
)
def test_workers_learn_their_rank_and_leader_from_the_set(export, server, flag):
    text = export(f"{server}-cuda", "--set", "serve.pipeline_parallel=3", *NODES).stdout
    assert "10.0.0." not in text
    given = flag_values(read_pod(pods(text)[2], leader="leader", index=2).command)
    assert (given["node-rank"], given[flag].partition(":")[0]) == ("2", "leader")


def test_a_server_that_lists_every_address_is_refused(export):
    result = export(
        "fastdeploy-cuda", "--set", "serve.tensor_parallel=3", "--no-key", *NODES, code=2
    )
    assert "every node's address" in result.stderr


def test_a_pod_of_twelve_cards_names_the_flag_that_splits_it(imgkit):
    assert "--node" in imgkit("export", "k100-qwen3-235b", "--format", "k8s").stderr
    assert "--node" not in imgkit("export", "k100-qwen3-moe", "--format", "k8s").stderr


def test_a_privileged_pod_uses_the_cards_that_it_was_given(imgkit, tmp_path):
    flags = ("--format=k8s", "--set=container.privileged=true")
    pod = read_pod(pods(imgkit("export", "aiak-llama30b", *flags).stdout)[0])
    assert "CUDA_VISIBLE_DEVICES" not in pod.env
    trees.script(tmp_path, "nvidia-smi", '[ "$2" = GPU-a,GPU-b ] && printf "4\\n6\\n"')
    env = {"PATH": f"{tmp_path}:{os.defpath}", "NVIDIA_VISIBLE_DEVICES": "GPU-a,GPU-b"}
    command = [*pod.command[:4], "printenv", "CUDA_VISIBLE_DEVICES"]
    assert subprocess.check_output(command, env=env) == b"4,6\n"
