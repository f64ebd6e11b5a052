"""CI systems: what they say about the build that this process is part of."""
