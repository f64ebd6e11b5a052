"""Find the stored runs that a change is judged against."""

from collections.abc import Sequence
from datetime import UTC, datetime

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from ciintel_analytics.analysis.scope import Scope, Unstored
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.analysis.side import Side
from ciintel_analytics.ci import variables
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.branches import USUAL_DEFAULTS
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.model.runs import Run
from ciintel_analytics.store.commits import linking
lazy from ciintel_analytics.git.repository import find_ref, fork_point

_END_OF_TIME = 1 << 62


class Base(Struct, frozen=True):
    branch: str | None
    fork_point: str | None
    runs: pl.DataFrame
    """Rows of wanted_runs: those of the suite on every variant, in order."""
    scope: Scope


def find_base(session: Session, build: Side, checkout: Checkout, given: str | None, variants: Sequence[str]) -> Base:
    """The history of runs that share a suite and a commit. It must hold one of the `variants` at least."""
    run = max(build.runs, key=lambda run: run.started_at or run.seen_at or datetime.max.replace(tzinfo=UTC))
    branch, fork = _fork(session, run, checkout, given)
    at, commits = fork or run.commit_sha, build.commits
    if at and checkout.repo and checkout.resolve(at):
        walked = linking(session.database, checkout, [at])
        commits = walked if commits is None else pl.concat([commits, walked])

    base_names = (None, branch, run.default_branch, *USUAL_DEFAULTS)
    of_the_base = at == run.commit_sha and not run.pull_request and run.branch in base_names
    # A work tree with edits is a change on top of its commit. In CI, the tests themselves made the edits.
    if of_the_base and at and not build.is_stored and not variables.detect() and checkout.is_edited(at):
        of_the_base = False
    scope = Scope(
        run.suite,
        unstored=Unstored(_stand_in(session, run, at, of_the_base), commits),
        judged_ids=tuple(one.twin_id or one.run_id for one in build.runs),
        evidence_until=run.started_at if build.is_stored else None,
    )

    # Other variants of the judged build are no part of its history.
    elsewhere = (pl.col("run") != run.run) | pl.col("commit_sha").ne_missing(run.commit_sha) | (not run.commit_sha)
    runs = session.ask("base_runs", scope, base=branch).filter(elsewhere | pl.col("variant").is_in(variants))
    if not runs["variant"].is_in(variants).any() and not at and run.branch:
        runs = session.ask("base_runs", scope, base=run.branch)
    if not runs["variant"].is_in(variants).any():
        raise _no_history(session, run, min(variants), branch, fork)
    if at and of_the_base:
        runs = _before_commit(runs, at, variants)
    return Base(branch, fork, runs, replace(scope, wanted_runs=runs))


def _before_commit(runs: pl.DataFrame, commit: str, variants: Sequence[str]) -> pl.DataFrame:
    """A commit of the base itself is judged by the commits before it, or a second try would excuse its failure."""
    earlier = runs.filter(pl.col("commit_sha").ne_missing(commit))
    return earlier if earlier["variant"].is_in(variants).any() else runs


def _stand_in(session: Session, run: Run, at: str | None, of_the_base: bool) -> pl.DataFrame:
    """The judged run as a row of runs_to_order, so that the history is whatever is ordered before it.

    It comes after all the runs of its fork point, whenever they ran, and after every run if it has no time.
    """
    stored, tested = session.database.rows(
        "SELECT bool_or(run_id = $id), bool_or(run_id <> $id AND commit_sha = $at) FROM run_facts",
        {"id": run.run_id, "at": at},
    )[0]
    clock = (run.started_at or run.seen_at) if (stored and not run.twin_id) or not run.seen_at else None
    clock = None if tested and not of_the_base else clock
    row = {"run_key": -1, "run_id": "~", "run": run.run, "suite": run.suite, "commit_sha": at, "on_default": False}
    # Clocks that count whole seconds tie, and what is stored already came first.
    time = round(clock.timestamp() * 1e6) + (not stored) if clock else _END_OF_TIME
    return pl.DataFrame([row | {"time": time, "clocked": not (clock and run.seen_at)}])


def _fork(session: Session, run: Run, checkout: Checkout, given: str | None) -> tuple[str | None, str | None]:
    """The base's branch name, and the commit at which the run leaves it."""
    from_ci = variables.base_branch()
    named = given or min((value for key, value in run.metadata if key == "base_branch"), default=None)
    named = named or (from_ci if run.pull_request else None)
    merge_of_request = run.pull_request and run.head_sha not in (None, run.commit_sha)
    if run.fork_point and (not given or (merge_of_request and _short(given) == _short(from_ci))):
        return _short(named), run.fork_point
    if checkout.repo:
        ref = find_ref(checkout.repo, given) if given else None
        if (ref or not given) and run.commit_sha and checkout.resolve(run.commit_sha):
            ref, fork = fork_point(checkout.repo, run.commit_sha, ref, from_ci)
            return _short(named or ref), fork or run.fork_point
        if ref:
            return _short(given), run.fork_point or checkout.resolve(ref)
    if not given:
        return _short(named), None

    branches = session.database.frame("SELECT DISTINCT branch FROM run_facts")["branch"].fill_null(USUAL_DEFAULTS[0])
    if _short(given) in branches:
        return _short(given), run.fork_point
    known = "SELECT commit_sha FROM run_facts UNION SELECT commit_sha FROM commits"
    shas = session.database.column(f"FROM ({known}) WHERE starts_with(commit_sha, $sha)", {"sha": given.lower()})
    if len(shas) != 1:
        raise CiintelError(
            f"--base {given} is no revision of the repository, and no stored branch or commit. "
            f"Fetch it, or name one of: {listed(branches)}."
        )
    return None, shas[0]


def _short(ref: str | None) -> str | None:
    for prefix in ("refs/heads/", "refs/remotes/", "origin/", "upstream/"):
        ref = ref and ref.removeprefix(prefix)
    return ref


def _no_history(session: Session, run: Run, variant: str, branch: str | None, fork: str | None) -> CiintelError:
    others = session.database.frame(
        "SELECT suite, variant, branch FROM run_facts WHERE run_id <> $id", {"id": run.twin_id or run.run_id}
    )
    own = others.filter(suite=run.suite)
    if others.is_empty():
        why = "The store holds no other run."
    elif own.is_empty():
        why = f"The stored suites are {listed(others['suite'])}; see --suite."
    elif variant not in own["variant"]:
        why = f"Its stored variants are {listed(own['variant'])}; see --variant and --base-variant."
    else:
        when = run.started_at or datetime.now(UTC)
        where = f"up to {fork[:8]}" if fork else f"before this run ({when:%Y-%m-%d %H:%M})"
        branches = listed(own["branch"].fill_null("no named branch"))
        why = f"Its runs are on {branches}, and none is on {branch or 'the default branch'} {where}."
    series = f"{run.suite} on {variant}" if variant else run.suite
    return CiintelError(
        f"No usable history for the suite {series}. {why} Fetch or ingest runs of the base branch, or give --baseline."
    )
