"""Keypoint time series of people walking: `detviz.pose.generate_motion`."""
