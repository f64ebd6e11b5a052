"""How long jobs tell their caller how far they are. Showing it is the caller's business."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with what is being done, how much of it is done, and the total (0 where unknown)."""


def silent(task: str, done: int, total: int) -> None:
    """Report nothing."""
