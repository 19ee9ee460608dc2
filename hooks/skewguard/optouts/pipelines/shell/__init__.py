"""Shell scripts: their commands, their words, and what becomes of a failure."""
