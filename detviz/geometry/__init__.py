"""The kinds of shape that detviz scores."""
