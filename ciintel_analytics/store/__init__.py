"""The store: its tables, migrations, locking, writes and pruning, and the export that shares it."""
