"""A TCP door to the local engine, so that it looks remote, and can be lost."""

import contextlib
import os
import re
import socket
import threading

_STREAM_HEAD = re.compile(rb"application/vnd\.docker\.\w+-stream.*\r\n\r\n\Z", re.DOTALL)


class Relay:
    """If it is `slow`, a command's first output arrives in one piece with the HTTP head."""

    def __init__(self, slow=False):
        self._slow = slow
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.url = f"tcp://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.cut()

    def cut(self):
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        path = (os.environ.get("DOCKER_HOST") or "/var/run/docker.sock").removeprefix("unix://")
        with contextlib.suppress(OSError):
            while True:
                client, engine = self._listener.accept()[0], socket.socket(socket.AF_UNIX)
                engine.connect(path)
                self._sockets += [client, engine]
                for ends in ((client, engine), (engine, client)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if self._slow and _STREAM_HEAD.search(data):
                    data += source.recv(1 << 16)
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)
