"""Removing the duplicates that overlapping tiles produce."""
