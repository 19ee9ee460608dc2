"""Bytes to model, and back for the files that skewguard keeps."""
