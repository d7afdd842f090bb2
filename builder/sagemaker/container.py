"""A recipe as SageMaker runs it: its own image, with the adapter and the command on top."""

import json

from msgspec import Struct
from msgspec.structs import replace

from builder.build.images import build_image, ensure_image
from builder.build.options import BuildOptions
from builder.common.errors import InputError
from builder.common.reporting import Reporter
from builder.engine.connection import Engine
from builder.launch.planner import plan_launch
from builder.plan.launch import Launch, LaunchOptions, LaunchPlan
from builder.recipe.schema import Image, Recipe
from builder.recipe.secrets import refuse_copied_secrets
from builder.recipe.steps import Step
from builder.servers import find_server
from builder.site.references import parse_reference
from builder.workspace import Workspace

PORT = 8080
MODEL_PATH = "/opt/ml/model"
_OTHER_PORT = 8000
# The keys of `container` that SageMaker has no setting for, and that a server may depend on.
_NOT_CARRIED = (
    "secrets", "env_file", "mounts", "volumes", "tmpfs", "hosts", "cap_add", "privileged",
    "ulimits", "user", "workdir", "read_only",
)  # fmt: skip


class Adapted(Struct, frozen=True):
    """A recipe made fit for SageMaker. `launch` runs inside the image that `recipe` builds."""

    launch: Launch
    recipe: Recipe
    image: str
    warnings: tuple[str, ...]

    @property
    def plan(self) -> LaunchPlan:
        return self.launch.plans[0]


def adapt(workspace: Workspace, recipe: Recipe, options: LaunchOptions) -> Adapted:
    refuse_copied_secrets(recipe, "the endpoint's image or settings")
    if recipe.model and recipe.model.adapters:
        raise InputError(
            "an endpoint gets one folder of weights, so imgkit deploys no adapters to it",
            where=recipe.where("model.adapters"),
            fix="merge the adapter into the model, or leave it out with --set model.adapters=null",
        )
    inside = _inside_container(recipe)
    found = [workspace.launch_here(inside, options).hardware]
    # AWS guards an endpoint.
    launch = plan_launch(
        inside, workspace.image(inside), workspace.site, options, found, takes_key=False
    )
    plan = launch.plans[0]
    if plan.endpoint is None or plan.keeps_entrypoint:
        raise InputError(
            "an endpoint needs a server whose port and whole command imgkit knows",
            where=recipe.where("serve.server"),
            fix="set 'serve.entrypoint'" if plan.endpoint else "set 'serve.port'",
        )
    if plan.endpoint.tls:
        raise InputError(
            "SageMaker provides an endpoint's TLS, and talks plain HTTP to its server",
            where=recipe.where("serve.args"),
            fix="remove the server's own certificate and key",
        )
    settings = {
        "command": plan.command,
        "port": plan.endpoint.port,
        "health": plan.endpoint.health,
        "model": plan.endpoint.model,
        "random": plan.shared_secrets,
    }
    identity = workspace.identity(recipe)
    has_python = find_server(recipe.serve.server).image_has_python
    image = Image(
        base=plan.image,
        name=f"{identity.name}-sagemaker",
        template="imgkit/sagemaker.Dockerfile.j2",
        platform=identity.platform,
        python=recipe.image.python,
        user="root",
        env={"IMGKIT_SAGEMAKER": json.dumps(settings)},
        steps=() if has_python else (Step(apt=("python3",)),),
    )
    on_top = replace(recipe, name=f"{recipe.name}-sagemaker", image=image)
    warnings = (*_launch_warnings(workspace, launch), *_warnings(recipe))
    return Adapted(launch, on_top, workspace.image(on_top), warnings)


def build(
    workspace: Workspace,
    adapted: Adapted,
    engine: Engine,
    reporter: Reporter,
    *,
    to_sign: bool = False,
) -> None:
    built = build_image(workspace, adapted.launch.recipe, engine=engine, reporter=reporter)
    base = (parse_reference(str(built.image)),)  # a published image may be here as the site's copy
    plan = replace(workspace.build_plan(adapted.recipe), base_sources=base, base_names=base)
    ensure_image(workspace, plan, engine, BuildOptions(push=to_sign), reporter, must_be_own=to_sign)


def _inside_container(recipe: Recipe) -> Recipe:
    """The recipe as on a host's network, so the server listens on loopback, behind the adapter."""
    port = recipe.serve.port or find_server(recipe.serve.server).port
    if port == PORT and recipe.container.as_is:
        raise InputError(
            f"the server listens on port {PORT}, which SageMaker needs for itself",
            where=recipe.where("serve.port"),
            fix="change the command's own port, and 'serve.port'",
        )
    return replace(
        recipe,
        model=recipe.model and replace(recipe.model, path=MODEL_PATH, harmony=False),
        serve=replace(recipe.serve, port=_OTHER_PORT) if port == PORT else recipe.serve,
        container=replace(recipe.container, network="host", publish=(), compile_cache=False),
    )


def _launch_warnings(workspace: Workspace, launch: Launch) -> list[str]:
    """The launch's warnings, but not those about the host's network, which it does not share."""
    recipe = replace(launch.recipe, container=replace(launch.recipe.container, network="bridge"))
    on_bridge = workspace.launch_here(recipe, launch.options).warnings
    return [each for each in launch.warnings if each in on_bridge]


def _warnings(recipe: Recipe) -> list[str]:
    given = (key for key in _NOT_CARRIED if getattr(recipe.container, key))
    names = ", ".join(f"container.{key}" for key in given)
    return [f"SageMaker cannot carry these keys, so they are left out: {names}"] if names else []
