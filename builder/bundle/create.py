"""`imgkit bundle`: plan, build and fetch what is missing, then pack it all in one pass."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Literal

from msgspec import UNSET, Struct
from msgspec.structs import replace

from builder.bundle import index as layout
from builder.bundle.images import built_id, layers_of, pack_images
from builder.bundle.index import BundledRecipe, BundledWeights, Index
from builder.bundle.project import portable_project
from builder.bundle.reading import open_bundle
from builder.bundle.resolved import yaml_text
from builder.bundle.script import Layers, ScriptedLaunch, launch_script, start_script
from builder.bundle.stack_script import plan_for_script, stack_script
from builder.bundle.stacks import PortableStack, portable_stack, refuse_private_key
from builder.bundle.weights import LocalModel, find_weights, pack_model
from builder.bundle.wheels import pack_wheels, warn_of_gaps
from builder.bundle.writing import Writer
from builder.common.errors import ImgkitError, InputError
from builder.common.reporting import SILENT, Reporter
from builder.dockerfile.context import Context, Entry
from builder.engine.connection import Engine, connect
from builder.export.stack import gateway_warnings
from builder.files.output import require_replaceable
from builder.files.writing import is_draft, replacing
from builder.launch.planner import plan_launch
from builder.launch.secrets import require_guardable
from builder.launch.weights import weights_mounts
from builder.plan.launch import Launch, LaunchOptions, LaunchPlan, Weights
from builder.plan.stack import StackPlan
from builder.recipe.schema import Recipe
from builder.recipe.secrets import refuse_copied_secrets
from builder.recipe.source import parse_source
from builder.site.settings import Site
from builder.stack.schema import Stack
from builder.weights.checksums import CHUNK
from builder.weights.files import model_files
from builder.workspace import Workspace
from builder.workspace.state import exclusively


class Bundled(Struct, frozen=True):
    file: Path
    kind: Literal["images", "wheels"]
    bytes: int
    recipes: tuple[str, ...]
    images: tuple[str, ...]
    weights: tuple[str, ...]


def write_bundle(
    workspace: Workspace,
    recipes: Sequence[Recipe],
    output: Path,
    *,
    stacks: Sequence[Stack] = (),
    options: LaunchOptions | None = None,
    force: bool = False,
    wheels: bool = False,
    weights: bool = True,
    engine: Engine | None = None,
    reporter: Reporter = SILENT,
) -> Bundled:
    """Pack `recipes` and `stacks` into `output`, which is replaced only once the bundle is whole.

    `options` shape the start script.
    """
    options = options or LaunchOptions()
    _check_request(output, options, wheels)
    portable = [portable_stack(workspace, stack, options, reporter) for stack in stacks]
    alone = {recipe.name: recipe for recipe in recipes}
    recipes = [*recipes, *(recipe for each in portable for recipe in each.recipes.values())]
    _check_names(recipes, stacks)
    recipes = list({recipe.name: recipe for recipe in recipes}.values())
    entries, project = portable_project(workspace, recipes)
    project = {**project, **{layout.stack_file(e.stack.name): Entry(e.file) for e in portable}}
    images = {entry.name: entry.image for entry in entries}
    plans = [plan_for_script(each, images) for each in portable]
    # With no site, since this one's folders mean nothing over there.
    starts = {n: (n, plan_launch(each, images[n], Site(), options)) for n, each in alone.items()}
    for each, plan in zip(portable, plans, strict=True):
        starts |= _starts_of(each, plan)
    launches = dict(starts.values())  # one for each recipe
    for launch in launches.values():
        require_guardable(launch)
        refuse_copied_secrets(launch.recipe, "the bundle")
    require_replaceable(output, force=force, is_ours=lambda path: _is_bundle(path, reporter))
    engine = engine or connect(workspace.environ)

    with exclusively(workspace, str(output.resolve()), reporter):
        _remove_leftovers(output.resolve())
        with replacing(output) as file:
            image_ids = {
                entry.image: built_id(workspace, recipe, entry.image, engine, reporter)
                for recipe, entry in zip(recipes, entries, strict=True)
                if not wheels
            }
            models: dict[str, LocalModel] = {}
            # Adapters and a vocabulary are small, and start.sh has no other way to find them.
            for launch in launches.values() if weights or not wheels else ():
                models |= find_weights(workspace, launch, reporter, with_model=weights)
            entries = [_with_weights(e, launches[e.name].plans[0], models) for e in entries]
            for stack in stacks:
                refuse_private_key(stack, _packed_files(project, models.values()))
            index = _index(entries, project, image_ids, stacks)
            if index.private_modes:
                os.fchmod(file.fileno(), 0o600)
                reporter.note(f"{output} holds files that others may not read, so its mode is 0600")
            writer = Writer(file, _folder_name(output))
            writer.add(layout.INDEX, [index.encode()])
            _pack_project(writer, project)
            if wheels:
                pack_wheels(writer, workspace, recipes, engine, reporter)
            else:
                pack_images(writer, engine, list(image_ids), reporter)
            distinct = {model.bundled.source: model for model in models.values()}
            for model in distinct.values():
                pack_model(writer, model, reporter)
            if wheels:
                for recipe in recipes:
                    warn_of_gaps(recipe, reporter)
            else:
                held = {entry.name: entry for entry in entries}
                scripted = {n: ScriptedLaunch(held[of], each) for n, (of, each) in starts.items()}
                _pack_stack_scripts(writer, plans, weights, reporter)
                _pack_scripts(writer, scripted, layers_of(engine, image_ids), reporter)
            writer.finish()
            size = file.tell()
    return Bundled(output, index.kind, size, tuple(images), tuple(image_ids), tuple(distinct))


def _starts_of(portable: PortableStack, plan: StackPlan) -> dict[str, tuple[str, Launch]]:
    """What start.sh can start of a stack, each with its recipe's name. The whole comes first."""
    parts = {f"{plan.name}/{launch.name}": launch for launch in plan.launches}
    named = {plan.name: plan.gateway, **parts}
    return {name: (portable.recipes[each.name].name, each) for name, each in named.items()}


