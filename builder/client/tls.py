"""The SHA-256 fingerprints of certificates, by which a client trusts one and no other."""

import hashlib
import re
import ssl
from urllib.parse import urlsplit

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----")
_HANDSHAKE_SECONDS = 5


def fingerprint_in(text: str) -> str | None:
    """The fingerprint of the first certificate in `text`, which in a chain is the server's own."""
    found = _PEM.search(text)
    return found and hashlib.sha256(ssl.PEM_cert_to_DER_cert(found[0])).hexdigest()


def fingerprint_at(url: str) -> str | None:
    """The fingerprint that an address presents, which proves nothing. None if it has no TLS."""
    parts = urlsplit(url)
    address = (parts.hostname or "", parts.port or 443)
    try:
        return fingerprint_in(ssl.get_server_certificate(address, timeout=_HANDSHAKE_SECONDS))
    except OSError:
        return None
