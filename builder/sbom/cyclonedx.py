"""Adding patches and models to a CycloneDX 1.6 document."""

from collections.abc import Sequence

from builder.common.masking import mask_likely_secrets
from builder.sbom.models import ListedModel
from builder.sbom.patches import HeldPatch
from builder.sbom.syft import Document

# Other labels are free text, such as the recipe with this host's paths.
_STANDARD_LABELS = "syft:image:labels:org.opencontainers.image."


def complete(
    document: Document, image_id: str, patches: Sequence[HeldPatch], models: Sequence[ListedModel]
) -> None:
    metadata = document["metadata"]
    metadata["component"]["properties"] = _properties(id=image_id)
    metadata["properties"] = [
        {"name": each["name"], "value": mask_likely_secrets(each.get("value", ""))}
        for each in metadata.get("properties", ())
        if each["name"].startswith(_STANDARD_LABELS)
    ]
    components = document.setdefault("components", [])
    for patch in patches:
        for component in _patched(components, patch):
            _add_pedigree(component, patch)
    components += (_model(each, f"model:{number}") for number, each in enumerate(models, 1))


def _patched(components: list[Document], patch: HeldPatch) -> list[Document]:
    """The components that a patch changed. Code that no package holds gets one of its own."""
    own = f"patched:{patch.subject}"
    found = [
        each
        for each in components
        if each["bom-ref"] == own or any(owner in each["bom-ref"] for owner in patch.owners)
    ]
    if not found:
        fields = {"bom-ref": own, "type": "library", "name": patch.subject}
        found = [fields | _known(version=patch.receipt.package_version)]
        components += found
    return found


def _add_pedigree(component: Document, patch: HeldPatch) -> None:
    receipt = patch.receipt
    reason = {"type": "defect", "id": receipt.digest, "name": receipt.patch}
    pedigree = component.setdefault("pedigree", {})
    pedigree.setdefault("patches", []).append(
        {"type": "unofficial", "resolves": [reason | {"description": receipt.why}]}
    )
    pedigree["notes"] = f"{pedigree.get('notes', '')} {patch.summary}".lstrip()


def _model(model: ListedModel, reference: str) -> Document:
    files = [
        {"type": "file", "name": each.path, "hashes": [{"alg": "SHA-256", "content": each.sha256}]}
        for each in model.files
    ]
    return {"bom-ref": reference, "type": "machine-learning-model", "name": model.name} | _known(
        version=model.commit,
        description=model.description,
        purl=model.purl,
        properties=_properties(source=model.source),
        components=files,
    )


def _properties(**values: str | None) -> list[Document]:
    return [{"name": f"imgkit:{name}", "value": value} for name, value in _known(**values).items()]


def _known(**fields: object) -> Document:
    return {name: value for name, value in fields.items() if value}
