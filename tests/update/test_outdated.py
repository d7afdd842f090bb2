"""`imgkit outdated`, against the real registry, a scripted one and a double of the Hub."""

import json
import socket

import pytest

from builder import Workspace
from builder.dockerfile.lock import Lock, declaration
from builder.dockerfile.pins import Pins
from builder.update.newest import NewestBase, newest_base
from tests.support.images import docker, import_busybox
from tests.support.needs import free_port
from tests.support.registries import PASSWORD, log_in, shell_recipe
from tests.support.scripted_engine import CONTAINERD, scripted_engine
from tests.support.servers import private_certificate
from tests.update.scripted_registry import REFRESH_TOKEN, ScriptedRegistry, digest_of
from tests.weights.tiny_model import FILES

OLD = f"sha256:{'0' * 64}"


@pytest.fixture
def vendor(imgkit):
    imgkit.env |= {"no_proxy": "127.0.0.1", "DOCKER_CONFIG": imgkit.folder / ".docker"}
    with ScriptedRegistry("v0.9.0", "v0.10.0", "v0.11.0rc1", "v0.10.0-cu130", "latest") as registry:
        yield registry


def recipe(imgkit, base, name="mine", **keys):
    serve = {"server": "command", "command": ["true"]}
    return imgkit.recipe({"image": {"base": base}, "serve": serve, **keys}, name)


def lock(imgkit, name, digest, **models):
    declared = declaration(Workspace(imgkit.folder, {}).recipe(name))
    locked = Lock(models=models).with_image(name, name, declared, Pins(digest))
    imgkit.write("imgkit.lock", locked.text())


def found(imgkit, *arguments, code=0):
    rows = imgkit("outdated", *arguments, "--json", code=code).json()
    return [(each["recipe"], each["status"], each["latest"]) for each in rows]


@pytest.mark.engine
def test_a_real_registry_shows_a_newer_tag_and_a_moved_one(imgkit, busybox, registry):
    base = f"{registry.host}/vendor/{imgkit.unique}"

    def publish(image, tag):
        docker("tag", image, f"{base}:{tag}")
        docker("push", f"{base}:{tag}", env=imgkit.environ())

    publish(busybox, "v0.9.0")
    docker("pull", f"{base}:v0.9.0", env=imgkit.environ())
    name = shell_recipe(imgkit, f"{base}:v0.9.0")
    assert imgkit("outdated").stdout == "Everything is up to date\n"
    first = registry.digest(f"{base}:v0.9.0")
    later = import_busybox(f"{imgkit.unique}:later", {"made": imgkit.unique})
    for tag in ("v0.9.0", "v0.10.0"):
        publish(later, tag)
    docker("tag", busybox, f"{base}:v0.9.0")  # as on a host that pulled it last month
    moved = f"{base}:v0.9.0@{registry.digest(f'{base}:v0.9.0')}"
    assert found(imgkit) == [(name, "newer", f"{base}:v0.10.0"), (name, "moved", moved)]
    follow = f"imgkit update {name} --base={base}:v0.9.0\n"
    assert follow in imgkit("outdated").stdout
    lock(imgkit, name, first)
    assert follow in imgkit("outdated").stdout
    log_in(imgkit, registry.host, password="wrong")
    assert found(imgkit, code=1) == [(name, "failed", None)]


def test_every_page_is_read_with_one_token(imgkit, vendor):
    vendor.page_size, vendor.needs_token = 2, True
    recipe(imgkit, f"{vendor.host}/a:v0.9.0")
    assert "your login" in imgkit("outdated", code=1).stderr
    log_in(imgkit, vendor.host)
    vendor.seen.clear()
    result = imgkit("-v", "outdated", "--json")
    assert result.json() == [
        {
            "recipe": "mine",
            "what": "base",
            "current": f"{vendor.host}/a:v0.9.0",
            "latest": f"{vendor.host}/a:v0.10.0",
            "status": "newer",
            "message": "a newer tag of the same shape",
            "command": ["update", "mine"],
        }
    ]
    assert [path.startswith("/token") for path, _ in vendor.seen].count(True) == 1
    assert PASSWORD not in result.stderr


def test_a_stored_refresh_token_is_a_login(imgkit, vendor):
    vendor.needs_token = True
    config = {"auths": {vendor.host: {"identitytoken": REFRESH_TOKEN}}}
    imgkit.write(".docker/config.json", json.dumps(config))
    assert found(imgkit, recipe(imgkit, f"{vendor.host}/a:v0.9.0"))[0][1] == "newer"


