"""The BuildKit builder, through the buildx program: secrets, cache mounts and a registry cache."""

import atexit
import base64
import json
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast

from builder.common.errors import HostError
from builder.common.reporting import trace_program
from builder.dockerfile.context import Context
from builder.dockerfile.packing import tar_stream
from builder.dockerfile.plan import BuildPlan
from builder.engine.builders import BuildFailure, BuildLine, proxy_arguments
from builder.engine.buildx_output import OutputReader
from builder.engine.connection import Engine
from builder.engine.ecr import ecr_credentials, is_ecr
from builder.engine.lines import split_lines
from builder.site.references import Reference


def build_with_buildx(
    engine: Engine,
    plan: BuildPlan,
    context: Context,
    *,
    use_cache: bool,
    on_line: Callable[[BuildLine], None],
    cache: Reference | None = None,
    keeps_cache: bool = False,
) -> BuildFailure | None:
    """Build with buildx. `cache` is an image in a registry, whose layers are reused if they fit.

    `keeps_cache` makes the result such an image.
    """
    command, environ = _invocation(engine, plan, use_cache, cache, keeps_cache)
    reader = OutputReader(plan.dockerfile)
    with _running(command, environ, context) as process:
        for text in split_lines(cast(IO[bytes], process.stdout)):
            on_line(reader.read(text))
        code = process.wait()
    if code == 0:
        return None
    with engine.calling(f"build {plan.image}"):
        engine.api.ping()  # a lost engine is not a failed build
    return reader.failure(code)


def _invocation(
    engine: Engine, plan: BuildPlan, use_cache: bool, cache: Reference | None, keeps_cache: bool
) -> tuple[list[str], dict[str, str]]:
    """The command and its environment. Passwords go in the latter, as anyone can read a command."""
    if (program := find_buildx(engine)) is None:
        raise HostError(
            "buildx is not installed",
            fix="install Docker's buildx plugin, or put docker-buildx on PATH",
        )
    proxies = proxy_arguments(engine.environ)
    secrets = {f"IMGKIT_SECRET_{name.upper()}": name for name in plan.secrets}
    command = [
        *program,
        "build",
        "--progress=plain",
        "--load",
        f"--tag={plan.image}",
        f"--platform={plan.identity.platform}",
        *(f"--build-arg={name}" for name in proxies),
        *(f"--secret=id={name},env={variable}" for variable, name in secrets.items()),
    ]
    environ = {
        **engine.environ,
        **_engine_variables(engine),
        **proxies,
        **{variable: plan.secrets[name] for variable, name in secrets.items()},
        "BUILDX_NO_DEFAULT_ATTESTATIONS": "1",
    }
    if plan.network:
        command.append(f"--network={plan.network}")
    if keeps_cache:
        # The engine's own BuildKit can export no other kind, unless it stores images in containerd.
        command.append("--cache-to=type=inline")
    if not use_cache:
        command.append("--no-cache")
    elif cache:
        command.append(f"--cache-from=type=registry,ref={cache}")
        environ |= _cache_login(engine, cache.host)
    return [*command, "-"], environ


def find_buildx(engine: Engine) -> list[str] | None:
    path = engine.environ.get("PATH")
    if standalone := shutil.which("docker-buildx", path=path):
        return [standalone]
    if client := shutil.which("docker", path=path):
        version = [client, "buildx", "version"]
        trace_program(version)
        if subprocess.run(version, capture_output=True, env=engine.environ).returncode == 0:
            return [client, "buildx"]
    return None


def _engine_variables(engine: Engine) -> dict[str, str]:
    """Choose the BuildKit inside the engine: any other builder would not see its local bases."""
    if engine.is_local or not (context := engine.context):
        return {"DOCKER_HOST": engine.url, "DOCKER_CONTEXT": "", "BUILDX_BUILDER": "default"}
    # A remote context may hold certificates, so it goes by its name.
    return {"BUILDX_BUILDER": context}


def _cache_login(engine: Engine, host: str) -> dict[str, str]:
    """An ECR login for buildx, which finds stored ones itself. With none, it misses the cache."""
    if is_ecr(host):
        with suppress(HostError):
            pair = base64.b64encode(":".join(ecr_credentials(host, engine.environ)).encode())
            return {"DOCKER_AUTH_CONFIG": json.dumps({"auths": {host: {"auth": pair.decode()}}})}
    return {}


@contextmanager
def _running(
    command: list[str], environ: dict[str, str], context: Context
) -> Iterator["subprocess.Popen[bytes]"]:
    """Run buildx with `context` as its input. The process ends with the block, or with imgkit."""
    pipe = subprocess.PIPE
    trace_program(command)
    process = subprocess.Popen(
        command, env=environ, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT
    )
    faults: list[Exception] = []

    def feed(stdin: IO[bytes]) -> None:
        with suppress(BrokenPipeError), stdin:
            try:
                stdin.writelines(tar_stream(context))
            except BrokenPipeError:
                pass  # its own output says why
            except Exception as error:
                faults.append(error)
                process.kill()  # before it can take half a context for the whole

    feeder = threading.Thread(target=feed, args=[process.stdin], daemon=True)
    feeder.start()
    atexit.register(process.terminate)
    try:
        yield process
    finally:
        process.terminate()
        cast(IO[bytes], process.stdout).close()
        process.wait()
        atexit.unregister(process.terminate)
    if faults:
        raise faults[0]