def _check_request(output: Path, options: LaunchOptions, wheels: bool) -> None:
    if str(output) == "-" or (output.exists() and not output.is_file()):
        raise InputError("a bundle must go to a plain file", where="--output", fix="name one")
    if output.suffix in (".gz", ".tgz", ".xz", ".zst", ".bz2", ".zip"):
        fix = "name it NAME.tar, and compress it afterwards if you wish"
        raise InputError("a bundle is not compressed", where="--output", fix=fix)
    if wheels and options != LaunchOptions():
        raise InputError("a bundle of wheels has no start script", fix="leave out the launch flags")


def _check_names(recipes: Sequence[Recipe], stacks: Sequence[Stack]) -> None:
    known: dict[str, Recipe | Stack] = {}
    everything: list[Recipe | Stack] = [*recipes, *stacks]
    for each in everything:
        other = known.setdefault(each.name, each)
        if other.path != each.path or yaml_text(other.tree) != yaml_text(each.tree):
            message = f"{other.path} is also named '{each.name}'"
            raise InputError(message, where=each.path, fix="rename one of them")


def _packed_files(project: Context, models: Iterable[LocalModel]) -> Iterator[Path]:
    yield from (each.content for each in project.values() if isinstance(each.content, Path))
    for model in models:
        names = model_files(parse_source(model.bundled.source), model.folder, model.manifest)
        yield from (model.folder / name for name in names)


def _remove_leftovers(output: Path) -> None:
    """Delete the hidden drafts of `output` that killed runs left, since they may fill the disk."""
    for path in output.parent.glob(".*.partial"):
        if is_draft(path.name, of=output.name):
            path.unlink(missing_ok=True)


