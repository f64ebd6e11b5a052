"""Altair charts of the queries' frames.

No chart sets a top-level `config`, which would stop users from combining it with others.
"""
