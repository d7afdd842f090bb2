"""Prints the Python packages of an image, a line each: `pip NAME VERSION` or `source NAME -`."""

from importlib import metadata

if __name__ == "__main__":
    for package in reversed(list(metadata.distributions())):  # the one that Python uses, last
        if package.metadata["Name"]:
            is_from_source = package.read_text("direct_url.json") is not None
            kind, version = ("source", "-") if is_from_source else ("pip", package.version)
            print(kind, package.metadata["Name"], version)