def test_a_link_to_another_host_is_not_followed_there(imgkit, vendor):
    log_in(imgkit, vendor.host)
    with ScriptedRegistry() as other:
        vendor.page_size, vendor.link_start = 1, f"http://{other.host}"
        assert found(imgkit, recipe(imgkit, f"{vendor.host}/a:v0.9.0"))[0][1] == "newer"
    assert other.seen == []


@pytest.mark.parametrize(
    ("has_tls", "trust"),
    [(True, "site"), (True, "certs.d"), (True, "insecure"), (False, "insecure")],
)
def test_a_private_registry_is_trusted_only_as_the_site_or_the_engine_says(
    imgkit, tmp_path, monkeypatch, has_tls, trust
):
    monkeypatch.setattr("builder.engine.registry_http.is_loopback", lambda host: False)
    monkeypatch.setattr("builder.engine.registry_http._ENGINES_CERTIFICATES", [imgkit.folder])
    certificate = private_certificate(tmp_path / "key.pem") if has_tls else None
    with (
        ScriptedRegistry("1.0", "1.1", certificate=certificate) as harbor,
        scripted_engine(
            CONTAINERD | {"GET /images/": (404, {"message": "No such image"})}
        ) as engine,
    ):
        harbor.needs_token = True
        imgkit.env |= {"DOCKER_HOST": engine.url, "no_proxy": "127.0.0.1"}
        log_in(imgkit, harbor.host)
        recipe(imgkit, f"{harbor.host}/a:1.0")
        assert "insecure registries" in imgkit("outdated", code=1).stderr
        assert harbor.seen == []
        if trust == "site":
            imgkit.write("imgkit.yaml", f"version: 1\nca_bundle: {certificate}\n")
        elif trust == "certs.d":
            imgkit.write(f"{harbor.host}/ca.crt", certificate.read_bytes())
        else:
            listed = {"IndexConfigs": {harbor.host: {"Secure": False}}}
            engine.replies["GET /info"] = CONTAINERD["GET /info"] | {"RegistryConfig": listed}
        assert found(imgkit) == [("mine", "newer", f"{harbor.host}/a:1.1")]


def test_a_mirror_is_asked_and_the_recipes_own_name_is_kept(imgkit, vendor):
    origin = f"127.0.0.1:{free_port()}"
    imgkit.write("imgkit.yaml", f'version: 1\nmirrors: {{"{origin}": "{vendor.host}/copy"}}\n')
    recipe(imgkit, f"{origin}/a:v0.9.0")
    assert found(imgkit) == [("mine", "newer", f"{origin}/a:v0.10.0")]
    assert all(path.startswith("/v2/copy/a/") for path, _ in vendor.seen)


@pytest.mark.parametrize("hides_digests", [False, True])
def test_the_locks_digest_tells_whether_a_tag_has_moved(imgkit, vendor, hides_digests):
    vendor.hides_digests = hides_digests
    name = recipe(imgkit, f"{vendor.host}/a:latest")
    assert found(imgkit) == [(name, "unknown", None)]
    lock(imgkit, name, digest_of(vendor.manifests["latest"]))
    assert found(imgkit) == []
    lock(imgkit, name, OLD)
    now = digest_of(vendor.manifests["latest"])
    assert found(imgkit) == [(name, "moved", f"{vendor.host}/a:latest@{now}")]
    vendor.manifests["latest"]["manifests"] = [{"digest": OLD}]  # Podman locked one platform's
    assert found(imgkit) == []


def test_a_recipe_that_writes_a_digest_is_offered_one(imgkit, vendor):
    workspace = Workspace(imgkit.folder, imgkit.environ())
    for current, newest in (("v0.9.0", "v0.10.0"), ("v0.10.0", "v0.10.0")):
        loaded = workspace.recipe(recipe(imgkit, f"{vendor.host}/a:{current}@{OLD}", current))
        base = f"{vendor.host}/a:{newest}@{digest_of(vendor.manifests[newest])}"
        assert newest_base(workspace, loaded) == NewestBase(base)
        workspace = Workspace(imgkit.folder, imgkit.environ())
    assert found(imgkit, "v0.10.0") == [("v0.10.0", "moved", base)]
    assert found(imgkit, recipe(imgkit, f"{vendor.host}/a@{OLD}")) == [("mine", "unknown", None)]


