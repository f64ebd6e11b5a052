"""Where a run came from: its commit, its base and its CI build."""
