"""A project, its site and its environment: the inputs that every plan is made from."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from builder.errors import InputError
from builder.launch.plan import Launch, LaunchOptions
from builder.lock.file import Lock, declaration, read_lock
from builder.project import BUILT_IN, Project
from builder.recipe.loader import Conventions, RecipeLoader
from builder.recipe.models import is_model
from builder.recipe.schema import Recipe
from builder.reporting import SILENT, Reporter
from builder.servers import SERVERS
from builder.site import Site, load_site
from builder.targets import find_target
from builder.targets.hardware import Hardware

if TYPE_CHECKING:
    from builder.build.own_context import HostPaths
    from builder.build.plan import BuildPlan, Identity
    from builder.check.config import Config
    from builder.image_reference import Reference

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_CONVENTIONS = Conventions(
    target_defaults=lambda name, at: find_target(name, at).defaults,
    has_dashed_flags=lambda name: name not in SERVERS or SERVERS[name].has_dashed_flags,
    api_key_variable=lambda name: SERVERS[name].api_key_variable if name in SERVERS else None,
    blanks={
        "target": "cpu",
        "image": {"base": "scratch"},
        "model": {"source": "/"},
        "serve": {"server": "command"},
    },
)


class RunningPlan(Struct, frozen=True):
    """What a launch that runs was started with."""

    target: str
    device_ids: tuple[int, ...]
    command: tuple[str, ...]


class Workspace:
    """Nothing here needs an engine. Only a model in a recipe's place may need the network."""

    def __init__(
        self,
        folder: Path | str = ".",
        environ: Mapping[str, str] | None = None,
        *,
        built_in: Path = BUILT_IN,
    ) -> None:
        if not Path(folder).is_dir():
            raise InputError(f"there is no folder at {folder}")
        self.project = Project(Path(folder), built_in)
        self.environ = os.environ if environ is None else environ
        # For the recipe that is made from a model: the launch that it is for, and who hears why.
        self.planned_options: Callable[[], LaunchOptions] = LaunchOptions
        self.running_plan: Callable[[str], RunningPlan | None] = lambda name: None
        self.reporter: Reporter = SILENT
        self.stored_configs: dict[str, Config] = {}  # so that a store is asked once
        self._loader = RecipeLoader(self.project, _CONVENTIONS)

    @cached_property
    def site(self) -> Site:
        return load_site(self.project.root, self.environ)

    @cached_property
    def lock(self) -> Lock:
        return read_lock(self.project.root)

    @property
    def state_dir(self) -> Path:
        """Where logs and locks are kept."""
        home = Path(self.environ.get("HOME") or os.path.expanduser("~"))
        return Path(self.environ.get("XDG_STATE_HOME") or home / ".local/state") / "imgkit"

    @property
    def host_paths(self) -> "HostPaths":
        """Output that is redirected to a file grows during a command, which must keep one tag."""
        from builder.build.own_context import HostPaths

        logs = (self.state_dir, Path("/dev/stdout"), Path("/dev/stderr"))
        return HostPaths(self.site.models_dir, logs)

    def recipe(
        self, reference: str, overrides: Iterable[str] = (), *, parents: bool = False
    ) -> Recipe:
        """`reference` is a name, a path or a model, and each override is KEY=VALUE."""
        if is_model(reference, self.project):
            from builder.check.choose import choose_recipe

            return choose_recipe(self, reference, tuple(overrides)).recipe
        return self._loader.load(reference, overrides, parents=parents)

    def identity(self, recipe: Recipe) -> "Identity":
        from builder.build.plan import identify

        recipe = self.as_locked(recipe)
        entry = self.lock.image_for(self.declaration(recipe)) if self.lock.images else None
        pins = entry.resolved if entry else None
        return identify(recipe, self.project, self.host_paths, _platform(recipe), pins)

    def declaration(self, recipe: Recipe) -> tuple[str, ...]:
        return declaration(self.as_locked(recipe), _platform(recipe))

    def as_locked(self, recipe: Recipe) -> Recipe:
        """`recipe`, or if the lock has it only with an earlier release's base, with that base."""
        if not self.lock.images:
            return recipe
        from builder.targets.bases import former_bases

        former = (replace(recipe.image, base=each.name) for each in former_bases(recipe))
        versions = (recipe, *(replace(recipe, image=image) for image in former))
        locked = (v for v in versions if self.lock.image_for(declaration(v, _platform(v))))
        return next(locked, recipe)

    def image(self, recipe: Recipe) -> str:
        """The recipe's image, as REGISTRY/NAME:FINGERPRINT."""
        return self.identity(recipe).tag(self.site)

    def build_plan(
        self, recipe: Recipe, *, buildkit: bool = False, base: "Reference | None" = None
    ) -> "BuildPlan":
        from builder.build.plan import plan_build

        recipe, identity = self.as_locked(recipe), self.identity(recipe)
        return plan_build(
            recipe, self.project, self.site, self.host_paths, identity, buildkit=buildkit, base=base
        )

    def launch(
        self,
        recipe: Recipe,
        options: LaunchOptions | None = None,
        found: Sequence[Hardware | None] = (),
    ) -> Launch:
        """A plan for the hardware in `found`, or else for the profile that is named."""
        from builder.launch.planner import plan_launch

        return plan_launch(recipe, self.image(recipe), self.site, options or LaunchOptions(), found)

    def launch_here(self, recipe: Recipe, options: LaunchOptions | None = None) -> Launch:
        """A plan for this host's accelerator, if it has one and the launch is to happen here."""
        options = options or LaunchOptions()
        is_remote = not (self.environ.get("DOCKER_HOST") or "unix:").startswith("unix:")
        if options.hardware or options.nodes or is_remote or not find_target(recipe.target).attach:
            return self.launch(recipe, options)
        from builder.targets.detect import detect

        return self.launch(
            recipe, options, [detect(recipe.target, self.site.host_root, self.environ)]
        )


def _platform(recipe: Recipe) -> str:
    machine = os.uname().machine
    return recipe.image.platform or f"linux/{_ARCHITECTURES.get(machine, machine)}"
