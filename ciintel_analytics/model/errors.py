"""The one exception that the package raises, and the log that carries its warnings."""

import logging

log = logging.getLogger("ciintel_analytics")


class CiintelError(Exception):
    """Something kept a command from answering. The message gives the cause and what to do."""

    exit_code = 3

    def _render_traceback_(self) -> list[str]:
        """Show only the message in a notebook."""
        return [f"{type(self).__name__}: {self}"]
