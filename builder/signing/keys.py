"""Public keys, and checking a file's signature as `openssl dgst -sha256 -verify` does.

This needs no cosign, so a host with no network has nothing more to install.
"""

import hashlib
from collections.abc import Sequence

from msgspec import Struct

from builder.common.errors import InputError, WorkError
from builder.common.text import listed
from builder.files import read_text
from builder.files.reading import display_path
from builder.site.settings import Site

MAKE_A_PAIR = "`cosign generate-key-pair` writes cosign.key and cosign.pub"


class PublicKey(Struct, frozen=True):
    name: str  # its file
    pem: str
    id: str  # the SHA-256 of its DER form

    def has_signed(self, data: bytes, signature: bytes) -> bool:
        from cryptography.exceptions import InvalidSignature
        from cryptography.hazmat.primitives import hashes, serialization
        from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

        key = serialization.load_pem_public_key(self.pem.encode())
        try:
            if isinstance(key, rsa.RSAPublicKey):
                key.verify(signature, data, padding.PKCS1v15(), hashes.SHA256())
            else:
                assert isinstance(key, ec.EllipticCurvePublicKey)
                key.verify(signature, data, ec.ECDSA(hashes.SHA256()))
        except InvalidSignature:
            return False
        return True


def parse_public_key(text: str, name: str) -> PublicKey:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric import ec, rsa
    from cryptography.hazmat.primitives.serialization import (
        Encoding,
        PublicFormat,
        load_pem_public_key,
    )

    if "PRIVATE KEY-----" in text:
        fix = "list its public half: cosign public-key --key FILE > cosign.pub"
        raise InputError("this is a private key", where=name, fix=fix)
    if text.count("-----BEGIN ") > 1:
        raise InputError("this holds several keys", where=name, fix="give each a file of its own")
    try:
        key = load_pem_public_key(text.encode())
    except (ValueError, UnsupportedAlgorithm) as error:
        raise InputError("this is not a public key in PEM", where=name, fix=MAKE_A_PAIR) from error
    is_p256 = isinstance(key, ec.EllipticCurvePublicKey) and isinstance(key.curve, ec.SECP256R1)
    if not (is_p256 or isinstance(key, rsa.RSAPublicKey)):  # the others do not sign a SHA-256
        raise InputError("this key is neither ECDSA P-256 nor RSA", where=name, fix=MAKE_A_PAIR)
    pem = key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    der = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return PublicKey(name, pem.decode(), hashlib.sha256(der).hexdigest())


def trusted_keys(site: Site) -> tuple[PublicKey, ...]:
    """The keys in `signing.trusted`. With none, the site checks no signature."""
    try:
        return tuple(parse_public_key(read_text(p), display_path(p)) for p in site.signing.trusted)
    except InputError as error:
        error.fix = error.fix or "correct the site's 'signing.trusted'"
        raise


def require_signed(
    data: bytes, signature: bytes | None, keys: Sequence[PublicKey], where: object
) -> PublicKey:
    """The one of `keys` that signed `data`. `signature` is None if the file came with none."""
    if signature is None:
        raise WorkError(
            "this has no signature, and the site takes only what a trusted key has signed",
            where=where,
            fix="make it again where the site file has 'signing.key'",
        )
    for key in keys:
        if key.has_signed(data, signature):
            return key
    raise WorkError(
        f"the signature does not match {listed(key.name for key in keys)}: "
        "another key made it, or what it signed has changed",
        where=where,
        fix="get a fresh copy, or add its maker's public key to the site's 'signing.trusted'",
    )
