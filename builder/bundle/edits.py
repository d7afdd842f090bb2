"""Telling what an earlier bundle wrote into a project from what the user has edited since."""

import os
from collections.abc import Iterable
from pathlib import Path

from builder.bundle.digests import digest_of, part_digest
from builder.bundle.index import LOCAL_MODELS, PROJECT, Update
from builder.bundle.reading import Bundle
from builder.common.errors import InputError
from builder.dockerfile.context import gather
from builder.dockerfile.lock import FILE_NAME, Lock
from builder.files import Location, decode, parse_yaml, read_text


def earlier_lock(update: Update | None) -> Lock:
    text = update and update.texts.get(f"{PROJECT}/{FILE_NAME}")
    at = Location(f"the earlier bundle's {FILE_NAME}", 1, Path())
    return decode(parse_yaml(text, at), Lock) if text else Lock()


def origin_notes(bundle: Bundle, parts: Iterable[str]) -> dict[str, str]:
    """The project's files that note which version of each of `parts` a load wrote."""
    return {_origin_note(part): f"{_digest_in(bundle, part)}\n" for part in parts}


def is_from_another_bundle(root: Path, bundle: Bundle, update: Update, part: str) -> bool:
    """Whether the last load wrote a `part` that neither the update nor the earlier bundle has."""
    note = root / _origin_note(part)
    known = (update.parts.get(f"{PROJECT}/{part}"), _digest_in(bundle, part))
    return note.is_file() and None not in known and read_text(note).strip() not in known


def is_changed_by(bundle: Bundle, update: Update, part: str) -> bool:
    """Whether the update has another `part` than the earlier bundle had."""
    return update.parts.get(f"{PROJECT}/{part}") != _digest_in(bundle, part)


def _origin_note(part: str) -> str:
    return f".imgkit/updates/parts/{digest_of(part)[:16]}"


def _digest_in(bundle: Bundle, part: str) -> str:
    return part_digest(bundle.checksums, bundle.index.links, part)


def is_unedited(root: Path, update: Update, part: str) -> bool:
    """Whether the project's `part` is as the earlier bundle wrote it."""
    name = f"{PROJECT}/{part}"
    if os.path.islink(root / part):
        return False
    try:
        if name in update.texts:
            return _is_same_recipe(read_text(root / part), update.texts[name], update)
        entries = gather(root / part, part).items()
        found = {n: each.sha256() for n, each in entries if each.kind != "folder"}
    except InputError:
        return False
    return digest_of(found) == update.parts.get(name)


def _is_same_recipe(ours: str, bundled: str, update: Update) -> bool:
    """`load` changes only the lines that name a local model, which it put under `models_dir`."""
    ends = tuple(f'/{each}"' for each in update.commits if each.startswith(f"{LOCAL_MODELS}/"))
    lines, theirs = ours.split("\n"), bundled.split("\n")
    return len(lines) == len(theirs) and all(
        line == other or (line.endswith(ends) and line.split('"')[0] == other.split('"')[0])
        for line, other in zip(lines, theirs, strict=True)
    )
