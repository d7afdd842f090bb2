"""A project, its site and its environment: the inputs that every plan is made from."""

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from builder.common.errors import InputError
from builder.common.reporting import SILENT, Reporter
from builder.dockerfile.lock import Lock, read_lock, with_locked_base
from builder.dockerfile.own_context import HostPaths
from builder.dockerfile.plan import BuildPlan, Identity, identify, plan_build
from builder.dockerfile.pushed import recorded_image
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
from builder.recipe.remote import GitParent
from builder.recipe.schema import Recipe
from builder.servers import SERVERS
from builder.site.references import Reference
from builder.site.settings import Site, load_site
from builder.targets import find_target
from builder.targets.detect import detect
from builder.targets.images import other_bases
from builder.workspace.changes import finish_changes
from builder.workspace.parents import Remote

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
        finish_changes(Path(folder))
        self.project = Project(Path(folder), built_in)
        self.environ = os.environ if environ is None else environ
        self._loader = RecipeLoader(self.project, _CONVENTIONS, self._checkout)
        self._latest_commits: dict[str, str] = {}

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

    def without_lock(self, *, moves_parents: bool = False) -> "Workspace":
        """The project with no base, package or model pinned."""
        unlocked = copy(self)
        unlocked.lock = Lock(parents={} if moves_parents else self.lock.parents)
        unlocked._loader = RecipeLoader(self.project, _CONVENTIONS, unlocked._checkout)
        return unlocked

    def with_drafts(self, drafts: Mapping[Path, str]) -> "Workspace":
        """The project as it would be if these recipe files had these texts."""
        drafted = copy(self)
        drafted.project = Project(self.project.root, self.project.built_in, drafts)
        drafted._loader = RecipeLoader(drafted.project, _CONVENTIONS, drafted._checkout)
        return drafted

    def _checkout(self, parent: GitParent, where: object) -> Path:
        remote = Remote(parent, self.site, self.environ, where)
        commit = self.lock.parents.get(parent.revision) or self._latest_commits.get(parent.revision)
        if commit is None:  # asked once, so that all the recipes of a command agree
            commit = self._latest_commits[parent.revision] = remote.latest_commit()
        return remote.checkout(commit, self.state_dir / "parents")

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

    def is_abstract(self, reference: str) -> bool:
        """Whether a recipe is only a parent. Its own file tells."""
        return self._loader.is_abstract(reference)

    def identity(self, recipe: Recipe) -> Identity:
        return identify(recipe, self.project, self.host_paths, self.lock)

    def image(self, recipe: Recipe) -> str:
        """The recipe's image, as REGISTRY/NAME:FINGERPRINT."""
        return self.identity(recipe).tag(self.site)

    def pushed_image(self, recipe: Recipe) -> Reference | None:
        """The recipe's image in the site's registry, with its digest, if the lock records it."""
        if not self.lock.pushed:  # an identity costs a hash of every copied file
            return None
        return recorded_image(self.identity(recipe), self.site, self.lock)

    def launched_image(self, recipe: Recipe) -> str:
        """The image that a launch names: the pushed one that the lock records, or else `image`."""
        identity = self.identity(recipe)
        return str(recorded_image(identity, self.site, self.lock) or identity.tag(self.site))

    def build_plan(
        self, recipe: Recipe, *, buildkit: bool = False, base: Reference | None = None
    ) -> BuildPlan:
        identity = self.identity(recipe)
        plan = plan_build(
            recipe, self.project, self.site, self.host_paths, identity, buildkit=buildkit, base=base
        )
        return replace(plan, pushed=recorded_image(identity, self.site, self.lock))

    def launch(
        self,
        recipe: Recipe,
        options: LaunchOptions | None = None,
        found: Sequence[Hardware | None] = (),
    ) -> Launch:
        """A plan for the hardware in `found`, or else for the profile that is named."""
        image = self.launched_image(recipe)
        return plan_launch(recipe, image, self.site, options or LaunchOptions(), found)

    def launch_here(self, recipe: Recipe, options: LaunchOptions | None = None) -> Launch:
        """A plan for this host's accelerator, if it has one and the launch is to happen here."""
        options = options or LaunchOptions()
        is_named = options.hardware or options.nodes
        if is_named or not (find_target(recipe.target).attach and is_engine_here(self.environ)):
            return self.launch(recipe, options)
        found = detect(recipe.target, self.site.host_root, self.environ)
        return self.launch(recipe, options, [found])
