"""An `Evaluator` in the form that each training framework expects."""
