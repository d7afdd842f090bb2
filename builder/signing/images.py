"""The signatures and attestations that a registry holds for an image."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct, field

from builder.common.errors import WorkError
from builder.common.text import listed
from builder.engine.connection import Engine
from builder.engine.logins import Login, is_denial, login_fields, with_login
from builder.engine.registry_http import engine_certificates
from builder.files import read_text
from builder.signing.cosign import Cosign, CosignError, private_folder
from builder.signing.keys import PublicKey
from builder.signing.signer import Signer
from builder.site.references import Reference
from builder.site.settings import Site

Documents = Mapping[str, Callable[[], object]]  # what makes each attestation, by its type

SBOM = "https://cyclonedx.org/bom"
PROVENANCE = "https://slsa.dev/provenance/v1"

# `cosign verify` passes whatever the key has signed, an SBOM too. Only these say "use this image".
_SIGNATURES = ("https://sigstore.dev/cosign/sign/v1", "cosign container image signature")
_NAME = "imgkit.image"
_NOTHING_SIGNED = re.compile(r"no signatures found|no matching (signatures|attestations)")
_NO_IMAGE = re.compile(r"image tag not found|MANIFEST_UNKNOWN|NAME_UNKNOWN")


class UnsignedError(WorkError):
    """The site takes only signed images from this place, and cannot show that this one is."""


class _SignedManifest(Struct):
    digest: str = field(name="docker-manifest-digest")


class _Critical(Struct):
    image: _SignedManifest
    type: str


class _Statement(Struct):
    critical: _Critical
    optional: dict[str, object] | None = None


class Signed(Struct, frozen=True):
    """All that one key has signed of an image."""

    key: PublicKey
    digest: str
    names: tuple[str | None, ...]  # for each signature, the NAME:TAG that imgkit pushed it as
    attestations: tuple[str, ...]

    def is_for(self, image: Reference) -> bool:
        """Whether it was signed under this name. A signature that others made has no name."""
        return None in self.names or _short_name(image) in self.names


class Signatures:
    """Reads and adds signatures, with the login and the certificates that a pull would use."""

    def __init__(self, site: Site, environ: Mapping[str, str], engine: Engine | None = None):
        self._site, self._environ, self._engine = site, environ, engine

    @cached_property
    def _cosign(self) -> Cosign:
        return Cosign(self._environ, "checking an image's signature")

    def find(self, image: Reference, keys: Sequence[PublicKey]) -> Signed | None:
        """The image's signature by any of `keys`, best one that was made for its name."""
        found = None
        for key in keys:
            if (signed := self._signed_by(image, key)) and signed.names:
                if signed.is_for(image):
                    return signed
                found = found or signed
        return found

    def require(self, image: Reference, keys: Sequence[PublicKey]) -> Signed:
        try:
            signed = self.find(image, keys)
        except CosignError as error:
            raise UnsignedError(error.message, fix=error.fix) from error
        if signed is None:
            raise UnsignedError(
                f"{image} has no signature by {listed(key.name for key in keys)}",
                fix="sign it with `imgkit build RECIPE --push` where 'signing.key' is set, "
                "or add its signer's public key to 'signing.trusted'",
            )
        return signed

    def require_as(self, image: Reference, keys: Sequence[PublicKey]) -> Signed:
        """`require`, which also refuses a signed image that was put under another's tag."""
        if not (signed := self.require(image, keys)).is_for(image):
            raise UnsignedError(
                f"{image} holds an image that was signed as {signed.names[0]}",
                fix="find out who pushed it; `imgkit build RECIPE --force --push` replaces it",
            )
        return signed

    def complete(
        self, image: Reference, name: Reference, signer: Signer, documents: Documents
    ) -> bool:
        """Add what `signer` has not signed of a digest, whose own tag is `name`. False if nothing.

        The signature comes last, so that an image which has one has the rest too.
        """
        signed = self._signed_by(image, signer.public_key)
        missing = [kind for kind in documents if not (signed and kind in signed.attestations)]
        for kind in missing:
            with private_folder() as folder:
                (file := folder / "predicate.json").write_text(json.dumps(documents[kind]()))
                self._sign(image, signer, ["attest", "--type", kind, "--predicate", str(file)])
        if signed and signed.is_for(name):
            return bool(missing)
        self._sign(image, signer, ["sign", "--annotations", f"{_NAME}={_short_name(name)}"])
        if not self.find(image, [signer.public_key]):
            raise WorkError(f"the registry did not keep the signature of {image}", fix="push again")
        return True

    def _sign(self, image: Reference, signer: Signer, arguments: Sequence[str]) -> None:
        command = [*arguments, str(image.exact())]
        self._reaching(image, lambda access: signer.run(f"sign {image}", command, access))

    def _signed_by(self, image: Reference, key: PublicKey) -> Signed | None:
        action = f"check the signature of {image}"
        with private_folder() as folder:
            (file := folder / "key.pub").write_text(key.pem)
            command = ["verify", "--key", str(file), "--insecure-ignore-tlog", "--check-claims"]
            command += ["--output", "json", *self._cosign.service_flags(folder, is_signing=False)]
            command.append(str(image.exact()))
            try:
                said = self._reaching(
                    image, lambda access: self._cosign.run(action, command, access)
                )
            except CosignError as error:
                if _NOTHING_SIGNED.search(error.reason):
                    return None
                raise
        statements = []
        with suppress(msgspec.DecodeError):  # a statement that cosign cannot sum up is no signature
            statements = msgspec.json.decode(said, type=list[_Statement])
        digests = {each.critical.image.digest for each in statements}
        if len(digests) != 1 or image.digest not in ("", *digests):
            return None
        signatures = [each for each in statements if each.critical.type in _SIGNATURES]
        names = ((each.optional or {}).get(_NAME) for each in signatures)
        others = {each.critical.type for each in statements}.difference(_SIGNATURES)
        known = tuple(None if name is None else str(name) for name in names)
        return Signed(key, digests.pop(), known, tuple(sorted(others)))

    def _reaching(self, image: Reference, call: Callable[[Mapping[str, str]], str]) -> str:
        """Call with the variables that let cosign reach the image's registry."""
        with private_folder() as folder:
            trust = self._trust(image, folder)
            try:
                return with_login(image.host, self._environ, lambda to: call(trust | self._as(to)))
            except CosignError as error:
                error.fix = _advice(image, error.reason)
                raise

    def _trust(self, image: Reference, folder: Path) -> dict[str, str]:
        variables = {}
        files = [*engine_certificates(image.host), *filter(None, [self._site.ca_bundle])]
        if readable := [read_text(file) for file in files if os.access(file, os.R_OK)]:
            (folder / "ca.pem").write_text("\n".join(readable))
            variables["SSL_CERT_FILE"] = str(folder / "ca.pem")  # beside the system's own folder
        if self._engine and image.host in self._engine.describe().insecure_registries:
            variables["COSIGN_ALLOW_HTTP_REGISTRY"] = "true"
            variables["COSIGN_ALLOW_INSECURE_REGISTRY"] = "true"
        return variables

    def _as(self, login: Login) -> dict[str, str]:
        variables = {}
        fields = login_fields(login)
        # cosign finds a token by itself. COSIGN_REPOSITORY would take our login to another host.
        if fields.get("password") and "COSIGN_REPOSITORY" not in self._environ:
            variables["COSIGN_REGISTRY_USERNAME"] = fields["username"]
            variables["COSIGN_REGISTRY_PASSWORD"] = fields["password"]
        return variables


def _short_name(image: Reference) -> str:
    return f"{image.path.rpartition('/')[2]}:{image.tag}"


def _advice(image: Reference, reason: str) -> str:
    reason = reason.replace(image.path, "")
    if _NO_IMAGE.search(reason):
        return "the registry has no such image: `imgkit build RECIPE --push` pushes one"
    if "x509" in reason:
        return "name the registry's CA in the site's 'ca_bundle'"
    if "HTTP response to HTTPS client" in reason:
        return "for a registry with no TLS, set COSIGN_ALLOW_HTTP_REGISTRY=true"
    if is_denial(reason):
        return f"check that your login for {image.host} may use {image.path}"
    return f"check that this host, and not only the engine's, can reach {image.host}"
