"""Applying a metric to recordings, storing its values, and aggregating them."""
