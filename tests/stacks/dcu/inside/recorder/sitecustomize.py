"""Makes every Python in a container note each host that it looks up or connects to."""

import sys


def note(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    with open("/tmp/hosts-contacted", "a") as record:
        print(host, file=record)


sys.addaudithook(note)
