"""Stands where a cluster's DNS does, on the node's address. Each argument is NAME=ADDRESS."""

import socket
import struct
import sys


def reply(query, addresses):
    end = query.index(0, 12)
    labels, at = [], 12
    while at < end:
        labels.append(query[at + 1 : at + 1 + query[at]].decode())
        at += 1 + query[at]
    address = addresses.get(".".join(labels))
    flags, answer = 0x8183, b""  # no such name
    if address:
        flags, answer = 0x8180, struct.pack("!3HIH", 0xC00C, 1, 1, 5, 4) + socket.inet_aton(address)
    return (
        query[:2] + struct.pack("!5H", flags, 1, bool(answer), 0, 0) + query[12 : end + 5] + answer
    )


if __name__ == "__main__":
    known = dict(each.split("=") for each in sys.argv[1:])
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("10.99.0.1", 53))
        while True:
            query, client = server.recvfrom(512)
            server.sendto(reply(query, known), client)
