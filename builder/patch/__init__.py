"""Patches as people write them. `builder.inside.patcher` applies them."""

from builder.patch.loading import context_files, load_patch
from builder.patch.schema import Edit, Patch

__all__ = ["Edit", "Patch", "context_files", "load_patch"]
