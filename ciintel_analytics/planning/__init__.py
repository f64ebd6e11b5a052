"""Which tests to run: so far, those that a change edits."""
