"""What `init` can tell about a corpus that has no config yet."""
