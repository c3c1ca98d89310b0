"""How two models, or two sets of labels, differ, and whether that is chance."""
