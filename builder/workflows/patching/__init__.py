"""Trying patches against code or an image, and capturing one from a container."""
