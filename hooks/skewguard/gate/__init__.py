"""The verdict on a table of results. `evaluation.evaluate` is the one way to it."""
