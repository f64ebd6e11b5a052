"""Turn a CI system's past builds into runs: choose artifacts, download them, and decide which series each is of."""
