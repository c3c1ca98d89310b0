"""Which prediction matches which object, in four layers that each cache what depends on them.

`Matching` (the data) -> `Assignment` (an IoU) -> `OperatingPoint` (a confidence) -> `View` (a scope).
"""
