"""`imgkit check STACK`: each server's own check, and then what only the whole set shows."""

import ssl
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from builder.check.preflight import check, preflight
from builder.check.rules.storage import still_to_fetch
from builder.common.errors import InputError
from builder.engine.address import is_engine_here
from builder.files import format_size, read_text
from builder.plan.findings import CheckReport, Finding, Memory, make_report
from builder.plan.launch import Launch
from builder.recipe.source import parse_source
from builder.stack.cards import HostUse, cards_held
from builder.stack.planner import Placed
from builder.stack.schema import Stack
from builder.weights.disk import free_space, nearest_existing
from builder.workspace import Workspace

if TYPE_CHECKING:
    from builder.engine.connection import Engine


class ServerPlace(Struct, frozen=True):
    name: str
    recipe: str
    models: tuple[str, ...]
    devices: tuple[int, ...]
    share: float | None  # of each device
    memory: Memory


class StackReport(Struct, frozen=True):
    ok: bool
    servers: tuple[ServerPlace, ...]
    findings: tuple[Finding, ...]


def check_stack(
    workspace: Workspace,
    placed: Placed,
    *,
    engine: "Engine | None" = None,
    use: HostUse | None = None,
    held_port: int | None = None,
    skip: Collection[str] = (),
) -> StackReport:
    """Check a plan. What the stack holds already, as `use` and `held_port` say, counts as free.

    With an `engine`, the caller will fetch what is missing.
    """

    def checked(launch: Launch) -> CheckReport:
        if engine:
            return preflight(workspace, launch, engine=engine, skip=skip)
        return check(workspace, launch.recipe, launch.options, skip=skip)

    plan, own = placed.plan, (use or HostUse()).own.values()
    findings = [*make_report(Memory(), _disk(workspace, placed), skip).findings]
    if not any(member.launch.options.hardware for member in plan.members):
        found = checked(plan.gateway).findings
        freed = f"port {held_port} is in use"
        findings += [_of("gateway", each) for each in found if freed not in each.message]
    servers = []
    for member in plan.members:
        report, claim = checked(member.launch), member.claim
        is_own = not cards_held(own, claim.target).isdisjoint(claim.cards)
        kept = [each for each in report.findings if not (is_own and each.kind.endswith("-busy"))]
        findings += [_of(placed.demands[member.name].name, each) for each in kept]
        share, recipe = claim.share if claim.cards else None, member.launch.recipe.name
        servers.append(
            ServerPlace(member.name, recipe, member.models, claim.cards, share, report.memory)
        )
    is_ok = all(each.level != "error" for each in findings)
    return StackReport(is_ok, tuple(servers), tuple(dict.fromkeys(findings)))


def _of(name: str, finding: Finding) -> Finding:
    fix = finding.fix
    if finding.kind == "port-in-use" and fix:
        fix = "stop what listens there, or change 'gateway.port' and 'gateway.bind'"
    return replace(finding, message=f"{name}: {finding.message}", fix=fix)


def _disk(workspace: Workspace, placed: Placed) -> Iterator[Finding]:
    """Whether the disk holds all the models that are still to come."""
    contexts = {each.context.plan.weights: each.context for each in placed.demands.values()}
    coming = [
        still_to_fetch(context) or 0
        for weights, context in contexts.items()
        if weights and parse_source(weights.source).scheme != "local"
    ]
    folder = workspace.site.models_dir
    free = free_space(folder) if is_engine_here(workspace.environ) else None
    is_planned = any(member.launch.options.hardware for member in placed.plan.members)
    if free is not None and not is_planned and max(coming, default=0) < free < sum(coming):
        message = (
            f"about {format_size(sum(coming))} of weights are still to come in all; "
            f"{nearest_existing(folder)} has {format_size(free)} free"
        )
        fix = "free some space, or set models_dir in imgkit.yaml to a larger disk"
        yield Finding("disk-full", "error", message, fix)


def read_certificate(stack: Stack) -> str | None:
    """The gateway's chain and private key as one PEM text, if they belong together."""
    if (tls := stack.gateway.tls) is None:
        return None
    pem = f"{read_text(tls.cert).strip()}\n{read_text(tls.key).strip()}\n"
    try:
        # An empty password, or OpenSSL would ask the terminal for one.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(tls.cert, tls.key, lambda: "")
    except ssl.SSLError as error:
        is_other = error.reason == "KEY_VALUES_MISMATCH"
        raise InputError(
            "the key is not the certificate's" if is_other else "these are no certificate and key",
            where=stack.where("gateway.tls"),
            fix="give a PEM file with the certificate and its chain, and one with its private key, "
            "which must have no password",
        ) from error
    return pem
