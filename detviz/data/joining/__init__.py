"""Putting ground truth and predictions on one table of images and one of classes."""
