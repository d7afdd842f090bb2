"""The BuildPlan: everything that a builder needs, and the tag that names the result."""

import json
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from builder.dockerfile import quoting
from builder.dockerfile.context import Context, Entry
from builder.dockerfile.fingerprint import fingerprint, recipe_digest
from builder.dockerfile.inputs import BuildInputs
from builder.dockerfile.loaded import loaded_in_version_1, read_loaded
from builder.dockerfile.lock import Lock, declaration, platform_of
from builder.dockerfile.own_context import HostPaths, own_context
from builder.dockerfile.own_dockerfile import read_own_dockerfile
from builder.dockerfile.pins import Pins
from builder.dockerfile.sections import Dockerfile, write_dockerfile
from builder.files.nodes import to_json
from builder.files.reading import display_path
from builder.recipe.project import Project
from builder.recipe.schema import Recipe
from builder.site.references import Reference, mirrored_reference, parse_reference, slug
from builder.site.settings import Site
from builder.targets.images import other_bases

FINGERPRINT_LABEL = "imgkit.image.fingerprint"
TITLE_LABEL = "org.opencontainers.image.title"
BASE_ID_LABEL = "imgkit.image.base-id"
BASE_CONTENT_LABEL = "imgkit.image.base-content"
IMAGE_RECIPE_LABEL = "imgkit.image.recipe"


class Identity(Struct, frozen=True):
    """What names an image, which is the same at every site."""

    name: str
    fingerprint: str
    platform: str
    pins: Pins | None
    inputs: str  # the fingerprint too, unless a bundle brought the image under another
    keys: str  # the part of `inputs` that no release changes
    as_is: Reference | None = None  # the base, where it is run with no build
    is_loaded: bool = False
    pushed_since_load: str | None = None  # the digest that the loaded image got

    def builds_same(self, other: "Identity") -> bool:
        return (self.name, self.inputs) == (other.name, other.inputs)

    def bundled_tag(self, site: Site) -> str:
        """The tag in a bundle. `docker load` loses a digest, so a pinned base is tagged by it."""
        if self.as_is is None:
            return self.tag(site)
        tag = self.as_is.digest.replace(":", "-")[:23] or self.as_is.tag or "latest"
        return str(replace(self.as_is, tag=tag, digest=""))

    def tag(self, site: Site) -> str:
        if self.as_is:
            pulled_as = mirrored_reference(self.as_is, site.mirrors)
            return self.bundled_tag(site) if self.is_loaded else str(pulled_as)
        return str(self.pushed_name(site))

    def pushed_name(self, site: Site) -> Reference:
        """Its name in the site's registry. For a base that is run as it is, that of its copy."""
        registry = (site.registry or "imgkit").rstrip("/")
        text = f"{registry}/{self.name}:{self.fingerprint}"
        return parse_reference(text, "the site's 'registry'")


class BuildPlan(Struct, frozen=True):
    recipe: Recipe
    identity: Identity
    image: str
    base: Reference  # the one in the Dockerfile
    base_sources: tuple[Reference, ...]  # where to pull it from, in order
    base_names: tuple[Reference, ...]  # what an engine that has it may call it
    dockerfile: Dockerfile
    network: str | None
    secrets: dict[str, str]
    first: "BuildPlan | None" = None  # builds `image.dockerfile`, on which this one starts
    other_bases: dict[str, Reference] = {}  # that file's other images, by the names that it gives
    weights_left_out: tuple[str, ...] = ()  # of that file's context
    pushed: Reference | None = None  # the image as the lock records it, with its digest

    def context(self, base_labels: Mapping[str, str] | None = None) -> Context:
        """The files to build from. Labels go last, together, to cost one layer and no cache."""
        if self.dockerfile.source or self.identity.as_is:
            files = {**self.dockerfile.files, "Dockerfile": Entry(self.dockerfile.text.encode())}
            if self.dockerfile.source and "Dockerfile" not in self.dockerfile.files:
                files[".dockerignore"] = Entry(b"Dockerfile\n.dockerignore\n")  # from `COPY .`
            return files
        labels = {
            TITLE_LABEL: self.identity.name,
            "org.opencontainers.image.version": self.identity.fingerprint,
            "org.opencontainers.image.base.name": self.recipe.image.base or str(self.base),
            FINGERPRINT_LABEL: self.identity.fingerprint,
        }
        if base_labels:
            labels |= base_labels
            labels[IMAGE_RECIPE_LABEL] = _recipe_label(self.recipe)
        quoted = {name: quoting.word(value) for name, value in labels.items()}
        text = f"{self.dockerfile.text}\n{quoting.assignments('LABEL', quoted)}\n"
        return {**self.dockerfile.files, "Dockerfile": Entry(text.encode())}


