"""For people who review: what a change does, and what is unprotected."""
