"""Asks a running server what an application would. docs/test.md is the manual."""
