"""On which objects a model fails: their attributes, and the groups with low recall."""
