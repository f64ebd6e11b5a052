"""The CI systems' web APIs: their past builds, and comments on pull requests. One file for each system."""
