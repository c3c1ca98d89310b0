"""Why a model fails: error types, confusion, reasons for misses and biased boxes."""
