"""From a diff to the tests that it edits."""
