"""A gateway's routes: the file that imgkit writes, and that it reads for each request."""

from typing import Literal

from msgspec import Struct

ROUTES_FOLDER = "/var/lib/gateway"
CERTIFICATE_PATH, PRIVATE_KEY_PATH = "/etc/gateway/cert.pem", "/etc/gateway/key.pem"
CLIENT_KEYS = "IMGKIT_GATEWAY_KEYS"  # separated by commas
OWN_KEY = "IMGKIT_GATEWAY_API_KEY"  # one more, with which imgkit's own commands reach the gateway
MAY_BE_OPEN = "IMGKIT_NO_KEY"  # with this and with no key for clients, it asks for none
FIXED_ROUTES = "IMGKIT_ROUTES"  # in an export or a script, where no imgkit writes the file
SERVER_KEY = "IMGKIT_SERVER_KEY"  # what the gateway sends to the servers


class HoldLimits(Struct, frozen=True):
    """How long a request may wait for a server, and how many may wait at once."""

    seconds: int = 600
    requests: int = 256


class Route(Struct, frozen=True):
    """One server. With no `address`, the gateway holds the requests for its models."""

    models: tuple[str, ...]
    address: str | None = None
    health: str | None = None


class Routes(Struct, kw_only=True):
    version: Literal[1] = 1
    key_hashes: tuple[str, ...] = ()
    is_closing: bool = False  # the gateway is about to stop, and takes no new request
    hold: HoldLimits = HoldLimits()
    servers: dict[str, Route] = {}
    # The gateway ignores the rest, which is here so that any user can drain and roll back.
    drain_seconds: int = 300
    swapped: list[str] = []  # the servers that the last change swapped, in their order
    returned: list[str] = []  # those that a rollback, which is not complete, has taken from there
    is_changing: bool = False  # that change is not complete, and the next swap belongs to it
