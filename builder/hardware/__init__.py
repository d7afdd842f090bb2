"""Accelerators: the ones imgkit knows by name, and the ones this host has."""
