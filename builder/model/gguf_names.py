"""Which of the GGUF files in a folder or a repository are a model, going by their names."""

import re
from collections.abc import Sequence

from builder.recipe.source import GGUF_SUFFIX

_GGUF_LABEL = re.compile(
    r"(?<![A-Z0-9])(?:UD-)?(?:[IT]?Q\d(?:_[A-Z0-9]+)*|B?FP?(?:16|32)|(?:MX|NV)FP4(?:_MOE)?)(?![A-Z0-9])"
)
# A projector, an importance matrix, or a draft for speculative decoding.
_BESIDE_THE_MODEL = re.compile(r"(?i:mmproj|imatrix)|(^|/)(mtp|eagle3|dflash|dspark)-[^/]*$")
_MAY_BE_A_DRAFT = re.compile(r"mtp|draft|eagle|dflash|dspark", re.IGNORECASE)


def gguf_quantizations(paths: Sequence[str]) -> dict[str, list[str]]:
    """Each quantisation's files in order, by its name in capitals. A draft is not a model."""
    found: dict[str, dict[str, list[str]]] = {}
    for path in sorted(paths):
        stem = GGUF_SUFFIX.sub("", path)
        if stem != path and not _BESIDE_THE_MODEL.search(path):
            name = stem.rpartition("/")[2].upper()
            labels = _GGUF_LABEL.findall(name)
            found.setdefault(labels[-1] if labels else name, {}).setdefault(stem, []).append(path)
    # Some repositories hold a file both whole and split, or a draft under a name of their own.
    return {
        name: sets[min(sets, key=lambda stem: (bool(_MAY_BE_A_DRAFT.search(stem)), len(stem)))]
        for name, sets in found.items()
    }


def served_gguf(paths: Sequence[str]) -> list[str]:
    """The GGUF files of a folder's model: those of the first quantisation, if it has several."""
    return min(gguf_quantizations(paths).values(), default=[])


def model_words(path: str) -> str:
    """The part of a file's name that names a model. Empty for a name like mmproj-F16.gguf."""
    name = _GGUF_LABEL.sub("", GGUF_SUFFIX.sub("", path).rpartition("/")[2].upper())
    return "".join(w for w in re.split(r"[\W_]+", name) if w not in ("MMPROJ", "MODEL", "GGML"))


def model_names(paths: Sequence[str]) -> set[str]:
    """The `model_words` of each model among these files."""
    files = (path for path in paths if GGUF_SUFFIX.search(path))
    return {model_words(path) for path in files if not _BESIDE_THE_MODEL.search(path)}
