"""CI systems: one file each."""
