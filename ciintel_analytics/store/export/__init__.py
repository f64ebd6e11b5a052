"""The shared history: Parquet files in a folder or a bucket. docs/sharing.md describes the layout.

An export is made of segments. A segment is the files that one call wrote, and the manifest that lists them. No file is
ever changed, and no segment needs another, so writers take no lock. Only compaction deletes, and only what it has
first published anew.
"""
