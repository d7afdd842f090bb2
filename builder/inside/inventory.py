"""Prints the Python packages of an image, a line each: `pip` or `source`, a name and a version."""

from importlib import metadata

if __name__ == "__main__":
    for package in reversed(list(metadata.distributions())):  # the one that Python uses, last
        if package.metadata["Name"]:
            is_from_source = package.read_text("direct_url.json") is not None
            kind = "source" if is_from_source else "pip"
            print(kind, package.metadata["Name"], package.version)
