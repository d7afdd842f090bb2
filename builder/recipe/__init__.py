"""Recipes: their keys, inheritance and overrides."""
