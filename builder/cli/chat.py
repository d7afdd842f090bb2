"""`imgkit chat`: ask a running server one question."""

import sys

import click

from builder import client
from builder.cli.console import Console, emit
from builder.cli.options import api_key_option, key_in, name_argument, pass_workspace
from builder.cli.sagemaker import open_bridge
from builder.common.errors import InputError, suggest
from builder.files.reading import decode_text
from builder.service.reaching import running_server
from builder.service.stack.naming import named_stack, only_model
from builder.service.swap import recover
from builder.workspace import Workspace


@click.command()
@name_argument
@click.argument("prompt")
@click.option("--model", metavar="NAME", help="The served name.  [default: the server's own]")
@click.option("--max-tokens", type=click.IntRange(1), metavar="N", help="The longest answer.")
@click.option("--temperature", type=click.FloatRange(0), metavar="T", help="0 is repeatable.")
@api_key_option
@pass_workspace
def chat(
    workspace: Workspace,
    reference: str,
    prompt: str,
    model: str | None,
    max_tokens: int | None,
    temperature: float | None,
    api_key_env: str | None,
) -> None:
    """Ask a running server, and stream its answer.

    RECIPE may also be sagemaker://ENDPOINT. A PROMPT of - is read from standard input.
    """
    api_key = key_in(workspace, api_key_env)
    if bridged := open_bridge(workspace, reference):
        transport = client.http_transport(*bridged)
    else:
        recover(workspace, reference, Console())
        server = running_server(workspace, reference, api_key)
        transport = server.transport
        model = model or server.model or only_model(workspace, reference)
        if not model and named_stack(workspace, reference):
            fix = f"--model: {suggest('', client.model_names(transport))}"
            raise InputError(f"'{reference}' serves several models", fix=fix)
    text = decode_text(sys.stdin.buffer.read(), "standard input") if prompt == "-" else prompt
    model = model or client.first_model(transport)
    for piece in client.chat(
        transport, model, text, max_tokens=max_tokens, temperature=temperature
    ):
        emit(piece, end="")
    emit("")
