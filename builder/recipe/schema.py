"""Every key of a recipe. docs/recipes.md is the reference for people."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

from builder.common.errors import InputError
from builder.files import LocalPath, Location, Mapping, Size
from builder.files.nodes import locate
from builder.recipe.container import (
    Cpus,
    CpuSet,
    GpusSpec,
    HostAddress,
    HostName,
    Label,
    LogSettings,
    PortsSpec,
    Restart,
    Tmpfs,
)
from builder.recipe.profile import Profile
from builder.recipe.questions import Question, TestName
from builder.recipe.steps import Step
from builder.recipe.values import (
    Argument,
    Count,
    DeviceSelection,
    DeviceSpec,
    ImagePath,
    JsonObject,
    Limits,
    Line,
    ModelSpec,
    MountSpec,
    Name,
    Port,
    Variable,
    VolumeSpec,
    Word,
)

FORMAT_VERSION = 1

Proof = Literal["served", "rehearsed", "rendered", "unproven"]
Platform = Annotated[
    str, Meta(title="a platform such as linux/amd64", pattern=r"^linux/[a-z0-9]+(/v[0-9]+)?\Z")
]
Ulimit = Literal[
    "core", "cpu", "data", "fsize", "locks", "memlock", "msgqueue", "nice",
    "nofile", "nproc", "rss", "rtprio", "rttime", "sigpending", "stack",
]  # fmt: skip


class HardwareKeys(Struct, frozen=True):
    """The accelerator that the recipe is written for."""

    profile: Name | Profile | None = None
    devices: DeviceSelection | None = None

    @property
    def profile_name(self) -> str | None:
        return self.profile.name if isinstance(self.profile, Profile) else self.profile


class Supports(Struct, frozen=True):
    """What the image can run, for `imgkit check`. A key left out means unknown."""

    architectures: tuple[Word, ...] = ()
    cuda: Word | None = None
    gfx: tuple[Word, ...] = ()
    version: Word | None = None  # the server's


class Image(Struct, frozen=True):
    """How the image is built. The tag depends on this section alone."""

    base: Word = ""
    name: Word | None = None
    template: Line | None = None
    platform: Platform | None = None
    python: Word = "python3"
    user: Word | None = None
    keep: tuple[Name, ...] = ()
    steps: tuple[Step, ...] = ()
    env: dict[Variable, Line] = {}
    prepend: dict[Variable, tuple[ImagePath, ...]] = {}
    verify: tuple[str, ...] = ()
    supports: Supports = Supports()
    as_is: bool = False
    dockerfile: LocalPath | None = None
    context: LocalPath | None = None

    def __post_init__(self) -> None:
        if self.base and self.dockerfile:
            raise InputError("'base' and 'dockerfile' are both given", fix="keep one of them")
        if self.context and not self.dockerfile:
            raise InputError("'context' goes only with 'dockerfile'", fix="remove it")
        if not (self.base or self.dockerfile):
            raise InputError("missing key 'image.base'", fix="add it, or 'image.dockerfile'")
        changes = ("dockerfile", "template", "user", "keep", "steps", "env", "prepend", "verify")
        for key in changes if self.as_is else ():
            if getattr(self, key):
                raise InputError(
                    f"'as_is' allows no '{key}', since nothing is built",
                    fix="write 'as_is: false' to build on the base",
                )


class Model(Struct, frozen=True):
    """The weights to serve. `shape` holds keys of config.json, for a check with no download."""

    source: ModelSpec
    path: ImagePath | None = None
    shape: JsonObject = {}
    adapters: dict[Name, ModelSpec] = {}  # LoRA adapters, by the name that each is served under
    harmony: bool | None = None  # it needs gpt-oss's vocabulary. None: go by its name or its folder

    @property
    def sources(self) -> tuple[str, ...]:
        """The model's own source, and then its adapters'."""
        return tuple(dict.fromkeys((self.source, *self.adapters.values())))


class Ray(Struct, frozen=True):
    """The Ray cluster, for a server that runs on one."""

    port: Port = 6379
    cpus: Count | None = None
    join_timeout: Count = 300


class Serve(Struct, frozen=True):
    """The program that the container runs."""

    server: Name
    port: Port | None = None
    name: Line | None = None
    tensor_parallel: Count = 1
    pipeline_parallel: Count = 1
    args: dict[Word, Argument | None] = {}
    command: tuple[str, ...] = ()
    health: ImagePath | None = None
    start_timeout: Count = 1200
    ray: Ray = Ray()
    entrypoint: Line | None = None
    context: Count | None = None
    data_parallel: Count | None = None


class ContainerSettings(Struct, frozen=True):
    """Container settings, on top of the target's. Null removes one of the target's."""

    env: dict[Variable, str | None] = {}
    secrets: tuple[Variable, ...] = ()
    mounts: tuple[MountSpec, ...] | None = ()
    devices: tuple[DeviceSpec, ...] | None = ()
    groups: tuple[Word, ...] | None = ()
    network: Name = "bridge"
    privileged: bool = False
    shm_size: Size | None = None
    ipc: Literal["host", "private", "shareable"] | None = None
    ulimits: dict[Ulimit, Limits] = {}
    cap_add: tuple[Variable, ...] = ()
    security_opt: tuple[Line, ...] = ()
    user: Word | None = None
    workdir: ImagePath | None = None
    healthcheck: bool = True
    as_is: bool = False
    volumes: tuple[VolumeSpec, ...] = ()
    tmpfs: tuple[Tmpfs, ...] = ()
    gpus: GpusSpec | None = None
    runtime: Word | None = None
    publish: tuple[PortsSpec, ...] = ()
    hosts: dict[HostName, HostAddress] = {}
    hostname: HostName | None = None
    env_file: tuple[LocalPath, ...] | LocalPath = ()
    labels: dict[Label, str] = {}
    restart: Restart | None = None
    log: LogSettings = LogSettings()
    memory: Size | None = None
    cpus: Cpus | None = None
    cpuset: CpuSet | None = None
    userns: Word | None = None
    pid: Literal["host"] | None = None
    cap_drop: tuple[Variable, ...] = ()
    compile_cache: bool = True
    read_only: bool = False

    @property
    def env_files(self) -> tuple[Path, ...]:
        return self.env_file if isinstance(self.env_file, tuple) else (self.env_file,)


class Parameter(Struct, frozen=True):
    """A named input of a task."""

    shorthand: ClassVar[str] = "default"

    default: str | None = None
    description: Line = ""
    flag: Word | None = None
    required: bool = False
    choices: tuple[str, ...] = ()
    path: bool = False
    when: dict[Name, str] = {}


class Task(Struct, frozen=True):
    """A one-off job in the recipe's image."""

    command: tuple[str, ...]
    description: Line = ""
    workdir: ImagePath | None = None
    params: dict[Name, Parameter] = {}
    serve_with: dict[Word, Line] = {}  # the --set values that serve what it wrote


class RecipeKeys(Struct, frozen=True, kw_only=True):
    """An imgkit recipe: an image, a model and the server that runs it."""

    version: int
    description: Line = ""
    extends: Line | None = None
    abstract: bool = False
    proof: Proof = "unproven"
    target: Name
    hardware: HardwareKeys = HardwareKeys()
    image: Image
    model: Model | None = None
    serve: Serve
    container: ContainerSettings = ContainerSettings()
    tasks: dict[Name, Task] = {}
    tests: dict[TestName, Question] = {}


class Recipe(RecipeKeys, frozen=True, kw_only=True):
    """A resolved recipe. `tree` holds its values as typed, each with the place it came from."""

    name: str
    path: Path
    tree: Mapping
    lineage: tuple[Path, ...] = ()  # the files that it is made of, the eldest first
    parent_commits: dict[str, str] = {}  # for each git+URL@REF among them

    def where(self, key: str) -> Location:
        """Where a key such as `image.steps[2].pip` was written, or else its nearest parent."""
        return locate(self.tree, key)
