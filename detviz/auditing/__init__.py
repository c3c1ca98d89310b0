"""What is wrong with a data set, found without any predictions."""
