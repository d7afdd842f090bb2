"""The lock's record of pushed images: which one a launch names, and the lock's text with others."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from builder.dockerfile.lock import FILE_NAME, Lock
from builder.dockerfile.plan import Identity
from builder.files import dump_yaml
from builder.site.references import Reference, parse_reference
from builder.site.settings import Site

# The key, and the indented, blank and comment lines after it.
_SECTION = re.compile(r"(?m)^pushed *:.*\n(?:(?:[ \t#].*)?\n)*")


def recorded_image(identity: Identity, site: Site, lock: Lock) -> Reference | None:
    """The image in the site's registry, with its digest, if the lock records one.

    A record's name holds the registry and the fingerprint, so no other site or recipe finds it.
    """
    if not (site.registry and lock.pushed):
        return None
    own = identity.pushed_name(site)
    names = [own]
    if identity.as_is:  # any recipe's copy of the same published image will do
        start, end = f"{site.registry.rstrip('/')}/", f":{own.tag}"
        same = (name for name in lock.pushed if name.startswith(start) and name.endswith(end))
        names += (parse_reference(name, FILE_NAME) for name in same)
    for name in names:
        digest = lock.pushed.get(str(name))
        # A bundle's image has no digest until it is pushed, and its host may reach no registry.
        if digest and (not identity.is_loaded or digest == identity.pushed_since_load):
            return replace(name, digest=digest)
    return None


def with_records(text: str, pushed: Mapping[str, str]) -> str:
    """A lock's text with these records. Every other line stays, and so does every comment."""
    text = text if text.endswith("\n") else f"{text}\n"
    old = _SECTION.search(text)
    start, end = old.span() if old else (len(text), len(text))
    comments = re.findall(r"(?m)(?:^[ \t]*|(?<=[ \t]))#.*\n", text[start:end])
    section = dump_yaml({"pushed": dict(sorted(pushed.items()))}) if pushed else ""
    return text[:start] + section + "".join(comments) + text[end:]
