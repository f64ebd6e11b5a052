"""The embedded store: its schema, locking, writes, export and pruning."""
