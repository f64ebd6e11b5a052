"""Bytes to records, one file per format. Nothing here knows a database or git."""
