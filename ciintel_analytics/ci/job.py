"""The job that this process is part of."""

from functools import cached_property

from ciintel_analytics.ci import variables
from ciintel_analytics.git.checkout import Checkout
lazy from ciintel_analytics.ci.metadata import checkout


class Job:
    """A checkout, and the CI build around it if there is one."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout

    @cached_property
    def fields(self) -> dict[str, str]:
        """What `metadata` would print, less the diff."""
        if self.checkout.repo is None and variables.detect() is None:
            return {}
        return checkout(self.checkout.path)
