"""Does the server take the recipe's flags and their values, and has it all that the model needs?"""

import re
import shlex
from collections.abc import Iterator, Sequence

from builder.common.errors import suggest
from builder.common.text import plural, version_numbers
from builder.plan.findings import Finding, Level
from builder.plan.scripts import is_script
from builder.plugin.checks import CheckContext
from builder.plugin.server import flags, server_arguments
from builder.recipe.schema import Recipe
from builder.servers import find_server
from builder.servers.flag_table import FlagTable, read_flag_table
from builder.servers.model_needs import (
    ModelSetting,
    given_flags,
    is_known_release,
    model_needs,
    read_server_models,
)
from builder.servers.versions import server_version

_BAD, _MISSING = "bad-argument", "missing-argument"


def known_flags(ctx: CheckContext) -> Iterator[Finding]:
    return flag_findings(ctx.launch.recipe, ctx.launch.options.args)


def known_values(ctx: CheckContext) -> Iterator[Finding]:
    return value_findings(ctx.launch.recipe, ctx.launch.options.args)


def flag_findings(recipe: Recipe, extra_args: Sequence[str] = ()) -> Iterator[Finding]:
    """Warn of flags that the server lacks. A vendor's build or a plugin may still add them."""
    server = find_server(recipe.serve.server)
    words = (*flags(server_arguments(server, recipe)), *extra_args)
    given = [found[1] for word in words if (found := re.match(r"--([\w-]+)", word))]
    if not (given and (table := read_flag_table(server.folder))):
        return
    releases, subject = _releases(recipe, table)
    known = {entry for entry in table.known(releases) if "=" not in entry}
    unknown = [flag for flag in dict.fromkeys(given) if not _is_accepted(flag, known)]
    for flag in unknown:
        name = flag.replace("_", "-")
        fix = _other_release(name, table, releases) or _nearest(name, known)
        yield Finding(_BAD, "warn", f"{subject} has no flag --{flag}", fix)
    if not unknown:
        yield Finding(_BAD, "ok", f"{subject} takes the {plural(len(given), 'flag')} given")


def value_findings(recipe: Recipe, extra_args: Sequence[str] = ()) -> Iterator[Finding]:
    """Check each flag that allows only some values. An unknown parser surely stops the start."""
    folder = find_server(recipe.serve.server).folder
    given = given_flags(recipe, extra_args)
    table, data = read_flag_table(folder), read_server_models(folder)
    if not (table and data):
        return
    releases, subject = _releases(recipe, table)
    pairs = [entry.partition("=") for entry in table.known(releases)]
    parsers = {each.flag: each for each in data.parsers.values()}
    for flag, value in given.items():
        allowed = {each for name, _, each in pairs if name == flag and each}
        if not allowed or "$" in value or value in allowed:
            continue
        if flag in parsers and parsers[flag].plugin_flag in given:
            continue
        if flag not in parsers and _plain(value) in map(_plain, allowed):
            continue
        fix = _other_release(f"{flag}={value}", table, releases) or suggest(value, sorted(allowed))
        level: Level = "error" if flag in parsers and is_known_release(recipe) else "warn"
        yield Finding(_BAD, level, f"{subject} has no --{flag} '{value}'", fix)


def needed_settings(ctx: CheckContext) -> Iterator[Finding]:
    """Name each setting that imgkit would choose for the model, and that the recipe lacks."""
    recipe = ctx.launch.recipe
    needs = model_needs(recipe, ctx.config, ctx.launch.options.args, ctx.profile.gfx)
    for each in needs.lacking:
        # A file of variables may hold the same setting.
        level: Level = "error" if each.is_required and not recipe.container.env_files else "warn"
        yield Finding(_MISSING, level, f"it lacks {each}: {each.reason}", how_to_set(recipe, each))
    for each in needs.better:
        message = f"its --{each.name} is for other models: {each.reason}"
        yield Finding(_BAD, "warn", message, how_to_set(recipe, each))


def paired_flags(ctx: CheckContext) -> Iterator[Finding]:
    recipe = ctx.launch.recipe
    data = read_server_models(find_server(recipe.serve.server).folder)
    given = given_flags(recipe, ctx.launch.options.args)
    for parsers in data.parsers.values() if data else ():
        if parsers.needed_by in given and given.keys().isdisjoint((parsers.flag, "config")):
            fix = f"add the model's --{parsers.flag}, or leave --{parsers.needed_by} out"
            yield Finding(_BAD, "error", f"--{parsers.needed_by} needs a parser", fix)


def how_to_set(recipe: Recipe, setting: ModelSetting) -> str:
    command = (recipe.serve.entrypoint or "", *recipe.serve.command)
    if not setting.is_variable and any(is_script(command, n) for n in range(len(command))):
        return f"add {setting} to the server's line in 'serve.command'"
    value = "true" if setting.value is True else setting.value
    return f"--set {shlex.quote(f'{setting.key}={value}')}"


def _releases(recipe: Recipe, table: FlagTable) -> tuple[list[str], str]:
    """The releases whose flags the image may have, and what to call them."""
    name, version, newest = recipe.serve.server, server_version(recipe), table.releases[-1]
    if version and version <= version_numbers(newest):
        return table.around(version), f"{name} {'.'.join(map(str, version))}"
    if version or recipe.image.as_is:
        return [newest], f"{name} {newest}, the newest that imgkit knows,"
    return table.releases, name


def _is_accepted(flag: str, known: set[str]) -> bool:
    """Whether argparse takes `flag`: as it is, as --no-FLAG, or as the start of just one flag."""
    flag = flag.replace("_", "-")
    is_abbreviation = sum(name.startswith(flag) for name in known) == 1
    return flag in known or flag.removeprefix("no-") in known or is_abbreviation


def _plain(value: str) -> str:
    return value.lower().replace("-", "_")


def _other_release(entry: str, table: FlagTable, releases: Sequence[str]) -> str | None:
    if not (span := table.span_of(entry)):
        return None
    first, last = span
    if version_numbers(last) < version_numbers(releases[0]):
        advice = "choose another" if "=" in entry else "leave it out"
        return f"{advice}: it was removed after {last}"
    return f"use a newer image: {first} has it"


def _nearest(flag: str, known: set[str]) -> str:
    close = suggest(flag, known)
    return close if close.startswith("did") else "look it up in the server's --help"


RULES = (known_flags, known_values, needed_settings, paired_flags)
