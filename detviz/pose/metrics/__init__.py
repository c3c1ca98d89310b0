"""The metrics on keypoints and on yes-or-no labels."""
