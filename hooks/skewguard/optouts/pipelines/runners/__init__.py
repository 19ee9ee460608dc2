"""Task runners and build files: one file each."""
