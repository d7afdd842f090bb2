"""Print this container's listening sockets as JSON, each [address, port, command]."""

import json

import psutil

listening = [each for each in psutil.net_connections() if each.status == "LISTEN" and each.pid]
commands = {process.pid: " ".join(process.cmdline()) for process in psutil.process_iter()}
print(json.dumps([[*each.laddr, commands.get(each.pid, "")] for each in listening]))
