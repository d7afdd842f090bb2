"""An endpoint's whole life, on the real engine and a real registry."""

import json
import re

import pytest
import requests
from moto.core import DEFAULT_ACCOUNT_ID

from builder.engine import ecr
from builder.engine.manifests import DOCKER_MANIFEST, has_docker_manifest, tag_as_docker_manifest
from builder.sagemaker import upload
from builder.site.references import parse_reference
from tests.sagemaker.fake_aws import BUCKET, REGION, ROLE
from tests.support.images import docker
from tests.support.keys import use_site
from tests.support.registries import PASSWORD, USER, Registry, log_in
from tests.weights.fake_hub import FakeHub
from tests.weights.tiny_model import FILES, safetensors

pytestmark = pytest.mark.engine

CREATE = ["CreateModel", "CreateEndpointConfig"]
REMOVE = ["DeleteEndpointConfig", "DeleteModel"]
UPDATE = ("--set", "container.env.A=1")
HEADS = "Total number of attention heads (40) must be divisible by tensor parallel size (6)"


@pytest.fixture
def registry(imgkit, tmp_path, monkeypatch):
    """It passes for ECR, so moto is asked for its repositories and for a login."""
    registry = Registry(tmp_path / "registry")
    log_in(imgkit, registry.host)
    parts = {"account": DEFAULT_ACCOUNT_ID, "region": REGION, "fips": "", "dual_stack": ""}
    monkeypatch.setattr(ecr, "_HOST", re.compile(re.escape(registry.host)))
    monkeypatch.setattr(ecr, "_parse", lambda host: parts)
    yield registry
    registry.close()


@pytest.fixture
def deploy(imgkit, aws, registry, write_recipe):
    imgkit.write("model/config.json", "{}")
    imgkit.write("model/model.safetensors", safetensors(1024))
    imgkit.write("model/.env", "never uploaded")
    name = write_recipe(model={"source": "../model"}, serve={"command": ["true"], "port": 8000})
    places = ("--instance=ml.m5.xlarge", f"--repository={registry.host}/{name}", f"--role={ROLE}")
    return lambda *flags, code=0: imgkit("sagemaker", "deploy", name, *places, *flags, code=code)


def left(aws, name):
    client = aws.client("sagemaker")
    lists = {"Endpoint": "endpoints", "EndpointConfig": "endpoint_configs", "Model": "models"}
    return [
        field
        for field, call in lists.items()
        for each in getattr(client, f"list_{call}")()[f"{field}s"]
        if name in each[f"{field}Name"]
    ]


def test_create_repeat_update_and_delete(imgkit, aws, registry, deploy):
    name, first = imgkit.unique, deploy("--json")
    assert "costs money" in first.stderr
    made = first.json()
    assert made["status"] == "created"
    assert "CreateRepository" in (changes := aws.changes())
    assert changes[-3:] == [*CREATE, "CreateEndpoint"]
    prefix = made["weights"].removeprefix(f"s3://{BUCKET}/")
    stored = aws.client("s3").list_objects_v2(Bucket=BUCKET, Prefix=prefix)["Contents"]
    assert [each["Key"].removeprefix(prefix) for each in stored] == [
        "config.json",
        "model.safetensors",
    ]
    assert manifest(registry, made["image"])["mediaType"] == DOCKER_MANIFEST
    planned = deploy("--dry-run").json()["create_model"]
    model = aws.client("sagemaker").describe_model(ModelName=planned["ModelName"])
    assert model["PrimaryContainer"] == planned["PrimaryContainer"]

    registry.requests.clear()
    imgkit.env["DOCKER_HOST"] = "unix:///no/engine"
    assert deploy("--json").json() == made | {"status": "unchanged"}
    assert aws.changes() + registry.writes() == []

    assert deploy("--json", *UPDATE).json()["status"] == "updated"
    assert aws.changes() == [*CREATE, "UpdateEndpoint", *REMOVE]
    assert imgkit("sagemaker", "status", name, "--json").json()["status"] == "InService"

    others = {"ExecutionRoleArn": ROLE, "PrimaryContainer": {"Image": "theirs"}}
    aws.client("sagemaker").create_model(ModelName=f"{name}-theirs", **others)
    assert len(imgkit("sagemaker", "delete", name, "--json").json()["removed"]) == 3
    assert left(aws, name) == ["Model"]
    assert "no endpoint" in imgkit("sagemaker", "status", name, code=1).stderr


