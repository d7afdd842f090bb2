"""`imgkit bundle`: plan, build and fetch what is missing, then pack it all."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from builder.build.attesting import require_vouched_for
from builder.bundle import index as layout
from builder.bundle.earlier import held_images, read_earlier, with_contents
from builder.bundle.images import built_id
from builder.bundle.index import BundledRecipe, BundledWeights, Index
from builder.bundle.leaving_out import earlier_folders
from builder.bundle.models import LocalModel, find_weights
from builder.bundle.packing import Payload, as_update_of, list_contents, make_index, pack_payload
from builder.bundle.project import portable_project
from builder.bundle.reading import open_bundle
from builder.bundle.resolved import yaml_text
from builder.bundle.sboms import with_sboms
from builder.bundle.script import ScriptedLaunch, launch_script, start_script
from builder.bundle.stack_script import plan_for_script, stack_script
from builder.bundle.stacks import PortableStack, portable_stack
from builder.bundle.wheels import pack_wheels, warn_of_gaps
from builder.bundle.writing import Writer
from builder.common.errors import ImgkitError, InputError
from builder.common.reporting import SILENT, Reporter
from builder.dockerfile.context import Entry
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
from builder.sbom import require_syft
from builder.signing.signer import site_signer
from builder.site.settings import Site
from builder.stack.schema import Stack
from builder.workspace import Workspace
from builder.workspace.state import exclusively


class Bundled(Struct, frozen=True):
    file: Path
    kind: Literal["images", "wheels"]
    bytes: int
    recipes: tuple[str, ...]
    images: tuple[str, ...]
    weights: tuple[str, ...]
    folder: str  # the one that it unpacks to
    is_update: bool
    is_signed: bool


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
    since: Path | None = None,
    engine: Engine | None = None,
    reporter: Reporter = SILENT,
) -> Bundled:
    """Pack `recipes` and `stacks` into `output`, which is replaced only once the bundle is whole.

    `options` shape the start script. What the bundle `since` holds is left out.
    """
    options = options or LaunchOptions()
    _check_request(output, options, wheels, since)
    earlier = read_earlier(since) if since else None
    if (signer := site_signer(workspace.site, workspace.environ)) and not wheels:
        require_syft(workspace.environ)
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
        with replacing(output) as file, TemporaryFile(dir=output.resolve().parent) as spool:
            image_ids = {
                entry.image: built_id(workspace, recipe, entry.image, engine, reporter)
                for recipe, entry in zip(recipes, entries, strict=True)
                if not wheels
            }
            if signer and not wheels:
                for recipe in recipes:
                    require_vouched_for(workspace, engine, recipe, signer)
            # Adapters and a vocabulary are small, and start.sh has no other way to find them.
            mounting = launches.values() if weights or not wheels else ()
            models = find_weights(workspace, mounting, reporter, with_model=weights)
            entries = [_with_weights(e, launches[e.name].plans[0], models) for e in entries]
            distinct = {str(model.source): model for model in models.values()}
            payload = Payload(project, list(distinct.values()), Writer(spool, "spool"))
            _refuse_private_keys(workspace, stacks, payload)
            if wheels:
                pack_wheels(payload.spool, workspace, recipes, engine, reporter)

            if earlier and since:
                earlier = with_contents(earlier, since, engine, reporter)
            folder = _folder(output, earlier, reporter)
            contents = list_contents(payload, folder, entries, held_images(engine, image_ids))
            if signer:
                users = {i: [r for r in recipes if images[r.name] == i] for i in image_ids}
                contents, sboms = with_sboms(workspace, engine, contents, users, earlier, reporter)
                payload = replace(payload, sboms=sboms)
            index = make_index(entries, project, image_ids, [s.name for s in stacks], contents)
            if earlier or signer:
                index = replace(index, version=layout.VERSION_WITH_UPDATES)
            if earlier:
                index, payload = as_update_of(earlier, index, payload, engine, reporter)

            if index.private_modes:
                os.fchmod(file.fileno(), 0o600)
                reporter.note(f"{output} holds files that others may not read, so its mode is 0600")
            writer = Writer(file, folder)
            pack_payload(writer, index, payload, engine, reporter)
            if wheels:
                for recipe in recipes:
                    warn_of_gaps(recipe, reporter)
            else:
                held = {entry.name: entry for entry in entries}
                scripted = {n: ScriptedLaunch(held[of], each) for n, (of, each) in starts.items()}
                _pack_stack_scripts(writer, plans, weights, reporter)
                _pack_launch_scripts(writer, scripted, reporter)
                start = start_script(index, scripted, plans, writer.checksums)
                writer.add(layout.SCRIPT, [start.encode()], mode=0o755)
            writer.finish(signer)
            size = file.tell()
    packed = (tuple(images), tuple(image_ids), tuple(distinct))
    return Bundled(output, index.kind, size, *packed, folder, bool(earlier), bool(signer))


def _starts_of(portable: PortableStack, plan: StackPlan) -> dict[str, tuple[str, Launch]]:
    """What start.sh can start of a stack, each with its recipe's name. The whole comes first."""
    parts = {f"{plan.name}/{launch.name}": launch for launch in plan.launches}
    named = {plan.name: plan.gateway, **parts}
    return {name: (portable.recipes[each.name].name, each) for name, each in named.items()}


