"""Branch names that mean something to us."""

USUAL_DEFAULTS = ("main", "master")
"""What the default branch is taken to be, in this order, where nothing names it."""

EVERY_BRANCH = "*"
UNMERGED = "(unmerged)"
"""The branch of a run that names none, and whose commit the default branch does not reach."""
