"""`imgkit patch check` and `patch capture`: try patches, or make one from a container."""

from pathlib import Path

import click

from builder.build.patch_trial import check_patches
from builder.cli.console import Console, emit_json, emit_table, show_error
from builder.cli.options import force_option, json_option, override_options, pass_workspace
from builder.common.errors import WorkError
from builder.files.forms import local_path
from builder.patch.checking import CheckResult
from builder.workspace import Workspace


@click.group()
def patch() -> None:
    """Try patches without a build, or make one from a container."""


@patch.command(
    epilog="""\b
Examples:
  imgkit patch check my-recipe
  imgkit patch check triton-gfx906 --against triton-3.1.0-cp311-cp311-linux_x86_64.whl
  imgkit patch check first second --against ~/src/server
  imgkit patch check my-fix --against vendor/image:tag"""
)
@click.argument("names", nargs=-1, required=True, metavar="NAME...|RECIPE")
@click.option(
    "--against",
    metavar="FOLDER|ARCHIVE|IMAGE",
    help="A folder, a wheel, an sdist or a local image.  [default: the recipe's base]",
)
@click.option("--python", metavar="PATH", help="The image's Python.  [default: python3]")
@override_options
@json_option
@pass_workspace
def check(
    workspace: Workspace,
    names: tuple[str, ...],
    against: str | None,
    python: str | None,
    overrides: tuple[str, ...],
    as_json: bool,
) -> None:
    """Try patches, or all of a recipe's, each on top of the last, and change nothing."""
    results = check_patches(workspace, names, against, overrides, python=python, reporter=Console())
    if as_json:
        emit_json(results)
    elif not results:
        Console().note(f"{names[0]} has no patches")
    else:
        emit_table(["patch", "status", "package", "files"], map(_row, results))
    for result in results:
        for name in result.left_out:
            Console().warn(f"patch {result.patch}: left out {name}, which is outside the package")
        if error := result.error:
            where = ": ".join(filter(None, [f"patch {result.patch}", error.file]))
            show_error(WorkError(error.message, where=where, fix=error.fix, details=error.details))
    if any(result.error for result in results):
        click.get_current_context().exit(1)


def _row(result: CheckResult) -> list[str]:
    package = " ".join(filter(None, [result.package, result.package_version]))
    files = ", ".join(each.file for each in result.files)
    return [result.patch, result.status, package or "-", files or "-"]


@patch.command(
    epilog="""\b
Example:
  imgkit patch capture my-container --package my_server -o patches/my-fix"""
)
@click.argument("container")
@click.option("--package", required=True, metavar="NAME", help="The name that `import` takes.")
@click.option("-o", "--output", required=True, metavar="FOLDER", help="A folder to create.")
@click.option("--why", metavar="TEXT", help="What fails without the patch.")
@force_option
@click.option(
    "--python", default="python3", show_default=True, metavar="PATH", help="The image's Python."
)
@json_option
@pass_workspace
def capture(
    workspace: Workspace,
    container: str,
    package: str,
    output: str,
    why: str | None,
    force: bool,
    python: str,
    as_json: bool,
) -> None:
    """Turn edits made by hand in a container into a patch."""
    from builder.build.patch_capture import capture_patch  # loads the Docker SDK

    console = Console()
    folder = local_path(output, Path.cwd())
    result = capture_patch(
        workspace, container, package, folder, why=why, force=force, python=python, reporter=console
    )
    for each in result.left_out:
        console.warn(f"left out {each.file}: {each.reason}")
    if as_json:
        emit_json(result)
    else:
        emit_table(["file", "edit"], ([each.file, each.edit] for each in result.captured))
    console.note(f"Wrote {result.folder}. Read it, then add `- patch: {folder.name}` to a recipe")
