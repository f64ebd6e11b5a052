"""The checkout: commits, diffs, the default branch and owners."""
