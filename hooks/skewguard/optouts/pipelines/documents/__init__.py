"""Pipelines in YAML, JSON or TOML: their parsers, and the one walk over what they give."""