@pytest.mark.stack
@pytest.mark.long
def test_a_site_with_trusted_keys_deploys_only_a_signed_digest(imgkit, aws, registry, deploy):
    in_the_sites = f"--repository={registry.host}/team/{imgkit.unique}"
    use_site(imgkit, registry)
    unsigned = deploy("--json", in_the_sites).json()["image"]
    aws.changes()
    use_site(imgkit, registry, trusted=["site"])
    assert "no signed" in deploy(in_the_sites, code=1).stderr
    assert aws.changes() == []
    use_site(imgkit, registry, key="site", trusted=["site"])
    image = deploy("--json", in_the_sites).json()["image"]
    assert image == f"{unsigned.rpartition(':')[0]}@{registry.digest(unsigned)}"
    assert len(imgkit("verify", image, "--json").json()["attestations"]) == 2
    use_site(imgkit, registry, trusted=["site"])
    assert deploy("--json", in_the_sites).json()["status"] == "unchanged"


def test_a_failure_is_explained_and_leaves_only_what_served(imgkit, aws, deploy):
    aws.failure, aws.log = "The primary container did not pass the ping health check.", [HEADS]
    error = deploy(code=1).stderr.partition("error:")[2]
    assert all(text in error for text in (aws.failure, f"| {HEADS}", "[heads-not-divisible]"))
    assert left(aws, imgkit.unique) == []
    assert imgkit("sagemaker", "logs", imgkit.unique, "--tail=1").stdout == f"{HEADS}\n"

    aws.failure = None
    deploy()
    served = imgkit("sagemaker", "status", imgkit.unique, "--json").json()["config"]
    aws.failure = "It did not pass."
    assert "still serves as before" in deploy(*UPDATE, code=1).stderr
    assert imgkit("sagemaker", "status", imgkit.unique, "--json").json()["config"] == served
    assert left(aws, imgkit.unique) == ["Endpoint", "EndpointConfig", "Model"]


