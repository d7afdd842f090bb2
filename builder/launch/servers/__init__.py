"""A server knows one program: its command, its health check and its settings."""

from builder.errors import InputError, suggest
from builder.launch.servers.base import Server
from builder.launch.servers.byzer import BYZER
from builder.launch.servers.command import COMMAND
from builder.launch.servers.paddle import PADDLE
from builder.launch.servers.vllm import VLLM

SERVERS = {
    "byzer": BYZER,
    "command": COMMAND,
    "paddle": PADDLE,
    "vllm": VLLM,
}


def find_server(name: str, where: object = None) -> Server:
    if name not in SERVERS:
        raise InputError(f"unknown server '{name}'", where=where, fix=suggest(name, SERVERS))
    return SERVERS[name]
