"""A server's health check, for a file that must run it inside the container."""

import shlex

from msgspec.structs import replace

from builder.plan.launch import LOOPBACK, Endpoint

_ASK = (
    "import sys, urllib.request as u; "
    "u.build_opener(u.ProxyHandler({})).open(sys.argv[1], timeout=5)"
)


def health_script(endpoint: Endpoint) -> str:
    """A shell line that succeeds once its server answers."""
    if not endpoint.health:
        return f"grep -qs ':{endpoint.port:04X} [0-9A-F:]* 0A ' /proc/net/tcp /proc/net/tcp6"
    inside = replace(endpoint, bind=LOOPBACK, host_port=endpoint.port)
    url = shlex.quote(inside.url() + endpoint.health)
    return (
        f"if command -v curl >/dev/null; then curl -fsk -m 5 --noproxy '*' -o /dev/null {url}; "
        f"else \"$(command -v python3 || command -v python)\" -IS -c '{_ASK}' {url}; fi"
    )
