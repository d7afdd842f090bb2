"""Plays the server: uses every GPU of the cluster, says where, and ends with 7 on SIGTERM."""

import json
import signal
import sys

import ray


@ray.remote(num_gpus=1, num_cpus=0)
class Card:
    def address(self):
        return ray.util.get_node_ip_address()


ray.init()
resources = ray.cluster_resources()
cards = [Card.remote() for _ in range(int(resources["GPU"]))]
addresses = sorted(ray.get([card.address.remote() for card in cards]))
signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
print("serving", json.dumps({"cards": addresses, "cpus": resources["CPU"]}), flush=True)
signal.pause()
