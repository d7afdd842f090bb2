"""What the formats share: their result, their opening comment, and which secrets must be set."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct

from builder.launch.secrets import exposure, required_secrets
from builder.plan.launch import Launch, LaunchPlan, Weights
from builder.plan.routes import SERVER_KEY
from builder.recipe.container import CALLER_GID, CALLER_UID
from builder.site.references import parse_reference

EXPORT_HEADER = rb"(#!.*\n)?# .*, written by `imgkit export`\.\n"


class Export(Struct, frozen=True):
    text: str
    warnings: tuple[str, ...] = ()  # whatever the format could not express
    caches: tuple[str, ...] = ()  # the volumes that it makes on a host


def header(launch: Launch, lines: Iterable[str]) -> str:
    """The file's opening comment, which no name or path inside it can end early."""
    role = launch.options.role
    title = f"{role.stack if role else launch.recipe.name}, written by `imgkit export`."
    shown = ("".join(c if c.isprintable() else "?" for c in line) for line in (title, *lines))
    return "".join(f"# {line}".rstrip() + "\n" for line in shown)


def is_local_image(plan: LaunchPlan) -> bool:
    """Whether the image may not be pulled. For one in no registry, Docker Hub would be asked."""
    is_in_none = plan.image.startswith("imgkit/") and not parse_reference(plan.image).registry
    return is_in_none or not plan.may_pull


def demanded_secrets(launch: Launch) -> tuple[str, ...]:
    """The variables without which an exported file does not start."""
    plan = launch.plans[0]
    gateways = (name for name in plan.secrets if secret_source(launch, name) != name)
    return tuple(dict.fromkeys([*gateways, *required_secrets(launch), *plan.shared_secrets]))


def secret_source(launch: Launch, name: str) -> str:
    """The variable that a secret is read from. All the servers of a stack share one key."""
    role = launch.options.role
    is_key = role and not role.is_gateway and name == launch.plans[0].secrets[0]
    return SERVER_KEY if is_key else name


def described_weights(plan: LaunchPlan) -> Iterator[tuple[str, Weights]]:
    """All of a plan's weights, each with the words for it."""
    if plan.weights:
        yield "the weights", plan.weights
    yield from ((f"the adapter {each.name}", each.weights) for each in plan.adapters)
    if plan.vocabulary:
        yield "the vocabulary", plan.vocabulary


def host_needs(launch: Launch, secrets_in: str = "the environment") -> Iterator[str]:
    """Header lines that list what `run` would have put on a Docker host, and a file cannot."""
    plan = launch.plans[0]
    yield "Each host needs:" if len(launch.plans) > 1 else "The host needs:"
    yield f"  the image {plan.image}"
    yield from (f"  {what} in {weights.folder}" for what, weights in described_weights(plan))
    yield from (f"  the variables in {path}" for path in plan.env_files)
    required = demanded_secrets(launch)
    for name in plan.secrets:
        purpose = "" if name in required else ", to require a key"
        if name in plan.shared_secrets:
            purpose = ": one random value, the same on every host"
        yield f"  {secret_source(launch, name)} in {secrets_in}{purpose}"


def log_note(plan: LaunchPlan) -> Iterator[str]:
    """Header lines on log rotation, for a file that cannot ask the engine how it keeps logs."""
    if plan.rotates_log:
        yield "The log is rotated. If the engine has a log driver or a limit of its own,"
        yield "export again with --set container.log=DRIVER."


def host_warnings(launch: Launch) -> Iterator[str]:
    # A stack's gateway has a warning of its own, and its servers publish no port.
    if not launch.options.role and (warning := exposure(launch, required_secrets(launch))):
        yield warning
    if any(plan.node and plan.node.engine for plan in launch.plans):
        yield "engine= is left out: use the file on each node"
    yield from caller_warnings(launch)


def caller_warnings(launch: Launch) -> Iterator[str]:
    container = launch.recipe.container
    ids = " ".join([container.user or "", *(container.groups or ())])
    if CALLER_UID in ids or CALLER_GID in ids:
        yield f"{CALLER_UID} and {CALLER_GID} became your own ids, which may differ on another host"


def without_empty(settings: Mapping[str, object]) -> dict[str, object]:
    """`settings` without those that are off or empty, which a reader need not see."""
    return {key: value for key, value in settings.items() if value}
