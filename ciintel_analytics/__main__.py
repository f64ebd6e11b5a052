"""`python -m ciintel_analytics`."""

from ciintel_analytics.cli.main import run

run()
