"""Why a build, a start or a request failed. docs/diagnose.md is the manual."""

from builder.diagnose.advice import Diagnosis
from builder.diagnose.search import diagnose

__all__ = ["Diagnosis", "diagnose"]
