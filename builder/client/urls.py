"""The address of a server, as a user types it."""

import re
from typing import get_args
from urllib.parse import urlsplit

from builder.common.errors import InputError
from builder.recipe.source import Scheme

_MODEL_URI = rf"(?i:{'|'.join(get_args(Scheme))}):/"
_URL = re.compile(rf"(?!{_MODEL_URI}).*://.*|[^/]*:\d+(/.*)?")


def is_url(reference: str) -> bool:
    """Whether this is a server's address, and not a launch's name or a model."""
    return _URL.fullmatch(reference) is not None


def api_root(url: str) -> str:
    """The API's root, from a bare address, the root itself or the URL of one of its routes."""
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if "@" in url or "?" in url:  # not echoed: it may hold a secret
        raise InputError(
            "the URL may not hold a user, a password or a query",
            fix="put the API key in a variable, and name that with --api-key-env",
        )
    if not valid:
        raise InputError(f"'{url}' is not an HTTP address", fix="write http://HOST:PORT")
    path = parts.path.rstrip("/")
    for route in ("/chat/completions", "/completions", "/models"):
        if path.endswith(route):
            return f"{parts.scheme}://{parts.netloc}{path.removesuffix(route)}"
    return f"{parts.scheme}://{parts.netloc}{path or '/v1'}"
