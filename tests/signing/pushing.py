"""What the tests of pushed images share: a push, plain cosign, and a host that has no image."""

import base64
import json
import shutil
import subprocess

from tests.support.images import docker
from tests.support.needs import program


def push(imgkit, *arguments, **options):
    [result] = imgkit("build", *arguments, "--push", "--json", **options).json()
    return result


def by_digest(result):
    return f"{result['image'].rpartition(':')[0]}@{result['digest']}"


def cosign(imgkit, command, *arguments, key="site"):
    """cosign as a user runs it, with no service."""
    if command.startswith("verify"):
        flags = ["--key", f"keys/{key}.pub", "--insecure-ignore-tlog"]
    else:
        flags = ["--key", f"keys/{key}.key", "--yes"]
        for name in ("signing-config", "trusted-root"):
            empty = subprocess.check_output([program("cosign"), name, "create"])
            flags += [f"--{name}", imgkit.write(f".{name}.json", empty)]
    words = [program("cosign"), command, *flags, *arguments]
    options = {"cwd": imgkit.folder, "env": imgkit.environ(), "text": True}
    done = subprocess.run(words, capture_output=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def signed_types(imgkit, image, key="site"):
    found = json.loads(cosign(imgkit, "verify", image, key=key))
    return sorted(each["critical"]["type"] for each in found)


def attested(imgkit, image, kind):
    envelope = json.loads(cosign(imgkit, "verify-attestation", "--type", kind, image))
    return json.loads(base64.b64decode(envelope["payload"]))["predicate"]


def held_images(imgkit):
    """The ids of the images of this test's recipe that the engine has, with a name or without."""
    label = f"label=org.opencontainers.image.title={imgkit.unique}"
    return set(docker("images", "--quiet", "--no-trunc", "--filter", label).split())


def as_another_host(imgkit, *, keeps_lock=False):
    for image in held_images(imgkit):
        docker("rmi", "--force", image)
    shutil.rmtree(imgkit.folder / ".state", ignore_errors=True)
    if not keeps_lock:
        (imgkit.folder / "imgkit.lock").unlink(missing_ok=True)


def stamp(image):
    return docker("run", "--rm", "--network=none", "--pull=never", image, "cat", "/made")
