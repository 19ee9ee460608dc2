"""Pure functions from the model to findings and verdicts."""
