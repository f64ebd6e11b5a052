"""Stand-ins for CI systems' web APIs, on loopback, with synthetic data."""
