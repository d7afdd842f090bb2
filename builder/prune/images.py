"""Images that imgkit built, which no recipe, lock or container needs."""

from collections.abc import Iterator
from functools import partial

from builder.build.origin import mismatch
from builder.dockerfile.lock import declaration
from builder.dockerfile.own_dockerfile import read_own_dockerfile
from builder.dockerfile.plan import FINGERPRINT_LABEL, TITLE_LABEL
from builder.engine.connection import Engine
from builder.engine.images import ListedImage, find_image, history, list_images, remove_tag
from builder.prune.holds import UNRECORDED, Candidate, Hold, Unused, export_holds, project_holds
from builder.prune.references import References
from builder.workspace.state import Need


def unused_images(engine: Engine, references: References) -> Iterator[Candidate]:
    ours, current = _names(references)
    ours -= _locked_without_a_recipe(references)
    in_use = {container.image_id for container in references.containers}
    bases = "\n".join(_bases(references))
    for image in list_images(engine, FINGERPRINT_LABEL):
        name, fingerprint = image.labels.get(TITLE_LABEL), image.labels[FINGERPRINT_LABEL]
        spellings = (image.id, fingerprint, *(each.partition("@")[2] for each in image.digests))
        is_needed = image.id in in_use or any(each in bases for each in spellings)
        if name not in ours or is_needed or (image.tags and (name, fingerprint) in current):
            continue
        # Any other tag is the user's, and an image made from ours inherits our labels.
        has_our_tags = all(tag.endswith(f"/{name}:{fingerprint}") for tag in image.tags)
        if has_our_tags and not mismatch(image.labels, history(engine, image.id), None):
            shown = image.tags[0] if image.tags else image.id
            unused, remove = Unused("image", shown, image.size), partial(_remove, engine, image)
            yield Candidate(unused, remove, *_holds(references, image))


def _holds(references: References, image: ListedImage) -> tuple[tuple[Hold, ...], tuple[Need, ...]]:
    """An image's holds and notes. An export names a tag or a digest, so a lost tag frees it."""
    spellings = [each.partition("@")[2] for each in image.digests]
    if image.tags:
        spellings.append(f"/{image.labels[TITLE_LABEL]}:{image.labels[FINGERPRINT_LABEL]}")
    needs = [each for each in references.needs if each.what.endswith(tuple(spellings))]
    holds = [*export_holds(references, spellings, needs), *project_holds(needs)]
    if image.tags and not any(each.is_first for each in needs):
        holds.append(UNRECORDED)
    return tuple(holds), tuple(needs)


def _names(references: References) -> tuple[set[str], set[tuple[str, str]]]:
    """The names that this user's projects build, and each recipe's name and fingerprint."""
    ours, current = {use.image for use in references.uses if use.image}, set()
    for project, recipe in references.recipes():
        identity = project.identity(recipe)
        current.add((identity.name, identity.fingerprint))
        if not project.project.is_built_in(recipe.path):  # a shipped recipe is every user's
            ours.add(identity.name)
    return ours, current


def _locked_without_a_recipe(references: References) -> set[str]:
    """The image names of lock entries with no recipe. No tag is known, so every tag stays."""
    names = set()
    for project, recipes in references.projects.items():
        declared = {declaration(recipe) for recipe in recipes if project.lock.images}
        for key, entry in project.lock.images.items():
            if entry.declared not in declared:
                names |= {key, *(key.removesuffix(f".{recipe}") for recipe in entry.recipes)}
    return names


def _bases(references: References) -> Iterator[str]:
    """Texts that may name one of our images as the start of another."""
    yield from (project.lock.text() for project in references.projects)
    for _, recipe in references.recipes():
        own = read_own_dockerfile(recipe)
        yield own.text if own else recipe.image.base


def _remove(engine: Engine, image: ListedImage) -> None:
    for name in image.tags or [image.id]:
        remove_tag(engine, name, prune=True)
    if image.digests and find_image(engine, image.id):  # Podman keeps it for a pulled digest
        remove_tag(engine, image.id, prune=True)
