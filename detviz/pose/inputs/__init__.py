"""Finding the recordings to score, and the ground truth of each."""
