"""Applies patches inside an image, with nothing but the standard library of Python 3.8.

`apply.plan` works out a patch's changes in memory, and `disk.commit` writes all of them or none.
"""
