"""The packages that an image has installed, as its own programs list them, with no network."""

from collections.abc import Sequence

from msgspec import Struct

from builder.common.errors import WorkError
from builder.dockerfile.pins import package_name
from builder.engine.connection import Engine
from builder.engine.temporary import run_once
from builder.recipe.project import inside_file

_KINDS = ("apk", "apt", "rpm", "pip", "source")
_LIST = r"""
if command -v dpkg-query >/dev/null; then
    dpkg-query -W -f '${db:Status-Status} apt ${Package} ${Version}\n' | sed -n 's/^installed //p'
elif [ -d /var/lib/rpm ] && command -v rpm >/dev/null; then  # BusyBox has an rpm with no database
    rpm -qa --qf 'rpm %{NAME} %{EVR}\n' || exit
elif [ -f /lib/apk/db/installed ]; then
    awk -F: '/^P:/ {name = $2} /^V:/ {print "apk", name, $2}' /lib/apk/db/installed || exit
fi
program=$1; shift
for python; do
    if command -v "$python" >/dev/null; then exec "$python" -c "$program"; fi
done
"""


class InstalledPackage(Struct, frozen=True):
    kind: str  # pip, apt, rpm or apk
    name: str
    version: str
    is_from_source: bool = False  # pip had it from a file, a folder or an address, not an index


def installed_packages(
    engine: Engine, image: str, pythons: Sequence[str]
) -> list[InstalledPackage]:
    """The system's packages, and those that the first of `pythons` in the image would import."""
    program = inside_file("inventory.py").read_text()
    code, output = run_once(engine, image, ["sh", "-c", _LIST, "sh", program, *pythons])
    if code:
        raise WorkError(f"cannot list the packages of {image}", details=output.splitlines()[-10:])
    rows = (row for row in map(str.split, output.splitlines()) if len(row) == 3)
    packages = (_package(*row) for row in rows if row[0] in _KINDS)
    in_use = {(each.kind, each.name): each for each in packages}
    return [in_use[key] for key in sorted(in_use)]


def _package(kind: str, name: str, version: str) -> InstalledPackage:
    if kind in ("pip", "source"):
        return InstalledPackage("pip", package_name(name), version, kind == "source")
    return InstalledPackage(kind, name, version)
