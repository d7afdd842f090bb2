"""An image's bill of materials: what syft finds, and the patches and models that it cannot see."""

from builder.sbom.document import make_sbom
from builder.sbom.syft import SbomFormat, require_syft

__all__ = ["SbomFormat", "make_sbom", "require_syft"]
