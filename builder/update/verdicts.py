"""What a new base means for each patch: it applies, the vendor has merged it, or it conflicts."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from builder.common.text import listed
from builder.inside.patcher.text import nearest_lines
from builder.inside.patcher.upstream import Evidence
from builder.inside.patcher.versions import in_range
from builder.patch import load_patch
from builder.patch.checking import DeepResult, FoundPiece, Text
from builder.update.merging import Excerpt, PatchedPlace, patched_places


class PatchVerdict(Struct, frozen=True, omit_defaults=True):
    patch: str
    status: Literal["applies", "upstream", "conflict"]
    message: str
    fix: str = ""
    details: tuple[str, ...] = ()


class TriedPatch(Struct, frozen=True):
    folder: Path
    result: DeepResult  # on the new base

    @property
    def subject(self) -> str:
        result = self.result
        return " ".join(filter(None, [result.package or "the base", result.package_version]))

    def conflict(self, message: str, fix: str, details: Sequence[str] = ()) -> PatchVerdict:
        return PatchVerdict(self.result.patch, "conflict", message, fix, tuple(details))

    def upstream(self) -> PatchVerdict:
        result = self.result
        wholes = (each for each in result.pieces if each.old is None and each.new)
        own = [each.file for each in wholes if result.before[each.file] != each.new]
        note = f", with its own {listed(own, 'and')}" if own else ""
        return PatchVerdict(result.patch, "upstream", f"{self.subject} has the whole fix{note}")


def judge(patch: TriedPatch, on_old_base: Callable[[], Sequence[DeepResult]]) -> PatchVerdict:
    """`on_old_base` may cost a download, so it is asked only if the new base leaves a doubt."""
    result = patch.result

    def since_this_patch() -> Sequence[DeepResult]:
        old = on_old_base()
        fitting = (n for n, each in enumerate(old) if each.patch == result.patch and each.after)
        return old[next(fitting, len(old)) :]

    if result.evidence == Evidence.CERTAIN:
        return patch.upstream()
    if result.after or not result.pieces:
        return _lost_changes(patch, since_this_patch) or _as_a_build_would(patch)
    if old := since_this_patch():
        return _by_both_bases(patch, old)
    return _by_new_base(patch)


def _as_a_build_would(patch: TriedPatch) -> PatchVerdict:
    result, error = patch.result, patch.result.error
    if error is None:
        has_it = result.status == "already-applied"
        message = "has it already, with its receipt" if has_it else "takes it as it is"
        return PatchVerdict(result.patch, "applies", f"{patch.subject} {message}")
    versions, version = load_patch(patch.folder).versions, result.package_version
    if result.after and versions and version and not in_range(version, versions):
        return patch.conflict(
            f"its edits fit {patch.subject}, but `versions` is '{versions}'",
            "widen `versions`, once you have read that this release still needs the patch",
        )
    message = ": ".join(filter(None, [error.file, error.message]))
    return PatchVerdict(result.patch, "conflict", message, error.fix, error.details)


def _lost_changes(
    patch: TriedPatch, on_old_base: Callable[[], Sequence[DeepResult]]
) -> PatchVerdict | None:
    """An `overwrite` with no `sha256` fits any file, and would undo what the vendor has changed."""
    edits = load_patch(patch.folder).edits if patch.result.after else ()
    unguarded = [edit.file for edit in edits if edit.overwrite and not edit.sha256]
    for old in on_old_base()[:1] if unguarded else ():
        for file in (file for file in old.after if file in unguarded):
            was, found = _joined(old.before[file]), _joined(patch.result.before.get(file))
            changed = patched_places(was, found, _joined(old.after[file]))
            if lost := [PatchedPlace(p.old, p.theirs, p.ours) for p in changed if not p.is_merged]:
                hashes = [each.before for each in patch.result.files if each.file == file]
                return patch.conflict(
                    f"{file}: the vendor has changed it, and `overwrite` would undo that",
                    f"carry the changes over, and add `sha256: {next(iter(hashes), '…')}`",
                    _shown([(file, place) for place in lost]),
                )
    return None


def _by_both_bases(patch: TriedPatch, old: Sequence[DeepResult]) -> PatchVerdict:
    """`old` starts with this patch's own result, and goes on with those of the later ones."""
    result, merged, missing = patch.result, 0, []
    for file in old[0].after:
        was, found = _joined(old[0].before[file]), _joined(result.before.get(file))
        # The vendor may also have merged a later patch, which reworks this one's lines.
        stages = [
            each.after[file] for each in old if file in each.after and each.roots == old[0].roots
        ]
        own, *later = (list(patched_places(was, _joined(text), found)) for text in stages)
        if (found is None) != (stages[0] is None):
            missing += [(file, place) for place in own] or [(file, _NOTHING)]
        elif _is_proven(result, file, was) or any(_all_merged(each) for each in (own, *later)):
            merged += 1
        else:
            merged += any(place.is_merged for place in own)
            missing += [(file, place) for place in own if not place.is_merged] or [(file, _NOTHING)]
    if not missing:
        return patch.upstream()
    changed = [(file, place) for file, place in missing if place.old.text != place.theirs.text]
    if merged:
        return _partly_merged(patch, _shown(missing))
    if changed and result.before.get(changed[0][0]) is not None:
        return _rewritten(patch, changed[0][0], _shown(changed))
    return _as_a_build_would(patch)


