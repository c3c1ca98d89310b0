"""How good a model is: AP, counts, calibration and the choice of a confidence."""
