"""The verdict on a change: policy and statistics over the queries' frames."""
