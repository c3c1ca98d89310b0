"""One module per question, each a function of the matches.

Four layers hold what is shared, so that a change recomputes only what depends on it:
`Matching` (the data) -> `Assignment` (an IoU) -> `OperatingPoint` (a confidence) -> `View` (a scope).
"""
