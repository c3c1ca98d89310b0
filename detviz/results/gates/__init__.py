"""Floors that a model must reach, and the result of checking them."""
