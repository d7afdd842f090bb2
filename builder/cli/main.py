"""The `imgkit` command: finds a subcommand, and turns errors into messages and exit codes."""

import importlib
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from builder.cli.console import say, show_error
from builder.cli.verbose import verbose
from builder.common.errors import ImgkitError, InputError, suggest

# Each command's module, imported only when it is used.
_SECTIONS = {
    "Recipes": {
        "list": "recipes",
        "show": "recipes",
        "validate": "recipes",
        "new": "recipes",
        "import": "importing",
        "schema": "recipes",
    },
    "Images": {
        "render": "render",
        "build": "build",
        "inspect": "inspect",
        "sbom": "inspect",
        "verify": "verify",
        "patch": "patch",
    },
    "Following a vendor": {"outdated": "outdated", "update": "update", "diff": "diff"},
    "Launch": {
        "fit": "fit",
        "check": "check",
        "fetch": "fetch",
        "run": "run",
        "up": "stack",
        "task": "task",
        "export": "export",
        "sagemaker": "sagemaker",
    },
    "What runs": {
        "ps": "containers",
        "logs": "containers",
        "chat": "chat",
        "test": "probing",
        "bench": "bench",
        "shell": "shell",
        "diagnose": "diagnose",
        "rollback": "run",
        "stop": "containers",
        "down": "stack",
        "prune": "prune",
    },
    "CI and air-gapped sites": {
        "matrix": "matrix",
        "lock": "lock",
        "bundle": "bundle",
        "load": "bundle",
    },
    "Setup": {"completion": "completion"},
}
_MODULES = {name: module for section in _SECTIONS.values() for name, module in section.items()}

_EXAMPLES = """\b
Examples:
  imgkit run paddle-cpu-smollm2          a small model, on any machine
  imgkit build inf2-qwen7b
  imgkit run k100-qwen3-moe --dry-run    only print the docker run line
  imgkit new my-model --from k100-qwen3-8b

\b
Exit codes: 0 done, 1 the work failed, 2 bad usage or a bad file,
            3 this host cannot do it, 130 interrupted.
"""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        members = vars(importlib.import_module(f"builder.cli.{_MODULES[cmd_name]}")).values()
        return next(m for m in members if isinstance(m, click.Command) and m.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULES and not args[0].startswith("-") and not ctx.resilient_parsing:
            raise InputError(f"unknown command '{args[0]}'", fix=suggest(args[0], _MODULES))
        # click drops the `--`, and then cannot tell a server's argument from a stray word.
        ctx.meta["after_dashes"] = args[args.index("--") + 1 :] if "--" in args else []
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        if not ctx.params["verbose"]:
            return super().invoke(ctx)
        with verbose():
            return super().invoke(ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _SECTIONS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:10}", c.get_short_help_str(90)) for c in commands])


@click.group(
    "imgkit",
    cls=_Commands,
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "-C",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Look for recipes, templates, patches and imgkit.yaml in DIR.",
)
@click.option(
    "-v", "--verbose", is_flag=True, help="Log engine calls, requests, files read and causes."
)
@click.version_option(package_name="imgkit-builder", prog_name="imgkit")
def cli(folder: Path | None, verbose: bool) -> None:
    """Build and launch container images for LLM inference, from YAML recipes."""


def run_command(arguments: Sequence[str] | None = None) -> int:
    try:
        return int(cli.main(arguments, "imgkit", standalone_mode=False) or 0)
    except ImgkitError as error:
        show_error(error)
        return error.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        say(error.format_message(), "error:", "red")
        if context := getattr(error, "ctx", None):
            say(f"see `{context.command_path} --help`", "  fix:", "cyan")
        return 2
    except (click.Abort, KeyboardInterrupt):
        say("Interrupted")
        return 130
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        say(f"{place}{error.strerror or error}", "error:", "red")
        return 1


def main() -> None:
    # A CI runner's SIGTERM and a closed terminal clean up just as Ctrl-C does.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = run_command()
    try:
        sys.stdout.flush()
    except OSError:  # already reported; Python would do so again, with a traceback
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = code or 1
    sys.exit(code)
