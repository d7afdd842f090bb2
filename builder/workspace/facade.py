"""A project, its site and its environment: the inputs that every plan is made from."""

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path

from builder.common.errors import InputError
from builder.common.reporting import SILENT, Reporter
from builder.dockerfile.lock import Lock, read_lock, with_locked_base
from builder.dockerfile.own_context import HostPaths
from builder.dockerfile.plan import BuildPlan, Identity, identify, plan_build
from builder.engine.address import is_engine_here
from builder.files.forms import home_folder
from builder.fit.choose import choose_recipe
from builder.fit.inputs import FitInputs
from builder.fit.occupancy import FindRunning
from builder.hardware.devices import Hardware
from builder.launch.planner import plan_launch
from builder.plan.launch import Launch, LaunchOptions
from builder.recipe.loader import Conventions, RecipeLoader
from builder.recipe.models import is_model
from builder.recipe.project import BUILT_IN, Project
from builder.recipe.schema import Recipe
from builder.servers import SERVERS
from builder.site.references import Reference
from builder.site.settings import Site, load_site
from builder.targets import find_target
from builder.targets.detect import detect
from builder.targets.images import other_bases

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


class Workspace:
    """Loads a project's recipes, and plans their builds and launches. It asks no engine."""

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
        self._loader = RecipeLoader(self.project, _CONVENTIONS)

    @cached_property
    def site(self) -> Site:
        return load_site(self.project.root, self.environ)

    @cached_property
    def lock(self) -> Lock:
        return read_lock(self.project.root)

    @cached_property
    def fit_inputs(self) -> FitInputs:
        return FitInputs(self.project, self._loader, self.site, self.environ)

    @property
    def state_dir(self) -> Path:
        """Where logs and locks are kept."""
        usual = home_folder(self.environ) / ".local/state"
        return Path(self.environ.get("XDG_STATE_HOME") or usual) / "imgkit"

    @property
    def host_paths(self) -> HostPaths:
        """The paths that no build context holds. A log inside one would change the image's tag."""
        logs = (self.state_dir, Path("/dev/stdout"), Path("/dev/stderr"))
        return HostPaths(self.site.models_dir, logs)

    def without_lock(self) -> "Workspace":
        unlocked = copy(self)
        unlocked.lock = Lock()
        return unlocked

    def with_variables(self, variables: Mapping[str, str]) -> "Workspace":
        changed = copy(self)
        changed.environ = {**self.environ, **variables}
        return changed

    def recipe(
        self,
        reference: str,
        overrides: Iterable[str] = (),
        *,
        parents: bool = False,
        options: LaunchOptions | None = None,
        reporter: Reporter = SILENT,
        find_running: FindRunning | None = None,
    ) -> Recipe:
        """Load the recipe at a name or a path, or make one for a model. An override is KEY=VALUE.

        A model is read from its folder or its store. It is sized for the hardware that `options`
        names, or else for this host's, where `find_running` tells what runs already.
        """
        if is_model(reference, self.project):
            options = options or LaunchOptions()
            recipe = choose_recipe(
                self.fit_inputs, reference, tuple(overrides), options, reporter, find_running
            ).recipe
        else:
            recipe = self._loader.load(reference, overrides, parents=parents)
        former = other_bases(recipe.target).former.get(recipe.image.base)
        return with_locked_base(recipe, former, self.lock) if former else recipe

    def identity(self, recipe: Recipe) -> Identity:
        return identify(recipe, self.project, self.host_paths, self.lock)

    def image(self, recipe: Recipe) -> str:
        """The recipe's image, as REGISTRY/NAME:FINGERPRINT."""
        return self.identity(recipe).tag(self.site)

    def build_plan(
        self, recipe: Recipe, *, buildkit: bool = False, base: Reference | None = None
    ) -> BuildPlan:
        identity = self.identity(recipe)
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
        return plan_launch(recipe, self.image(recipe), self.site, options or LaunchOptions(), found)

    def launch_here(self, recipe: Recipe, options: LaunchOptions | None = None) -> Launch:
        """A plan for this host's accelerator, if it has one and the launch is to happen here."""
        options = options or LaunchOptions()
        is_named = options.hardware or options.nodes
        if is_named or not (find_target(recipe.target).attach and is_engine_here(self.environ)):
            return self.launch(recipe, options)
        found = detect(recipe.target, self.site.host_root, self.environ)
        return self.launch(recipe, options, [found])
