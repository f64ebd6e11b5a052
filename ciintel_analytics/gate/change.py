"""What the change under judgement did to the repository."""

from collections.abc import Sequence

from ciintel_analytics.analysis.session import Session
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.runs import ChangedFile, Run

Diff = Sequence[ChangedFile]


def between(session: Session, checkout: Checkout, older: str | None, newer: str | None) -> Diff | None:
    """The files that differ between two commits, by git or else by the stored commits. None where neither knows."""
    if not (older and newer):
        return None
    if (found := checkout.changes(older, newer)) is not None:
        return found
    rows = session.ask("files_between", older=older, newer=newer)
    return None if rows["path"].has_nulls() else [ChangedFile(*row) for row in rows.iter_rows()]


def since_base(session: Session, checkout: Checkout, runs: Sequence[Run], fork: str | None, tested: str | None) -> Diff:
    """What is known to differ between the base's last `tested` commit and the judged runs' commit."""
    commit = runs[0].commit_sha
    if (whole := between(session, checkout, tested, commit)) is not None and commit != tested:
        return whole
    own = [change for run in runs for change in run.changes] or between(session, checkout, fork, commit) or ()
    return list(dict.fromkeys([*own, *(between(session, checkout, tested, fork) or ())]))