def test_ctrl_c_leaves_nothing_unsaid(imgkit, aws, deploy, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("builder.sagemaker.logs.EndpointLog.new_lines", interrupt)
        said = deploy(code=130).stderr
    assert "is Creating, and `deploy` waits for it again; it costs money until" in said
    assert left(aws, imgkit.unique) == ["Endpoint", "EndpointConfig", "Model"]
    imgkit("sagemaker", "delete", imgkit.unique)
    assert left(aws, imgkit.unique) == []

    def before_creating(_, call):
        if call.endswith("CreateEndpoint"):
            interrupt()

    monkeypatch.setattr("builder.sagemaker.account.trace", before_creating)
    deploy(code=130)
    assert left(aws, imgkit.unique) == []


def test_an_endpoint_that_is_not_ours_is_left_alone(imgkit, aws, deploy):
    client, name = aws.client("sagemaker"), imgkit.unique
    requests = deploy("--dry-run").json()
    for call, arguments in requests.items():
        getattr(client, call)(**arguments | {"Tags": []})
    aws.changes()
    assert "imgkit did not make" in deploy(code=2).stderr
    assert "imgkit did not make" in imgkit("sagemaker", "delete", name, code=2).stderr
    assert aws.changes() == []


def test_an_upload_goes_on_where_it_stopped(imgkit, aws, deploy, monkeypatch):
    monkeypatch.setattr(upload, "PART_SIZE", 5 << 20)
    monkeypatch.setattr("builder.common.parallel.WORKERS", 1)
    content, parts = safetensors(12 << 20), []
    imgkit.write("model/model.safetensors", content)

    def count(_, call):
        parts.extend([call] * call.endswith("UploadPart"))
        if parts == [call] * 3:
            raise KeyboardInterrupt

    monkeypatch.setattr("builder.sagemaker.account.trace", count)
    deploy(code=130)
    prefix = deploy("--json").json()["weights"].removeprefix(f"s3://{BUCKET}/")
    assert len(parts) == 4  # three of the file, and the one that was cut off
    stored = aws.client("s3").get_object(Bucket=BUCKET, Key=f"{prefix}model.safetensors")
    assert stored["Body"].read() == content


def test_a_locked_model_that_the_bucket_has_is_not_fetched(imgkit, deploy):
    source = ("--set", "model.source=hf://acme/tiny")
    with FakeHub(FILES) as hub:
        imgkit.env |= {"HF_ENDPOINT": hub.url, "no_proxy": "127.0.0.1"}
        deploy(*source)
    lock = {"version": 1, "models": {"hf://acme/tiny": hub.refs["main"]}}
    imgkit.write("imgkit.lock", json.dumps(lock))
    (imgkit.folder / "models").rename(imgkit.folder / "away")
    assert deploy(*source, "--json").json()["status"] == "unchanged"


def manifest(registry, image, body=None):
    reference = parse_reference(image)
    url = f"http://{registry.host}/v2/{reference.path}/manifests/{reference.tag}"
    options = {"auth": (USER, PASSWORD), "timeout": 30}
    if body is None:
        return requests.get(url, headers={"Accept": DOCKER_MANIFEST}, **options).json()
    reply = requests.put(url, json=body, headers={"Content-Type": body["mediaType"]}, **options)
    assert reply.ok, reply.text
    size = len(reply.request.body)
    return {
        "mediaType": body["mediaType"],
        "size": size,
        "digest": reply.headers["Docker-Content-Digest"],
    }


@pytest.mark.parametrize("suffix", ["", "-as-built"])
def test_a_foreign_image_is_neither_deployed_nor_replaced(
    imgkit, aws, registry, deploy, busybox, suffix
):
    image = deploy("--dry-run").json()["create_model"]["PrimaryContainer"]["Image"] + suffix
    docker("tag", busybox, image)
    docker("push", image, env=imgkit.environ())
    registry.requests.clear()
    assert "imgkit did not build it" in deploy(code=1).stderr
    assert registry.writes() == [] and "CreateModel" not in aws.changes()


def test_an_oci_index_becomes_a_docker_manifest_of_the_same_image(imgkit, registry, deploy):
    image = deploy("--json").json()["image"]
    repository, original = image.rpartition(":")[0], manifest(registry, image)
    names = {
        "docker.distribution.manifest.v2": "oci.image.manifest.v1",
        "docker.container.image.v1": "oci.image.config.v1",
        "docker.image.rootfs.diff.tar.gzip": "oci.image.layer.v1.tar+gzip",
    }
    text = re.sub("|".join(names), lambda found: names[found[0]], json.dumps(original))
    one = manifest(registry, f"{repository}:one", json.loads(text))
    platforms = [
        {"os": each, "architecture": arch} for each, arch in (("unknown",) * 2, ("linux", "amd64"))
    ]
    index = {"schemaVersion": 2, "mediaType": "application/vnd.oci.image.index.v1+json"}
    manifest(
        registry,
        f"{repository}:oci",
        index | {"manifests": [one | {"platform": p} for p in platforms]},
    )

    pushed, environ = parse_reference(f"{repository}:oci"), imgkit.environ()
    assert not has_docker_manifest(pushed, environ)
    tag_as_docker_manifest(pushed, "docker", "linux/amd64", environ)
    assert manifest(registry, f"{repository}:docker") == original
    docker("pull", f"{repository}:docker", env=environ)


def test_another_model_of_the_same_name_does_not_delete_the_endpoint(imgkit, aws, deploy):
    name = imgkit.unique
    own = imgkit.folder / "base" / name
    own.parent.mkdir()
    (imgkit.folder / "model").rename(own)
    deploy(f"--set=model.source={own}")
    refused = imgkit("sagemaker", "delete", f"hf://someone-else/{name}", code=2)
    assert "serves another model" in refused.stderr
    assert len(left(aws, name)) == 3
    imgkit("sagemaker", "delete", own)
    assert left(aws, name) == []
