"""Signatures of files and of images: making them with cosign, and checking the site's trust."""
