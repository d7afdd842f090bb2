"""`logs` and `test` for a stack: all of its containers, and each of its models."""

import queue
import threading
from collections.abc import Collection, Iterator
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from builder.common.errors import ImgkitError, InputError, suggest
from builder.common.reporting import SILENT, Reporter
from builder.engine.connection import connect
from builder.plan.launch import MODEL_LABEL
from builder.probes.report import ProbeReport
from builder.probes.runner import require_probes, run_probes
from builder.probes.session import Limits
from builder.service.gateway import require_gateway, stack_instances
from builder.service.instances import Instance, last_log
from builder.service.probing import subject_of, with_current_tests
from builder.service.reaching import server_of
from builder.workspace import Workspace


class StackProbe(Struct, frozen=True):
    name: str
    level: str
    message: str
    fix: str
    model: str | None


class StackProbeReport(Struct, frozen=True):
    ok: bool
    probes: tuple[StackProbe, ...]
    servers: tuple[ProbeReport, ...]


def present_instances(workspace: Workspace, stack: str) -> list[Instance]:
    """A stack's containers but those that are only kept for a rollback, one for each name."""
    found = stack_instances(connect(workspace.environ), stack)
    return list({each.name: each for each in found if not each.container.replaced_as}.values())


def stack_log(
    workspace: Workspace, stack: str, *, follow: bool = False, tail: int | None = None
) -> Iterator[str]:
    """The lines of all the stack's containers, each behind its container's name in the stack."""
    found = present_instances(workspace, stack)
    names = {each.name: "gateway" if each.is_gateway else each.member_name for each in found}
    width = max(map(len, names.values()), default=0)

    def lines(name: str) -> Iterator[str]:
        log = last_log(workspace, name, follow=follow, tail=tail)
        return (f"{names[name]:{width}} | {line}" for line in log)

    if not names:
        yield from last_log(workspace, stack, tail=tail)
    elif follow:
        yield from _interleaved([lines(name) for name in names])
    else:
        yield from (line for name in names for line in lines(name))


def _interleaved(logs: list[Iterator[str]]) -> Iterator[str]:
    arrived: queue.Queue[str | None] = queue.Queue(1024)

    def forward(log: Iterator[str]) -> None:
        with suppress(ImgkitError):  # its container was removed
            for line in log:
                arrived.put(line)
        arrived.put(None)

    for log in logs:
        threading.Thread(target=forward, args=(log,), daemon=True).start()
    for _ in logs:
        yield from iter(arrived.get, None)


def probe_stack(
    workspace: Workspace,
    stack: str,
    *,
    model: str | None = None,
    api_key: str | None = None,
    skip: Collection[str] = (),
    timeout: float = Limits().request_seconds,
    reporter: Reporter = SILENT,
) -> StackProbeReport:
    """Probe each model of a stack, or only one, through the gateway as an application does."""
    gateway = require_gateway(workspace, connect(workspace.environ), stack, reporter)
    front, routes = server_of(workspace, gateway.instance, api_key), gateway.routes()
    behind = [each for each in present_instances(workspace, stack) if each.is_behind_gateway]
    servers = {each.container.labels[MODEL_LABEL]: each for each in reversed(behind)}
    if model:
        routed = (e for e in behind if e.member_name in routes.servers)
        serving = {name: e for e in routed for name in routes.servers[e.member_name].models}
        if model not in serving:
            raise InputError(f"'{stack}' serves no model '{model}'", fix=suggest(model, serving))
        servers = {model: serving[model]}
    subjects = []
    for name, server in sorted(servers.items()):
        own = with_current_tests(workspace, server, subject_of(workspace, server))
        through = subject_of(workspace, gateway.instance, api_key)
        subjects.append(
            replace(
                own,
                transport=front.transport,
                with_key=front.with_key if routes.key_hashes else None,
                is_open=through.is_open,
                model=name,
                private=(*own.private, *through.private),
                longest_prompt=None,
            )
        )
    require_probes(skip, [test for each in subjects for test in each.expected.tests])
    reports = []
    for subject in subjects:
        with reporter.activity(f"Probing {subject.model}"):
            reports.append(run_probes(subject, Limits(request_seconds=timeout), skip))
    probes = (
        StackProbe(each.name, each.level, each.message, each.fix, subject.model)
        for subject, report in zip(subjects, reports, strict=True)
        for each in report.probes
    )
    return StackProbeReport(all(each.ok for each in reports), tuple(probes), tuple(reports))
