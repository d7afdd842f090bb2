"""One HTTP request from inside a container, for a server that the caller cannot reach.

Arguments: URL, the variable that holds the API key, and a JSON body or nothing.
Prints the status on a line, then the reply as it arrives.
"""

import http.client
import os
import sys

if __name__ == "__main__":
    url, key_variable, body = sys.argv[1:]
    headers = {"Content-Type": "application/json"}
    if os.environ.get(key_variable):
        headers["Authorization"] = "Bearer " + os.environ[key_variable]
    _, _, address, route = url.split("/", 3)
    connection = http.client.HTTPConnection(address, timeout=600)
    if url.startswith("https:"):
        import ssl  # a small Python may lack it

        # The request never leaves the server's own network, so no certificate adds anything.
        context = ssl.create_default_context()
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(address, timeout=600, context=context)
    connection.request("POST" if body else "GET", "/" + route, body or None, headers)
    response = connection.getresponse()
    print(response.status, flush=True)
    for line in response:
        sys.stdout.buffer.write(line)
        sys.stdout.buffer.flush()
