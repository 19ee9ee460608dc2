"""Stored results as one table, in which each row says whether it still counts."""
