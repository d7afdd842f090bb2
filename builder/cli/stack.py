"""`imgkit up` and `down`, and how `check` reports on a stack."""

import shlex
from collections.abc import Collection

import click
from click.shell_completion import CompletionItem

from builder.cli.console import Console, emit, emit_document, emit_json, emit_table, say
from builder.cli.options import (
    force_option,
    hardware_option,
    no_key_option,
    pass_workspace,
    skip_option,
    skip_probe_option,
    workspace_of,
)
from builder.cli.verdict import show_faults, show_findings
from builder.common.text import format_ids, listed
from builder.common.units import MIB
from builder.files import format_size
from builder.launch.docker_run import docker_run_line
from builder.plan.findings import Finding, require_ok
from builder.plan.routes import CLIENT_KEYS
from builder.stack.checks import ServerPlace, StackReport, read_certificate
from builder.stack.refusal import DoesNotFit
from builder.stack.schema import Stack, load_stack, stack_name, stack_names
from builder.workspace import Workspace

_EXAMPLES = """\b
Examples:
  imgkit up prod
  imgkit up prod --dry-run
  imgkit up prod --dry-run --hardware h100-80g:4
"""


def _complete(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    names = stack_names(workspace_of(context).project)
    return [CompletionItem(name) for name in names if name.startswith(typed)]


_stack_argument = click.argument("reference", metavar="STACK", shell_complete=_complete)


@click.command(epilog=_EXAMPLES)
@_stack_argument
@click.option("--dry-run", is_flag=True, help="Only print the containers, and what would change.")
@no_key_option
@hardware_option
@skip_option
@skip_probe_option("Swap a server even if it now fails this probe, or `all`.")
@force_option
@pass_workspace
def up(
    workspace: Workspace,
    reference: str,
    dry_run: bool,
    no_key: bool,
    hardware: str | None,
    skip: tuple[str, ...],
    skip_probes: tuple[str, ...],
    force: bool,
) -> None:
    """Make this host match a stack: its servers, behind one address."""
    from builder.service.launcher import RunEvents
    from builder.service.stack.up import UpOptions
    from builder.service.stack.up import up as bring_up

    stack, console = load_stack(workspace.project, reference), Console()
    if dry_run:
        _preview(workspace, stack, hardware, no_key)
        return
    options = UpOptions(
        hardware=hardware, no_key=no_key, force=force, skip_checks=skip, skip_probes=skip_probes
    )
    events = RunEvents(on_findings=show_findings, on_server_line=console.glimpse)
    result = bring_up(workspace, stack, options, events, console)
    if not result.changed:
        say(f"{stack.name} is up to date")
    say(f"{stack.name} serves {listed(result.models, 'and')} at {result.url}/v1", "ready:", "green")
    key = f' -H "Authorization: Bearer ${{{CLIENT_KEYS}%%,*}}"' if result.needs_key else ""
    say(f"  curl {shlex.quote(f'{result.url}/v1/models')}{key}")
    say(f"  imgkit test {stack.name}")
    say(f"  imgkit down {stack.name}")


def _preview(workspace: Workspace, stack: Stack, hardware: str | None, no_key: bool) -> None:
    from builder.service.stack import keys
    from builder.service.stack.preview import intended_changes, plan_beside, present_if_known

    read_certificate(stack)
    present = present_if_known(workspace, stack.name, hardware)
    placed = plan_beside(workspace, stack, present, hardware, no_key, Console())
    keys.require_client_key(workspace, placed.plan.gateway, present.gateway, no_key=no_key)
    launches = {"gateway": placed.plan.gateway} | {m.name: m.launch for m in placed.plan.members}
    for name, launch in launches.items():
        emit_document(f"# {name}\n{docker_run_line(launch.plans[0], detach=True)}\n\n")
    for line in (changes := intended_changes(workspace, placed, present)):
        say(f"Would {line}")
    if not changes:
        say(f"{stack.name} is up to date")


@click.command()
@_stack_argument
@pass_workspace
def down(workspace: Workspace, reference: str) -> None:
    """Let a stack answer its open requests, and then stop and remove it."""
    from builder.service.stack.down import down as take_down
    from builder.service.stack.naming import named_stack

    name = named_stack(workspace, reference) or stack_name(reference)
    if take_down(workspace, name, reporter=Console()):
        say(f"Stopped {name}")
    else:
        load_stack(workspace.project, reference)  # a misspelt name deserves its own error
        say(f"{name} was not running")


def check_named_stack(
    workspace: Workspace, reference: str, hardware: str | None, skip: Collection[str], as_json: bool
) -> None:
    from builder.service.stack.preview import check_here

    stack, place = (
        load_stack(workspace.project, reference),
        f"on {hardware}" if hardware else "here",
    )
    try:
        report = check_here(workspace, stack, hardware, skip, Console())
    except DoesNotFit as error:
        if as_json:
            message = "; ".join((error.message, *error.details))
            emit_json(StackReport(False, (), (Finding(error.kind, "error", message, error.fix),)))
        raise
    if as_json:
        emit_json(report)
    else:
        verdict = "Yes: {} should start {}." if report.ok else "No: {} will not start {}."
        emit(verdict.format(stack.name, place) + "\n")
        emit_table(("server", "models", "devices", "share", "needs"), map(_cells, report.servers))
        emit("")
        show_faults(report.findings)
    require_ok(report.findings, stack.name, place)


def _cells(server: ServerPlace) -> tuple[str, ...]:
    mib = server.memory.per_device_mib
    return (
        server.name,
        ", ".join(server.models),
        format_ids(server.devices) or "-",
        f"{server.share:.0%}" if server.share else "-",
        format_size(mib * MIB) if mib else "-",
    )
