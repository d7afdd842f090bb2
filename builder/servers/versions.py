"""Which release of a program an image holds, as far as its recipe tells."""

import re

from builder.common.text import version_numbers
from builder.recipe.schema import Recipe
from builder.site.references import parse_reference

Version = tuple[int, ...]
_RELEASE = r"([0-9]{1,3}\.[0-9]{1,3}\.[0-9]{1,3})"
_BUILD = r"(?:^|-)b([0-9]{4,6})\b"  # some programs count their builds, and have no other version


def server_version(recipe: Recipe) -> Version | None:
    """The server's version: from `image.supports`, else a step that installs it, else the tag."""
    name, image = recipe.serve.server, recipe.image
    if image.supports.version:
        return version_numbers(image.supports.version) or None
    installed = [word for step in image.steps if step.pip for word in step.pip.packages]
    installed += [step.source.url for step in image.steps if step.source and step.source.url]
    for word in reversed(installed):
        if found := re.search(rf"(?:^|/){name}(?:\[.*\])?(?: *== *|-){_RELEASE}", word):
            return version_numbers(found[1])
    if not image.base:
        return None
    base = parse_reference(image.base, recipe.where("image.base"))
    found = re.search(rf"{name}[-_]?v?{_RELEASE}", base.tag)
    if not found and name in base.repository.rpartition("/")[2]:
        found = re.match(rf"v?{_RELEASE}", base.tag)
    found = found or re.search(_BUILD, base.tag)
    return version_numbers(found[1]) if found else None
