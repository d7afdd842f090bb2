"""The site's private key. Only cosign opens it."""

import base64
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from builder.common.errors import InputError, WorkError
from builder.files import read_text
from builder.files.reading import display_path
from builder.signing.cosign import Cosign, CosignError, private_folder
from builder.signing.keys import MAKE_A_PAIR, parse_public_key
from builder.site.settings import Signing, Site

_KEY_VARIABLE = "IMGKIT_COSIGN_KEY"
_LARGEST_KEY = 64 << 10


class Signer:
    """Making one tries cosign, the key and its password, so do that before any long work."""

    def __init__(self, settings: Signing, environ: Mapping[str, str]) -> None:
        key, file = settings.key or "", settings.key_file
        self.cosign = Cosign(environ, "the site's 'signing.key'")
        name = display_path(file) if file else key
        self._address, self._variables = name, {}
        if file:  # cosign itself stumbles over a byte order mark
            self._address, self._variables = f"env://{_KEY_VARIABLE}", {_KEY_VARIABLE: _read(file)}
        elif key.startswith("env://") and not environ.get(variable := key.removeprefix("env://")):
            fix = "put the text of the private key in it"
            raise InputError(f"the site's 'signing.key' names {variable}, which is empty", fix=fix)
        try:
            arguments = ["public-key", "--key", self._address]
            pem = self.cosign.run("open the key", arguments, self._variables)
        except CosignError as error:
            raise _explained(error, name, environ) from error
        self.public_key = parse_public_key(pem, name)

    def sign(self, data: bytes) -> bytes:
        """A signature of `data`, which `openssl dgst -sha256 -verify` takes as it is."""
        with private_folder() as folder:
            signed, result = folder / "signed", folder / "result.json"
            signed.write_bytes(data)
            self.run("sign a file", ["sign-blob", "--bundle", str(result), str(signed)])
            found = json.loads(result.read_bytes()).get("messageSignature", {})
        signature = base64.b64decode(found.get("signature", ""))
        if not self.public_key.has_signed(data, signature):
            message = "this key makes signatures that `openssl dgst -sha256` cannot check"
            raise WorkError(message, where=self.public_key.name, fix=MAKE_A_PAIR)
        return signature

    def run(
        self, action: str, arguments: Sequence[str], variables: Mapping[str, str] | None = None
    ) -> str:
        """Run one of cosign's commands that sign."""
        with private_folder() as folder:
            services = self.cosign.service_flags(folder, is_signing=True)
            command = [*arguments, "--yes", "--key", self._address, *services]
            return self.cosign.run(action, command, {**(variables or {}), **self._variables})


def site_signer(site: Site, environ: Mapping[str, str]) -> Signer | None:
    """None if the site has no `signing.key`."""
    return Signer(site.signing, environ) if site.signing.key else None


def _read(key: Path) -> str:
    try:
        return read_text(key, _LARGEST_KEY).replace("\0", "")
    except InputError as error:
        error.fix = f"correct the site's 'signing.key'; {MAKE_A_PAIR}"
        raise


def _explained(error: CosignError, name: str, environ: Mapping[str, str]) -> Exception:
    if "decryption failed" in error.reason:
        state = "does not open it" if environ.get("COSIGN_PASSWORD") else "is not set"
        fix = "put the key's password in COSIGN_PASSWORD"
        return InputError(
            f"this key has a password, and COSIGN_PASSWORD {state}", where=name, fix=fix
        )
    if " pem " in f" {error.reason} ":
        fix = f"{MAKE_A_PAIR}, and `cosign import-key-pair` converts another private key"
        return InputError("this is not a private key of cosign's", where=name, fix=fix)
    return WorkError(error.message, where=name, fix="check the site's 'signing.key'")
