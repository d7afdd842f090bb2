"""Adding patches and models to an SPDX 2.3 document, where each is a package with a relation."""

from collections.abc import Sequence

from builder.sbom.models import ListedModel
from builder.sbom.patches import HeldPatch
from builder.sbom.syft import Document


def complete(
    document: Document, image_id: str, patches: Sequence[HeldPatch], models: Sequence[ListedModel]
) -> None:
    packages, relations = document["packages"], document["relationships"]
    image = next(each for each in packages if each["SPDXID"].startswith("SPDXRef-DocumentRoot-"))
    # syft's digest is that of a manifest which it made up for the archive. No registry has it.
    for field in ("checksums", "externalRefs"):
        image.pop(field, None)
    image["comment"] = f"The image's id is {image_id}."

    def add(kind: str, name: str, **fields: object) -> Document:
        package = {"SPDXID": f"SPDXRef-{kind}-{len(packages)}", "name": name}
        package |= {"downloadLocation": "NOASSERTION", "primaryPackagePurpose": "OTHER"}
        known = {field: value for field, value in fields.items() if value}
        packages.append(added := package | known | {"filesAnalyzed": False})
        return added

    def relate(one: Document, kind: str, other: Document) -> None:
        ends = {"spdxElementId": one["SPDXID"], "relatedSpdxElement": other["SPDXID"]}
        relations.append(ends | {"relationshipType": kind})

    unpackaged: dict[str, Document] = {}
    for patch in patches:
        receipt = patch.receipt
        changed = [each for each in packages if each["SPDXID"].endswith(tuple(patch.owners))]
        if not changed and patch.subject not in unpackaged:
            unpackaged[patch.subject] = add(
                "Patched", patch.subject, versionInfo=receipt.package_version
            )
            relate(image, "CONTAINS", unpackaged[patch.subject])
        about = {"description": receipt.why, "comment": patch.summary}
        added = add("Patch", receipt.patch, versionInfo=receipt.digest, **about)
        for package in changed or [unpackaged[patch.subject]]:
            relate(added, "PATCH_APPLIED", package)
    for model in models:
        purl = {"referenceCategory": "PACKAGE-MANAGER", "referenceType": "purl"}
        added = add(
            "Model",
            model.name,
            versionInfo=model.commit,
            description=model.description,
            sourceInfo=model.source,
            externalRefs=model.purl and [purl | {"referenceLocator": model.purl}],
        )
        relate(added, "RUNTIME_DEPENDENCY_OF", image)
