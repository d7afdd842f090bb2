"""A fake transformers-neuronx. Like the real one, it asks for packages that PyPI does not serve."""

from setuptools import find_namespace_packages, setup

setup(
    name="transformers-neuronx",
    version="0.12.0",
    package_dir={"": "src"},
    packages=find_namespace_packages("src"),
    install_requires=["torch-neuronx"],
)
