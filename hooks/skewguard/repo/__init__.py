"""Git: snapshots, the cache and history."""