def _is_bundle(path: Path, reporter: Reporter) -> bool:
    """Whether `path` is a bundle whose checksums prove that it holds only what `bundle` wrote."""
    try:
        open_bundle(path, reporter)
    except ImgkitError:
        return False
    return True


def _folder_name(output: Path) -> str:
    """The folder that the bundle unpacks to. It never has the name of the bundle's own file."""
    name = re.sub(r"[^\w.-]", "-", output.stem[:60]).strip(".-") or "bundle"
    return f"{name}.unpacked" if name == output.name else name


def _with_weights(
    entry: BundledRecipe, plan: LaunchPlan, models: Mapping[str, LocalModel]
) -> BundledRecipe:
    def held(weights: Weights | None) -> BundledWeights | None:
        return models[weights.source].bundled if weights and weights.source in models else None

    adapters = {each.name: found for each in plan.adapters if (found := held(each.weights))}
    return replace(
        entry, weights=held(plan.weights), adapters=adapters, vocabulary=held(plan.vocabulary)
    )


def _index(
    recipes: Iterable[BundledRecipe],
    project: Context,
    image_ids: dict[str, str],
    stacks: Sequence[Stack],
) -> Index:
    def of_kind(kind: str) -> tuple[str, ...]:
        return tuple(sorted(name for name, entry in project.items() if entry.kind == kind))

    return Index(
        version=layout.VERSION_WITH_STACKS if stacks else layout.VERSION,
        kind="images" if image_ids else "wheels",
        imgkit=metadata.version("imgkit-builder"),
        recipes=tuple(recipes),
        image_ids=image_ids,
        folders=of_kind("folder"),
        programs=of_kind("program"),
        links={name: project[name].open().read().decode() for name in of_kind("link")},
        private_modes={name: e.mode for name, e in sorted(project.items()) if e.private_mode},
        stacks=tuple(stack.name for stack in stacks) or UNSET,
    )


def _pack_project(writer: Writer, project: Context) -> None:
    for name, entry in sorted(project.items()):
        if entry.kind in ("file", "program"):
            with entry.open() as file:
                # A tar holds no folders, so it is the files in a private one that are closed.
                above = (project.get(str(folder)) for folder in Path(name).parents)
                is_closed = any(each and each.private_mode for each in above)
                mode = entry.mode & 0o700 if is_closed else entry.mode
                chunks = iter(lambda: file.read(CHUNK), b"")
                writer.add(f"{layout.PROJECT}/{name}", chunks, mode=mode)


def _pack_stack_scripts(
    writer: Writer, plans: Sequence[StackPlan], has_weights: bool, reporter: Reporter
) -> None:
    for plan in plans:
        script = stack_script(plan, has_weights=has_weights)
        writer.add(layout.launch_file(plan.name), [script.encode()])
        for warning in gateway_warnings(plan):
            reporter.warn(f"{plan.name}: {warning}")


def _pack_scripts(
    writer: Writer, starts: Mapping[str, ScriptedLaunch], layers: Layers, reporter: Reporter
) -> None:
    for name, launch in ((name, each.launch) for name, each in starts.items()):
        if layout.launch_file(name) in writer.checksums:  # a stack has a script of its own
            continue
        script = launch_script(launch)
        writer.add(layout.launch_file(name), [script.text.encode(errors="surrogateescape")])
        plan = launch.plans[0]
        outside = [
            f"it mounts {mount.source}, which is not in the bundle"
            for mount in plan.mounts
            if not (
                mount.is_volume
                or mount in (*plan.driver_mounts, *weights_mounts(*plan.all_weights))
            )
        ]
        if launch.recipe.model and launch.recipe.container.as_is:
            outside.append("its command finds its own model, which is not in the bundle")
        outside += (f"it reads {path}, which is not in the bundle" for path in plan.env_files)
        for warning in (*launch.warnings, *script.warnings, *outside):
            reporter.warn(f"{launch.name}: {warning}")
    start = start_script(starts, layers, files=len(writer.checksums) + 1)
    writer.add(layout.SCRIPT, [start.encode()], mode=0o755)
