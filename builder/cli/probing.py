"""`imgkit test`: ask a running server what an application would."""

import click

from builder.cli.console import Console, emit, emit_hanging, emit_json
from builder.cli.options import (
    api_key_option,
    complete_recipe,
    json_option,
    key_in,
    pass_workspace,
    skip_probe_option,
)
from builder.cli.sagemaker import open_bridge
from builder.client.urls import is_url
from builder.common.errors import WorkError
from builder.common.text import listed
from builder.probes.report import ProbeReport
from builder.workspace import Workspace

_EXAMPLES = """\b
Examples:
  imgkit test k100-qwen3-8b
  imgkit test k100-qwen3-8b --json > report.json
  imgkit test http://10.0.0.5:8000 --api-key-env MY_KEY --skip-probe tools
"""
_LABELS = {"ok": "ok", "warn": "warning", "error": "error", "unknown": "unknown"}


@click.command("test", epilog=_EXAMPLES)
@click.argument("reference", metavar="NAME|URL", shell_complete=complete_recipe)
@click.option("--model", metavar="NAME", help="The served name.  [default: the first one]")
@api_key_option
@skip_probe_option("Leave a probe out.")
@click.option(
    "--timeout",
    type=click.IntRange(1, 600),
    default=300,
    show_default=True,
    metavar="SECONDS",
    help="How long each request may take.",
)
@json_option
@pass_workspace
def probe(
    workspace: Workspace,
    reference: str,
    model: str | None,
    api_key_env: str | None,
    skip_probes: tuple[str, ...],
    timeout: int,
    as_json: bool,
) -> None:
    """Ask a running server what an application would, and name the fix for each failure.

    It also takes a stack, and sagemaker://ENDPOINT.
    """
    from builder.service.probing import probe_server
    from builder.service.stack.naming import named_stack
    from builder.service.stack.observing import probe_stack
    from builder.service.swap import recover

    api_key, console = key_in(workspace, api_key_env), Console()
    if bridged := open_bridge(workspace, reference):
        (reference, api_key), skip_probes = bridged, (*skip_probes, "key")  # AWS guards it
    elif not is_url(reference):
        recover(workspace, reference, console)
    stack = None if is_url(reference) else named_stack(workspace, reference)
    report = (probe_stack if stack else probe_server)(
        workspace,
        stack or reference,
        model=model,
        api_key=api_key,
        skip=skip_probes,
        timeout=timeout,
        reporter=console,
    )
    if as_json:
        emit_json(report)
    else:
        for number, each in enumerate(
            [report] if isinstance(report, ProbeReport) else report.servers
        ):
            emit("\n" * bool(number), end="")
            _show(each)
    if failed := dict.fromkeys(each.name for each in report.probes if each.level == "error"):
        raise WorkError(f"the {'stack' if stack else 'server'} fails {listed(failed, 'and')}")


def _show(report: ProbeReport) -> None:
    server = " ".join(filter(None, (report.server, report.server_version)))
    cards = report.card and f"{report.cards} x {report.card}"
    if facts := ", ".join(filter(None, (report.model, server, cards))):
        emit(f"{facts}\n")
    width = max((len(each.name) for each in report.probes), default=0)
    for each in report.probes:
        start = f"{_LABELS[each.level]:9}{each.name:{width + 2}}"
        emit_hanging(start, each.message)
        if each.fix:
            emit_hanging("fix: ".rjust(len(start) + len("fix: ")), each.fix)
