"""Secrets travel by name. Their values come from the environment, at the last moment."""

import re
from collections.abc import Mapping, Sequence

from builder.errors import InputError
from builder.launch.plan import Launch, is_loopback
from builder.recipe.schema import Recipe

_SECRET_NAME = re.compile(
    r"(.*_)?(API_KEY|PASSWORD|SECRET|SECRET_ACCESS_KEY|(HF|HUB|API|SESSION|ACCESS|AUTH)_TOKEN)"
)
_SECRET_FLAGS = ("api-key", "hf-token")


def refuse_written_secrets(recipe: Recipe, extra_args: Sequence[str]) -> None:
    """A value in a recipe ends up in printed commands, exported files and image history."""
    sections: dict[str, Mapping[str, str | None]] = {
        "container.env": recipe.container.env,
        "image.env": recipe.image.env,
    }
    for section, variables in sections.items():
        for name, value in variables.items():
            is_secret = _SECRET_NAME.fullmatch(name) or name in recipe.container.secrets
            if value and (is_secret or re.search(r"://[^/@\s]*:[^/@\s]+@", value)):
                raise InputError(
                    f"'{section}.{name}' is a secret, so its value cannot be in a recipe",
                    where=recipe.where(f"{section}.{name}"),
                    fix=f"list {name} under 'container.secrets', and export it before the run",
                )
    given = {word.partition("=")[0].replace("_", "-") for word in extra_args}
    for flag in _SECRET_FLAGS:
        if recipe.serve.args.get(flag) or f"--{flag}" in given:
            raise InputError(
                f"'--{flag}' would put a secret on a command line",
                where=recipe.where(f"serve.args.{flag}"),
                fix="export it instead: VLLM_API_KEY for vLLM, IMGKIT_API_KEY for other servers",
            )


def require_secrets(launch: Launch, environ: Mapping[str, str]) -> None:
    endpoint = launch.plans[0].endpoint
    optional = endpoint.api_key_variable if endpoint and is_loopback(endpoint.bind) else None
    for name in launch.recipe.container.secrets:
        if not environ.get(name) and name != optional:
            raise InputError(
                f"the secret {name} is not set",
                where=launch.recipe.where("container.secrets"),
                fix=f"export {name} before the run",
            )


def exposure(launch: Launch, environ: Mapping[str, str]) -> str | None:
    """A warning, if the server would be open to other hosts with no key."""
    endpoint = launch.plans[0].endpoint
    if endpoint is None or is_loopback(endpoint.bind):
        return None
    variable = endpoint.api_key_variable
    if variable and environ.get(variable):
        return None
    warning = f"anyone who can reach {endpoint.bind} port {endpoint.host_port} can use this server"
    return f"{warning}: export {variable} to require an API key" if variable else warning
