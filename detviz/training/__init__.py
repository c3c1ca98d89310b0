"""Evaluating batch by batch inside a training loop, or shard by shard on many machines."""