def _check_request(output: Path, options: LaunchOptions, wheels: bool, since: Path | None) -> None:
    if str(output) == "-" or (output.exists() and not output.is_file()):
        raise InputError("a bundle must go to a plain file", where="--output", fix="name one")
    if output.suffix in (".gz", ".tgz", ".xz", ".zst", ".bz2", ".zip"):
        fix = "name it NAME.tar, and compress it afterwards if you wish"
        raise InputError("a bundle is not compressed", where="--output", fix=fix)
    if since and since.resolve() == output.resolve():
        fix = "give the update a name of its own"
        raise InputError("an update cannot replace what it needs", where="--output", fix=fix)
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


def _refuse_private_keys(workspace: Workspace, stacks: Sequence[Stack], payload: Payload) -> None:
    """A copied folder or a model's may hold a gateway's key, or the signing key."""
    paths = [each.content for each in payload.project.values() if isinstance(each.content, Path)]
    paths += (m.folder / file.path for m in payload.models for file in m.manifest.files)
    packed = set(map(os.path.realpath, paths))
    keys: dict[Path | None, object] = {workspace.site.signing.key_file: "the site's 'signing.key'"}
    keys |= {tls.key: each.where("gateway.tls.key") for each in stacks if (tls := each.gateway.tls)}
    for key, where in keys.items():
        if key and os.path.realpath(key) in packed:
            fix = "move it out of the model's folder, and of the folders that recipes copy"
            raise InputError(f"the bundle would hold the private key {key}", where=where, fix=fix)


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


def _folder(output: Path, earlier: Index | None, reporter: Reporter) -> str:
    """An update must not unpack over an earlier bundle, whose weights a server may have mounted."""
    folder = layout.folder_name(output, earlier_folders(earlier) if earlier else ())
    if folder != (usual := layout.folder_name(output)):
        reporter.note(f"The update unpacks to {folder}/, as an earlier bundle took {usual}/")
    return folder


def _with_weights(
    entry: BundledRecipe, plan: LaunchPlan, models: Mapping[str, LocalModel]
) -> BundledRecipe:
    def held(weights: Weights | None) -> BundledWeights | None:
        return models[weights.source].bundled if weights and weights.source in models else None

    adapters = {each.name: found for each in plan.adapters if (found := held(each.weights))}
    return replace(
        entry, weights=held(plan.weights), adapters=adapters, vocabulary=held(plan.vocabulary)
    )


def _pack_stack_scripts(
    writer: Writer, plans: Sequence[StackPlan], has_weights: bool, reporter: Reporter
) -> None:
    for plan in plans:
        script = stack_script(plan, has_weights=has_weights)
        writer.add(layout.launch_file(plan.name), [script.encode()])
        for warning in gateway_warnings(plan):
            reporter.warn(f"{plan.name}: {warning}")


def _pack_launch_scripts(
    writer: Writer, starts: Mapping[str, ScriptedLaunch], reporter: Reporter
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