def identify(recipe: Recipe, project: Project, host: HostPaths, lock: Lock) -> Identity:
    """Name the recipe's image. No site setting counts, so that every site names one tag."""
    image, platform = recipe.image, platform_of(recipe)
    entry = lock.image_for(declaration(recipe)) if lock.images else None
    pins = entry.resolved if entry else None
    name = image.name or slug(recipe.name)
    parse_reference(f"imgkit/{name}:tag", recipe.where("image.name"))
    own = read_own_dockerfile(recipe)
    base = parse_reference(own.base if own else image.base, recipe.where("image.base"))
    context = own_context(recipe, project, host, own.sources).files if own else None
    inputs = keys = recipe_digest(recipe, platform, pins, context)
    if not image.as_is:
        dockerfile = write_dockerfile(recipe, project, str(base), BuildInputs(Site()), pins)
        inputs = fingerprint(recipe, keys, dockerfile)
    loaded, digest = read_loaded(recipe, project, name, keys)
    loaded = loaded or loaded_in_version_1(recipe, project, host, name, platform, pins)
    pinned = replace(base, digest=(pins and pins.base_digest) or base.digest)
    as_is = pinned if image.as_is else None
    return Identity(
        name, loaded or inputs, platform, pins, inputs, keys, as_is, bool(loaded), digest
    )


def plan_build(
    recipe: Recipe,
    project: Project,
    site: Site,
    host: HostPaths,
    identity: Identity,
    *,
    buildkit: bool = False,
    base: Reference | None = None,
) -> BuildPlan:
    """Plan a recipe's build. `base` is the engine's name for the base, once that is known."""
    fallbacks = other_bases(recipe.target).fallbacks.get(recipe.image.base, ())
    own = read_own_dockerfile(recipe)
    names = [parse_reference(name) for name in (own.base if own else recipe.image.base, *fallbacks)]
    # A site that mirrors only a fallback may be able to reach nothing else.
    names.sort(key=lambda name: mirrored_reference(name, site.mirrors) == name)
    sources = [n if str(n) == "scratch" else mirrored_reference(n, site.mirrors) for n in names]
    if identity.pins and (digest := identity.pins.base_digest):
        names, sources = ([replace(n, digest=digest) for n in each] for each in (names, sources))
    base = base or sources[0]
    inputs = BuildInputs(site, buildkit=buildkit)
    start = f"imgkit/{identity.name}:{identity.fingerprint}-dockerfile" if own else str(base)
    dockerfile = Dockerfile(f"FROM {base}\n", {}, ())
    if not identity.as_is:
        dockerfile = write_dockerfile(recipe, project, start, inputs, identity.pins)
    plan = BuildPlan(
        recipe=recipe,
        identity=identity,
        image=identity.tag(site),
        base=base,
        base_sources=tuple(sources),
        base_names=tuple(dict.fromkeys([*sources, *names])),
        dockerfile=dockerfile,
        network=site.build_network,
        secrets=inputs.secrets,
    )
    if own is None:
        return plan
    others = {}
    for name in sorted(set(own.images.values()) - {own.base}):
        other = mirrored_reference(parse_reference(name), site.mirrors)
        pinned = identity.pins and identity.pins.other_bases.get(name)
        others[name] = replace(other, digest=pinned or other.digest)
    text = own.with_images({name: str(each) for name, each in (others | {own.base: base}).items()})
    context = own_context(recipe, project, host, own.sources)
    dockerfile = Dockerfile(text, context.files, (), display_path(own.path))
    first = replace(plan, image=start, dockerfile=dockerfile, secrets={})
    return replace(plan, first=first, other_bases=others, weights_left_out=context.weights)


def _recipe_label(recipe: Recipe) -> str:
    """The part of the recipe that made the image, as JSON."""
    image = to_json(recipe.tree.entries["image"]).replace("\x7f", r"\u007f")
    return f'{{"version": 1, "target": {json.dumps(recipe.target)}, "image": {image}}}'
