"""Test history in DuckDB."""
