"""Which tests to run: those that a change edits, those that it is likely to break, and in which shard."""