def test_children_share_one_question_and_are_moved_through_their_parent(imgkit, vendor):
    recipe(imgkit, f"{vendor.host}/a:v0.9.0", "parent", abstract=True)
    for name in ("one", "two"):
        imgkit.write(f"recipes/{name}.yaml", "version: 1\nextends: parent\n")
    rows = imgkit("outdated", "--json").json()
    assert {each["recipe"]: each["command"][1] for each in rows} == {
        "one": "parent",
        "two": "parent",
    }
    assert ["tags/list" in path for path, _ in vendor.seen].count(True) == 1


def test_each_image_of_a_dockerfile_is_asked_for(imgkit, vendor):
    lines = f"FROM {vendor.host}/tools:v0.9.0\nFROM {vendor.host}/a:v0.9.0\n"
    imgkit.write("recipes/Dockerfile", lines)
    imgkit.recipe({"image": {"dockerfile": "Dockerfile"}, "serve": {"server": "image"}}, "mine")
    assert [(row["latest"], row["command"]) for row in imgkit("outdated", "--json").json()] == [
        (f"{vendor.host}/tools:v0.10.0", None),
        (f"{vendor.host}/a:v0.10.0", ["update", "mine"]),
    ]


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        ((503,), "HTTP 503"),
        ((429,), "try again later"),
        ((404,), "HTTP 404"),
        ((200, "<html>Log in to the guest network"), "not that of a registry"),
        ((200, {}), "not that of a registry"),
        ((200, {"tags": []}, {"Link": '</v2/a/tags/list?last=a>; rel="next"'}), "does not end"),
    ],
)
def test_a_wrong_answer_is_not_up_to_date_and_stops_no_other(imgkit, vendor, answer, error):
    with ScriptedRegistry() as broken:
        broken.answer = answer
        recipe(imgkit, f"{broken.host}/a:v0.9.0", "a")
        recipe(imgkit, f"{vendor.host}/a:v0.9.0", "b")
        result = imgkit("outdated", code=1)
    assert [line.split()[2] for line in result.stdout.splitlines()[1:]] == ["failed", "newer"]
    assert error in result.stderr


def test_a_silent_registry_and_a_closed_one_fail(imgkit, vendor, monkeypatch):
    monkeypatch.setattr("builder.engine.registry_http._TIMEOUT", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        recipe(imgkit, f"127.0.0.1:{silent.getsockname()[1]}/a:1", "a")
        recipe(imgkit, f"127.0.0.1:{free_port()}/a:latest", "b")
        assert found(imgkit, code=1) == [("a", "failed", None), ("b", "failed", None)]


def test_a_wrong_recipe_and_a_withdrawn_tag_are_named(imgkit, vendor):
    imgkit.recipe({"unknown": 1}, "broken")
    recipe(imgkit, f"{vendor.host}/a:v9.0.0")
    result = imgkit("outdated", code=2)
    assert "unknown key" in result.stderr and "has no tag 'v9.0.0'" in result.stderr


def test_a_tag_that_no_image_can_have_is_not_offered(imgkit, vendor):
    vendor.manifests |= {"v٩.٩.٩": {}, "v9.9.9\n": {}}
    assert found(imgkit, recipe(imgkit, f"{vendor.host}/a:v0.10.0")) == []


def test_a_model_is_compared_by_the_commit_that_would_be_served(imgkit, vendor, hub):
    base, first = f"{vendor.host}/a:v0.10.0", hub.refs["main"]
    recipe(imgkit, base, "pinned", model={"source": f"hf://acme/tiny@{first}"})
    name = recipe(imgkit, base, model={"source": "hf://acme/tiny"})
    imgkit("fetch", name)
    assert found(imgkit) == []
    second = hub.publish(FILES | {"README.md": b"new"})
    rows = imgkit("outdated", "--json").json()
    assert [(each["what"], each["current"], each["latest"], each["command"]) for each in rows] == [
        ("model", first, second, ["fetch", name, "--update"]),
        ("model", first, second, None),
    ]
    lock(imgkit, name, digest_of(vendor.manifests["v0.10.0"]), **{"hf://acme/tiny": second})
    assert found(imgkit, name) == []
    assert "HF_HUB_OFFLINE" in imgkit("outdated", name, env={"HF_HUB_OFFLINE": 1}, code=1).stderr


def test_a_hub_that_does_not_answer_leaves_the_base_reported(imgkit, vendor, monkeypatch):
    monkeypatch.setattr("builder.common.retry.PAUSES", ())
    imgkit.env["HF_ENDPOINT"] = f"http://127.0.0.1:{free_port()}"
    recipe(imgkit, f"{vendor.host}/a:v0.9.0", model={"source": f"hf://acme/tiny@{'a' * 40}"})
    assert [status for _, status, _ in found(imgkit, code=1)] == ["newer", "failed"]
