"""Answers as text, charts and pages. Nothing here analyses."""
