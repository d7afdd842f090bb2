"""How the container starts and stops, finds its servers, and takes its certificate."""

import json
import ssl
import subprocess
import threading

import pytest

from tests.gateway.rig import KEY, Reply, wait_for
from tests.support.images import docker
from tests.support.needs import program

pytestmark = pytest.mark.engine


def new_pair(folder, name):
    """A certificate and its key, which only their owner may read."""
    cert, key = folder / f"{name}.crt", folder / f"{name}.key"
    words = f"req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name}"
    command = [program("openssl"), *words.split(), "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    cert.write_text(cert.read_text().rstrip())
    key.chmod(0o600)
    return cert, key


def mounts(cert, key):
    files = {"cert": cert, "key": key}
    return [f"--volume={path}:/etc/gateway/{name}.pem:ro" for name, path in files.items() if path]


def trusting(cert):
    context = ssl.create_default_context(cafile=cert)
    context.check_hostname = False
    return context


def set_certificate(gateway, cert, key):
    pem = f"--env=IMGKIT_PEM={cert.read_text()}\n{key.read_text()}"
    command = ["docker", "exec", pem, gateway.id, "/opt/imgkit/gateway/set-certificate.sh"]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_certificate_is_renewed_with_no_restart(new_gateway, new_upstream, tmp_path):
    old, new = new_pair(tmp_path, "old"), new_pair(tmp_path, "new")
    gateway = new_gateway(*mounts(*old), GATEWAY_KEYS=KEY)
    gateway.route({"one": None})
    assert gateway.post().error == (400, "tls_required")
    gateway.tls = trusting(old[0])
    held = gateway.send()

    refused = set_certificate(gateway, new[0], old[1])
    assert refused.returncode == 2
    assert "does not belong" in refused.stderr
    assert gateway.get("/health").status == 200

    assert set_certificate(gateway, *new).returncode == 0
    with pytest.raises(ssl.SSLCertVerificationError):
        gateway.get("/health")
    gateway.tls = trusting(new[0])
    gateway.tls.maximum_version = ssl.TLSVersion.TLSv1_2
    gateway.route({"one": new_upstream().open().address})
    assert gateway.post().status == Reply.read(held).status == 200
    assert "tls.pem" not in docker("diff", gateway.id)


def test_bad_settings_stop_the_start(new_gateway, tmp_path):
    (cert, key), (_, other) = new_pair(tmp_path, "a"), new_pair(tmp_path, "b")
    for flags, complaint in [
        (mounts(cert, other), "the TLS key does not belong to the certificate"),
        (mounts(key, key), "the TLS certificate cannot be read"),
        (mounts(cert, cert), "the TLS key cannot be read"),
        (mounts(cert, None), "TLS needs two files"),
        (["--env=IMGKIT_MAX_BODY=64MB"], "IMGKIT_MAX_BODY is not a size"),
    ]:
        gateway = new_gateway(*flags)
        assert docker("wait", gateway.id) == "2"
        assert f"error: {complaint}\n  fix: " in gateway.log()


def test_servers_are_found_by_name(new_gateway, network, busybox, request):
    serve = "mkdir /www && echo found >/www/metrics && httpd -f -h /www"
    names = (f"--network={network.name}", "--network-alias=chat.team.svc.cluster.local")
    server = docker("run", "--detach", *names, busybox, "sh", "-c", serve)
    request.addfinalizer(lambda: docker("rm", "--force", server))
    hosts = {"by-id": server[:12], "service": "chat.svc"}
    routes = {"servers": {n: {"models": [], "address": f"{host}:80"} for n, host in hosts.items()}}
    search = ("--dns-search=team.svc.cluster.local", "--dns-search=svc.cluster.local")
    gateway = new_gateway(*search, GATEWAY_KEYS=KEY, ROUTES=json.dumps(routes))
    wait_for(lambda: gateway.get("/metrics/by-id").body == b"found\n")
    assert gateway.get("/metrics/service").body == b"found\n"


def test_workers_have_no_privileges(gateway):
    listing = (
        "for p in /proc/[0-9]*; do grep -qs '^nginx: worker' $p/cmdline && cat $p/status; done"
    )
    lines = gateway.shell(f"{listing}; true").splitlines()
    facts = {
        " ".join(line.split()) for line in lines if line.startswith(("Uid", "CapEff", "NoNew"))
    }
    assert facts == {"Uid: 33 33 33 33", "CapEff: 0000000000000000", "NoNewPrivs: 1"}


def test_an_idle_gateway_stops_cleanly_and_starts_again(new_gateway):
    gateway = new_gateway(GATEWAY_KEYS=KEY)
    gateway.route({"one": None})
    docker("stop", gateway.id)
    assert gateway.inspect("{{.State.ExitCode}}") == "0"
    docker("start", gateway.id)
    gateway.wait_until_started()
    assert gateway.get("/v1/models/m").status == 200


def test_sigterm_lets_a_stream_finish(new_gateway, new_upstream):
    gateway, upstream, go_on = new_gateway(GATEWAY_KEYS=KEY), new_upstream(), threading.Event()

    def stream(request):
        request.begin_stream()
        go_on.wait()
        request.chunk(b"the end")
        request.chunk(b"")

    upstream.answer = stream
    gateway.route({"one": upstream.open().address, "away": {"models": ["held"], "address": None}})
    streaming, held = gateway.send(), gateway.send(body={"model": "held"})
    wait_for(lambda: upstream.requests and gateway.held())
    docker("kill", "--signal=TERM", gateway.id)
    assert Reply.read(held).error == (503, "closing")
    wait_for(lambda: not gateway.is_listening())
    go_on.set()
    assert Reply.read(streaming).body == b"the end"
    assert docker("wait", gateway.id) == "0"