_NOTHING = PatchedPlace(*[Excerpt.whole("")] * 3)


def _all_merged(places: Sequence[PatchedPlace]) -> bool:
    return bool(places) and all(place.is_merged for place in places)


def _is_proven(result: DeepResult, file: str, was: str | None) -> bool:
    """Whether the file has each piece, wherever it now stands, and had none of them before."""
    pieces = [each for each in result.pieces if each.file == file]
    return bool(pieces) and all(
        each.evidence == Evidence.CERTAIN
        or (each.evidence == Evidence.LIKELY and (_joined(each.new) or "\0") not in (was or ""))
        for each in pieces
    )


def _by_new_base(patch: TriedPatch) -> PatchVerdict:
    result = patch.result
    if result.evidence == Evidence.LIKELY:
        return patch.upstream()
    absent = [each for each in result.pieces if not each.evidence]
    if result.evidence:
        return patch.conflict(
            f"{patch.subject} has its new text, but only the old base can show if that is the fix",
            "mend the patch, or drop its step if the lines below are the fix",
            _pieces_shown(result, result.pieces),
        )
    if len(absent) < len(result.pieces):
        return _partly_merged(patch, _pieces_shown(result, absent))
    there = [(each, _joined(result.before[each.file])) for each in absent]
    changed = [p for p, text in there if text is not None and (_joined(p.old) or "\0") not in text]
    if changed:
        return _rewritten(patch, changed[0].file, _pieces_shown(result, changed))
    return _as_a_build_would(patch)


def _partly_merged(patch: TriedPatch, details: Sequence[str]) -> PatchVerdict:
    message = f"{patch.subject} has only a part of the fix"
    return patch.conflict(message, "keep only the edits that it lacks, and make them fit", details)


def _rewritten(patch: TriedPatch, file: str, details: Sequence[str]) -> PatchVerdict:
    message = f"{file}: {patch.subject} has changed the lines that it edits"
    fix = "make the edit fit the vendor's new text, unless that makes the patch needless"
    return patch.conflict(message, fix, details)


def _shown(places: Sequence[tuple[str, PatchedPlace]]) -> list[str]:
    """Every one of them, since whoever mends the patch goes by this list."""
    return [
        line
        for file, place in places
        for line in _three_texts(file, place.old, place.ours, place.theirs.quoted())
    ]


def _pieces_shown(result: DeepResult, pieces: Sequence[FoundPiece]) -> list[str]:
    """With no old base, the patch itself gives the old text."""
    lines: list[str] = []
    for piece in pieces:
        old, new, found = map(_joined, (piece.old, piece.new, result.before[piece.file]))
        wanted = new if piece.evidence or old is None else old
        theirs = nearest_lines(found or "", wanted or "")[1:]
        lines += _three_texts(piece.file, Excerpt.whole(old), Excerpt.whole(new), theirs)
    return lines


def _three_texts(file: str, old: Excerpt, ours: Excerpt, theirs: Sequence[str]) -> Iterator[str]:
    titles = (f"{file}, the old text:", "our edit:", "the vendor's new text:")
    for title, lines in zip(titles, (old.quoted(), ours.quoted(), theirs), strict=True):
        yield from (title, *(lines or ["  (none)"]))


def _joined(text: Text) -> str | None:
    return None if text is None else "".join(text)
