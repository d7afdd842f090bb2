"""A launch as a POSIX shell script."""

from collections.abc import Iterator

from builder.export.document import (
    Export,
    demanded_secrets,
    header,
    host_needs,
    host_warnings,
    is_local_image,
    secret_source,
)
from builder.launch.docker_run import docker_run_line, shell_word
from builder.plan.launch import Launch, LaunchPlan

_HAS_CHOSEN = (
    '{{with .HostConfig.LogConfig}}{{if or (ne .Type "json-file") (index .Config "max-size")}}'
    "yes{{end}}{{end}}"
)


def write_script(launch: Launch) -> Export:
    addresses = [plan.node.address for plan in launch.plans if plan.node]
    if len(addresses) > 1:
        usage = "Run it on each node, in any order, with that node's address as its first argument."
        body = list(_choose_node(launch, addresses))
    else:
        usage = "Its arguments go to `docker run`, such as --detach."
        body = list(_start(launch.plans[0], detach=False))
    opening = "#!/bin/sh\n" + header(launch, [usage, *host_needs(launch)])
    lines = ["set -eu", "", *_checks(launch), *body]
    return Export(opening + "\n".join(lines) + "\n", tuple(host_warnings(launch)))


def _checks(launch: Launch) -> Iterator[str]:
    for name in demanded_secrets(launch):
        source = secret_source(launch, name)
        use = ": " if source == name else f"export {name}="
        yield f'{use}"${{{source}:?export it first}}"'
    if is_local_image(launch.plans[0]):
        why = "is in no registry" if launch.plans[0].may_pull else "has no digest"
        yield f"# The image {why}: stop here if it is missing, and pull no stranger's."
        yield f"docker image inspect {shell_word(launch.plans[0].image)} >/dev/null"
        yield ""


def _choose_node(launch: Launch, addresses: list[str]) -> Iterator[str]:
    yield 'case "${1-}" in'
    for rank, (plan, address) in enumerate(zip(launch.plans, addresses, strict=True)):
        yield f"{address}) # {'worker' if rank else 'head'}"
        yield "  shift"
        yield from (f"  {line}" for line in _start(plan, detach=True))
        yield "  ;;"
    yield "*)"
    yield f'  echo "usage: $0 {"|".join(addresses)} [OPTIONS OF docker run]" >&2'
    yield "  exit 2"
    yield "  ;;"
    yield "esac"


def _choose_rotation(plan: LaunchPlan) -> Iterator[str]:
    yield "# Rotate the log, unless you or the engine chose otherwise. Only a container shows that."
    yield f"trial=$(docker create --entrypoint none {shell_word(plan.image)})"
    yield f"""chosen=$(docker inspect --format '{_HAS_CHOSEN}' "$trial")"""
    yield 'docker rm --volumes "$trial" >/dev/null'
    yield 'case "$chosen $*" in yes* | *--log-*) rotate= ;; *) rotate=yes ;; esac'


def _start(plan: LaunchPlan, *, detach: bool) -> Iterator[str]:
    yield f"docker rm {plan.name} >/dev/null 2>&1 || true # only if it has stopped"
    ours = dict(plan.log_options.items() - plan.log.options.items())
    only_if: dict[tuple[str, ...], str] = {
        ("--log-opt", f"{k}={v}"): "rotate" for k, v in ours.items()
    }
    if only_if:
        yield from _choose_rotation(plan)
    rest = docker_run_line(plan, detach=detach, only_if=only_if).removeprefix("docker run")
    if rest.count("$") > len(only_if) or "`" in rest:
        yield "# shellcheck disable=SC2016 # these are for the container, not for this shell"
    yield f'exec docker run "$@"{rest}'
