"""How a test ended."""

from typing import Literal

Status = Literal["skipped", "passed", "failed", "error"]
STATUSES: tuple[Status, ...] = ("skipped", "passed", "failed", "error")
"""From best to worst."""
