"""Keep one comment up to date on a pull or merge request."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from ciintel_analytics.ci.apis.client import Api

_PATIENCE = 70.0
"""Seconds. A verdict should not wait for more than a short rate limit."""


class Comment(NamedTuple):
    id: int
    body: str
    is_ours: bool
    """The token's own account wrote it. Anyone can copy the marker."""


class Forge(Protocol):
    api: Api
    comment_chars: int

    def comments(self, request: str) -> Iterator[Comment]: ...

    def write_comment(self, request: str, comment: int | None, body: str) -> None:
        """Replace that comment, or with None, add one."""


def keep_up_to_date(forge: Forge, request: str, marker: str, text: str) -> None:
    forge.api.patience = _PATIENCE
    body, cut = f"{marker}\n{text}", "\n\n</details>\n\nThe rest did not fit. See the job's log."
    if len(body) > forge.comment_chars:
        body = body[: forge.comment_chars - len(cut)].rpartition("\n")[0] + cut
    ours = [one for one in forge.comments(request) if one.is_ours and one.body.startswith(marker)]
    if not ours or min(ours).body != body:
        forge.write_comment(request, min(ours).id if ours else None, body)
