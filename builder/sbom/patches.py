"""Which patches an image still holds, and which of its packages each one changed."""

import hashlib
import posixpath
from collections.abc import Sequence
from os.path import commonpath

from msgspec import Struct

from builder.common.reporting import Reporter
from builder.dockerfile.pins import package_name
from builder.engine.connection import Engine
from builder.engine.files import read_files
from builder.engine.receipts import Receipt, read_receipts
from builder.engine.temporary import temporary_container
from builder.sbom.syft import PackageFiles, ScannedPackage


class HeldPatch(Struct, frozen=True):
    receipt: Receipt
    owners: list[str]  # syft's ids. None of them, for code that no package manager installed
    edited_later: list[str]  # the files that are no longer as a patch left them

    @property
    def subject(self) -> str:
        """What to call the patched code where it is in no package."""
        folders = [posixpath.dirname(each.path) for each in self.receipt.files]
        return self.receipt.package or commonpath(folders or ["/"])

    @property
    def summary(self) -> str:
        files = ", ".join(each.path for each in self.receipt.files)
        later = f" A later step changed {', '.join(self.edited_later)}." * bool(self.edited_later)
        return f"The patch '{self.receipt.patch}' changed {files}.{later}"


def held_patches(
    engine: Engine, image_id: str, name: str, packages: Sequence[ScannedPackage], reporter: Reporter
) -> list[HeldPatch]:
    """A receipt outlives its patch if the package is installed again, so each is checked."""
    with temporary_container(engine, image_id) as container:
        receipts = read_receipts(engine, container, name)
        patched = {(each.path, each.after) for receipt in receipts for each in receipt.files}
        now = {path: _sha256(engine, container, path) for path in {path for path, _ in patched}}
    held = []
    for receipt in receipts:
        owners = _owners(receipt, packages)
        edited = [each.path for each in receipt.files if (each.path, now[each.path]) not in patched]
        is_replaced = any(
            each.type == "python" and receipt.package_version not in (None, each.version)
            for each in owners
        )
        is_undone = all(now[each.path] in (each.before, None) for each in receipt.files)
        if len(edited) == len(receipt.files) and (is_undone or is_replaced):
            reporter.warn(f"a later step undid the patch '{receipt.patch}', so it is not listed")
        else:
            held.append(HeldPatch(receipt, [each.id for each in owners], edited))
    return held


def _sha256(engine: Engine, container: str, path: str) -> str | None:
    found = read_files(engine, container, path, descend=False)
    hashes = [hashlib.sha256(file.read()).hexdigest() for _, _, file in found if file]
    return next(iter(hashes), None)


def _owners(receipt: Receipt, packages: Sequence[ScannedPackage]) -> list[ScannedPackage]:
    """The packages that list a patched file. An added file, or an editable install, is in none."""
    changed = {each.path for each in receipt.files}
    listing = [each for each in packages if not changed.isdisjoint(_paths(each))]
    if listing or receipt.package is None:
        return listing
    providers = [each for each in packages if _provides(each, receipt.package)]
    same = [each for each in providers if each.version == receipt.package_version] or providers
    beside = [each for each in same if any(path.startswith(_root(each)) for path in changed)]
    return beside or same


def _provides(package: ScannedPackage, import_name: str) -> bool:
    if package.type != "python":
        return False
    folder = _root(package) + import_name.replace(".", "/") + "/"
    return (
        package_name(package.name) == package_name(import_name)
        or import_name in ((package.metadata or PackageFiles()).top_level_packages or ())
        or any(path.startswith(folder) for path in _paths(package))
    )


def _root(package: ScannedPackage) -> str:
    return posixpath.join((package.metadata or PackageFiles()).site_packages_root_path, "")


def _paths(package: ScannedPackage) -> list[str]:
    root, files = _root(package), (package.metadata or PackageFiles()).files or ()
    names = (each if isinstance(each, str) else each.path for each in files)
    return [posixpath.normpath(posixpath.join(root, name)) for name in names]
