"""Asking every route that a running vLLM lists in its log."""

import re

import requests


def open_routes(log, url):
    """The paths that do not answer 401 to a request with no key."""
    routes = re.findall(r"Route: (/\S*), Methods: ([A-Z]+(?:, [A-Z]+)*)", log)
    assert "/invocations" in dict(routes)
    return {
        path
        for path, methods in routes
        for method in methods.split(", ")
        if requests.request(method, url + re.sub(r"\{.*?\}", "x", path)).status_code != 401
    }
