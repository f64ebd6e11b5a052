"""The Python API: `History`, with a short method for each command."""
