"""What the repository and the CI build add to a load. pygit2 is imported only where there is a repository."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from ciintel_analytics.ci import variables
from ciintel_analytics.git.checkout import Checkout as Plain
from ciintel_analytics.ingest.intake import Piece
from ciintel_analytics.ingest.load import Load, Run
from ciintel_analytics.model.moments import moment

if TYPE_CHECKING:
    pass

UNNAMED_BRANCH = "(unmerged)"
_FILES_AT_INGEST = 200
_ABOUT_THE_BUILD = ("run", "attempt", "pipeline_slug", "build_uuid", "pull_request", "default_branch", "repository_url")


class Checkout(Plain):
    @cached_property
    def fields(self) -> dict[str, str]:
        """What `metadata` would print, less the diff."""
        if self.repo is None and variables.detect() is None:
            return {}
        from ciintel_analytics.ci.metadata import checkout

        return checkout(self.path)

    def attachable(self, load: Load, pieces: Sequence[Piece], run: Run) -> dict[str, str]:
        """The fields that may be attached to the one run of a call."""
        fields = self.fields
        if not fields or any(piece.run_file for piece in pieces):
            return {}
        head = fields.get("commit_sha")
        if run.commit_sha and run.commit_sha not in (head, fields.get("head_sha")):
            in_table = any(piece.own.get("commit_sha") for piece in pieces)
            return {} if in_table else {key: fields[key] for key in _ABOUT_THE_BUILD if key in fields}
        if not run.commit_sha and head:
            if not _is_fresh(pieces, run, moment(fields.get("committer_date"))):
                load.notes.append(f"No commit attached: the reports are older than HEAD ({head[:8]}). See --commit.")
                return {}
            load.notes.append(f"Attached commit {head[:8]} on {run.branch or fields.get('branch', 'no branch')}.")
        return fields

    def complete(self, runs: Sequence[Run]) -> None:
        """Add what the repository knows about the runs' commits: its default branch, and whether they are on it."""
        shas = {run.commit_sha for run in runs if run.commit_sha}
        if not shas or self.repo is None:
            return
        from ciintel_analytics.git.mainline import only_branch, unmerged

        known = {sha for sha in shas if self.resolve(sha)}
        default, only = self.fields.get("default_branch"), only_branch(self.repo)
        outside = unmerged(self.repo, {run.commit_sha for run in runs if run.commit_sha in known and not run.branch})
        for run in runs:
            if run.commit_sha in known:
                run.default_branch = run.default_branch or default or (only if only == run.branch else None)
                run.repository_url = run.repository_url or self.fields.get("repository_url")
                run.branch = run.branch or (UNNAMED_BRANCH if run.commit_sha in outside else None)

    def add_ancestry(self, load: Load, known: set[str], missing: set[str]) -> None:
        """Add the commits that the runs name, with their ancestors, and the changed files of the newest."""
        assert self.repo is not None
        from ciintel_analytics.git.repository import is_shallow

        named = {sha for run in load.runs for sha in (run.commit_sha, run.head_sha, run.fork_point) if sha}
        commits = self.ancestry(sorted(named | missing), known)
        load.commits.append(commits)
        if len(commits) and not is_shallow(self.repo):
            load.commit_files.append(self.changed_files(commits["commit_sha"].head(_FILES_AT_INGEST).to_list()))


def _is_fresh(pieces: Sequence[Piece], run: Run, committed: datetime | None) -> bool:
    if committed is None:
        return True
    written = datetime.fromtimestamp(min(piece.modified for piece in pieces), UTC)
    # Some producers write local time with no zone, which we read as UTC.
    slack = timedelta(seconds=1) - min(timedelta(0), datetime.now().astimezone().utcoffset() or timedelta(0))
    return min(written + timedelta(seconds=1), (run.started_at or written) + slack) >= committed
