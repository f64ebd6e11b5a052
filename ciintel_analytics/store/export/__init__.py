"""The history as a folder of Parquet files: writing it, querying it in place, and merging it into a store."""
