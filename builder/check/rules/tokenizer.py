"""Will the image's own release of tokenizers read the model's tokenizer?"""

import re
from collections.abc import Iterator
from contextlib import suppress

from builder.common.errors import InputError
from builder.common.text import version_numbers
from builder.files import read_text
from builder.plan.findings import Finding
from builder.plugin.checks import CheckContext
from builder.recipe.schema import Recipe

_MERGE_PAIRS_SINCE = (0, 20)
_MOST_TOKENIZER_BYTES = 128 << 20


def tokenizer(ctx: CheckContext) -> Iterator[Finding]:
    """Check for BPE merges written as pairs, which tokenizers before 0.20 cannot read."""
    kind, weights = "tokenizer-too-new", ctx.plan.weights
    pinned = _pinned_tokenizers(ctx.launch.recipe)
    if weights is None or not pinned or version_numbers(pinned) >= _MERGE_PAIRS_SINCE:
        return
    try:
        text = read_text(weights.folder / "tokenizer.json", _MOST_TOKENIZER_BYTES)
    except InputError:
        message = f"the image has tokenizers {pinned}, and the model's tokenizer.json is not here"
        yield Finding(kind, "unknown", message, "fetch the model, and check again")
        return
    if re.search(r'"merges"\s*:\s*\[\s*\[', text):
        yield Finding(
            kind,
            "error",
            f"tokenizer.json has its merges as pairs, which the image's tokenizers {pinned} "
            "cannot read",
            "use the tokenizer.json of the model that this one was tuned from, or an image with "
            "tokenizers 0.20 or later",
        )
    else:
        yield Finding(kind, "ok", f"tokenizers {pinned} reads the merges in tokenizer.json")


def _pinned_tokenizers(recipe: Recipe) -> str | None:
    lines: list[str] = []
    for pip in filter(None, (step.pip for step in recipe.image.steps)):
        lines += pip.packages
        with suppress(InputError):  # `build` reports a missing file
            lines += read_text(pip.requirements).splitlines() if pip.requirements else ()
    pins = re.findall(r"^tokenizers *== *([0-9.]+)", "\n".join(lines), re.MULTILINE)
    return str(pins[-1]) if pins else None


RULES = (tokenizer,)
