"""Running cosign, with no prompt and no public service."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from builder.common.errors import HostError, WorkError
from builder.common.masking import mask_likely_secrets
from builder.common.reporting import trace_program
from builder.common.text import version_numbers

TIME_LIMIT = 90

_OLDEST = (3, 0, 4)
_INSTALL = (
    "install cosign 3.0.4 or later, from https://github.com/sigstore/cosign/releases "
    "or with `conda install -c conda-forge cosign`"
)
# Without these two files, cosign asks Sigstore's public TUF root which services to use.
_NO_SERVICES = {
    "signing-config": {"mediaType": "application/vnd.dev.sigstore.signingconfig.v0.2+json"},
    "trusted-root": {"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1"},
}


class CosignError(WorkError):
    """cosign ran and failed. `reason` is its own last word."""

    def __init__(self, action: str, reason: str) -> None:
        super().__init__(f"cosign could not {action}: {reason}")
        self.reason = reason


class NoCosignError(HostError):
    """cosign is missing, too old, or cannot be started."""


class Cosign:
    """The program. Making one fails if it is missing or too old."""

    def __init__(self, environ: Mapping[str, str], needed_for: str) -> None:
        self.environ = environ
        if not (program := shutil.which("cosign", path=environ.get("PATH"))):
            raise NoCosignError(f"{needed_for} needs cosign, which is not installed", fix=_INSTALL)
        self._program = program
        said = self.run("tell its version", ["version"]).partition("GitVersion:")[2]
        version = version_numbers(said.partition("\n")[0])
        if version and version < _OLDEST:
            found = ".".join(map(str, version))
            raise NoCosignError(f"{needed_for} needs a later cosign than {found}", fix=_INSTALL)

    def run(
        self, action: str, arguments: Sequence[str], variables: Mapping[str, str] | None = None
    ) -> str:
        """Give its output. `action` finishes "cosign could not …". Secrets go in `variables`."""
        trace_program(["cosign", *arguments])
        try:
            done = subprocess.run(
                [self._program, *arguments],
                env={"COSIGN_PASSWORD": "", **self.environ, **(variables or {})},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=TIME_LIMIT,
            )
        except subprocess.TimeoutExpired:
            raise CosignError(action, f"timed out after {TIME_LIMIT} s") from None
        except OSError as error:
            reason = f"cannot run it: {error.strerror}"
            raise NoCosignError(reason, where=self._program, fix=_INSTALL) from error
        if done.returncode:
            reason = done.stderr.rpartition("error during command execution:")[2]
            reason = " ".join(reason.split())[-600:] or f"exit code {done.returncode}"
            raise CosignError(action, mask_likely_secrets(reason))
        return done.stdout

    def service_flags(self, folder: Path, *, is_signing: bool) -> list[str]:
        """Flags that name no service, unless the user chose some in COSIGN_SIGNING_CONFIG."""
        if is_signing and self.environ.get("COSIGN_SIGNING_CONFIG"):
            return ["--signing-config", self.environ["COSIGN_SIGNING_CONFIG"]]
        flags = []
        for name in _NO_SERVICES if is_signing else ["trusted-root"]:
            (folder / name).write_text(json.dumps(_NO_SERVICES[name]))
            flags += [f"--{name}", str(folder / name)]
        return flags


@contextmanager
def private_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="imgkit-cosign-") as folder:
        yield Path(folder)
