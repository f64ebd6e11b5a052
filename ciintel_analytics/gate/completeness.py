"""Did the judged build run all that the base's recent builds ran? Whatever it lacks needs an explanation."""

from collections.abc import Collection, Iterator
from itertools import accumulate
from typing import NamedTuple

import polars as pl

from ciintel_analytics.analysis import thresholds
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.gate.change import Diff
from ciintel_analytics.gate.judged import IS_MADE_UP, RAN, RED
from ciintel_analytics.gate.policy import Finding
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.patterns import LABEL
from ciintel_analytics.model.phrases import count, listed
from ciintel_analytics.model.runs import ChangedFile
from ciintel_analytics.model.source_files import SourceFiles

FAMILY = pl.col("name").str.extract(r"^([^/\[(]*)").alias("family")
"""A test's name without its parameters or subtests."""
COMES_AND_GOES = (pl.col("returns") >= thresholds.RETURNS) & (pl.col("presence") < thresholds.PRESENCE)
IS_PARTIAL = (pl.col("turnover") >= thresholds.PARTIAL_TURNOVER) & (
    (pl.col("returns") > 0) | (pl.col("present") < thresholds.PARTIAL_RUNS)
)
_PLACE = ["variant", "classname", "file"]


class Explanations(NamedTuple):
    diff: Diff
    base_diff: Diff | None
    """What the base's own last commits changed. None where that is unknown."""
    checkout: Checkout
    commit: str | None


def missing_variants(
    series: pl.DataFrame, judged: Collection[str], expected: Collection[str] | None
) -> Iterator[Finding]:
    """`series` are the rows of answers/base_summary.sql. `expected` replaces what they lead us to expect."""
    recent = series.filter(pl.col("builds_since") < thresholds.RECENT_RUNS, ~pl.col("variant").is_in(judged))
    if missing := set(recent.filter(~COMES_AND_GOES)["variant"] if expected is None else expected) - set(judged):
        who = "the base's recent builds ran" if expected is None else "ciintel.toml lists"
        yield Finding(
            "doubt",
            f"No results came for {count(len(missing), 'variant')} that {who}: {listed(missing, 6)}.",
            "Give the gate every variant's reports. To judge fewer, use --variant, or `variants` under [gate].",
        )
    if expected is None and len(irregular := recent.filter(COMES_AND_GOES)["variant"]):
        yield Finding("warn", f"No results came for {listed(irregular, 6)}, which the base runs only at times.")


def missing_suites(session: Session, base_runs: pl.DataFrame, judged: Collection[str]) -> Iterator[Finding]:
    """Suites often have a gate each, so one that the base's last build also ran is only named."""
    last = base_runs.row(-1, named=True)
    same_build = "SELECT suite FROM run_facts WHERE run = $run AND commit_sha = $commit"
    suites = session.database.column(same_build, {"run": last["run"], "commit": last["commit_sha"]})
    if others := set(suites) - set(judged):
        yield Finding("warn", f"The base's builds also run {listed(others)}, which this gate was not given.")


def missing_tests(tests: pl.DataFrame, known: Explanations) -> Iterator[Finding]:
    """`tests` has a row for each that ran or is `expected`."""
    absent = pl.col("expected") & ~RAN & pl.col("muted").is_null() & ~IS_MADE_UP
    places = tests.with_columns(FAMILY, absent=absent).filter(pl.col("absent").any().over(_PLACE))
    places = (
        places.with_columns(family_ran=RAN.any().over(*_PLACE, "family"))
        .group_by(_PLACE, maintain_order=True)
        .agg(
            ids=LABEL.filter("absent"),
            families=pl.col("family").filter(pl.col("absent") & ~pl.col("family_ran")).unique(),
            reported=pl.col("status").is_not_null().any(),
            ran=RAN.any(),
            arrived=(pl.col("is_new") & RAN).sum(),
            dropped_by_base=(pl.col("runs_since") > 0).filter("absent").all(),
            still_in_reference=pl.col("baseline_status").is_not_null().filter("absent").any(),
        )
    )
    explainer = _Explainer(known, tests)
    unexplained = [place for place in map(_Place._make, places.iter_rows()) if not explainer.explains(place)]
    if _fails_to_load(unexplained, tests):
        return
    whole = [place for place in unexplained if not place.ran]
    families = sum(max(0, len(place.families) - place.arrived) for place in unexplained)
    cases = sum(len(place.ids) - place.arrived for place in unexplained) / max(1, tests["variant"].n_unique())
    many = max(thresholds.MISSING_CASES, thresholds.MISSING_SHARE * tests["test_id"].n_unique())
    # Under a plan a shard may hold a single test, and each selected test is there for a reason.
    fewest = (
        1 if tests["planned"].any() else thresholds.MISSING_TESTS * len({place.variant for place in unexplained} or "1")
    )
    if whole or families >= fewest or cases >= many:
        ids = list(dict.fromkeys(test for place in unexplained for test in place.ids))
        where = f"all of {listed((place.file or place.classname for place in whole), 4)}" if whole else listed(ids, 3)
        yield Finding(
            "doubt",
            f"{count(len(ids), 'test')} that the base runs did not run, and the change does not explain it: {where}.",
            "Re-run the job that holds them. If they went on purpose, let the gate see the diff (a checkout that "
            "reaches the base's last run, or a run.json from `metadata`), or give --on-removed-tasks allow.",
        )


def broken_base(tests: pl.DataFrame) -> Iterator[Finding]:
    """A base that is largely broken can hide anything."""
    is_recent = (pl.col("streak") < thresholds.NORMAL_RUNS) | (pl.col("streak") < pl.col("passes"))
    normal = (pl.col("passes") > 0) & is_recent.fill_null(True) & pl.col("muted").is_null()
    hidden = (RED & pl.col("already_broken")) | (pl.col("lost") & ~RAN)
    counts = tests.group_by("variant", maintain_order=True).agg(
        usual=(normal & (RAN | hidden)).sum() + pl.col("left_out").first(),
        hidden=(normal & hidden).sum(),
        all_hidden=hidden.filter(RAN & pl.col("muted").is_null()).all(),
        executed=RAN.sum(),
    )
    for variant, usual, broken, all_hidden, executed in counts.iter_rows():
        fewest = max(2, min(thresholds.BROKEN_TESTS, usual / 2), thresholds.BROKEN_SHARE * usual)
        if broken >= fewest or (all_hidden and executed >= thresholds.BROKEN_TESTS):
            what = f"{broken:,} of the {usual:,} tests that normally pass" if broken >= fewest else "All the tests"
            yield Finding(
                "doubt",
                f"{what}{f' on {variant}' if variant else ''} are already broken on the base, so they cannot show "
                "what this change does.",
                "Mend the base and run again, or quarantine the tests that are to stay broken.",
            )


class _Place(NamedTuple):
    """A file or class in which some expected tests did not run."""

    variant: str
    classname: str
    file: str | None
    ids: list[str]
    families: list[str]
    """Those of which no case ran."""
    reported: bool
    """Some test of it ran or was skipped."""
    ran: bool
    arrived: int
    dropped_by_base: bool
    still_in_reference: bool


def _fails_to_load(places: list[_Place], tests: pl.DataFrame) -> bool:
    """A new test that is named after a missing file or module blocks anyway, and may have stopped the whole run."""
    names = {place.file for place in places}
    names.update(module for place in places for module in accumulate(place.classname.split("."), "{}.{}".format))
    return not names.isdisjoint(tests.filter("blocks", "is_new")["name"])


class _Explainer:
    def __init__(self, known: Explanations, tests: pl.DataFrame) -> None:
        self._known = known
        self._own, self._of_base = _Touched(known.diff), _Touched(known.base_diff or ())
        paths = self._own.files
        running = tests.filter(pl.col("status").is_not_null()).select("variant", "classname", "file").unique()
        self._running = {(variant, path) for variant, *where in running.iter_rows() for path in paths.holding(*where)}

    def explains(self, place: _Place) -> bool:
        if place.arrived >= len(place.ids):
            return True
        base_edited_it = self._known.base_diff is None and place.reported and not place.still_in_reference
        if place.dropped_by_base and (base_edited_it or self._of_base.changes(place)):
            return True
        changes = self._own.changes(place)
        if changes and (place.reported or any((place.variant, change.path) in self._running for change in changes)):
            return True
        return any(self._takes_out(change, place) for change in changes)

    def _takes_out(self, change: ChangedFile, place: _Place) -> bool:
        """Whether a change removed these tests from a file of which nothing ran. Editing it is not enough."""
        if change.old_path:
            return False
        commit, checkout = self._known.commit, self._known.checkout
        if commit and checkout.resolve(commit):
            text = checkout.read(commit, change.path)
            removed_enough = (change.deleted or 0) >= len(place.families)
            return text is None or (removed_enough and not any(family in text for family in place.families))
        return change.added is None or (change.added == 0 and (change.deleted or 0) >= len(place.families))


class _Touched:
    def __init__(self, diff: Diff) -> None:
        self._by_path = {path: change for change in diff for path in (change.old_path, change.path) if path}
        self.files = SourceFiles(self._by_path)

    def changes(self, place: _Place) -> list[ChangedFile]:
        paths = self.files.holding(place.classname, place.file)
        paths = paths or [
            path for name in place.families or [""] for path in self.files.named_after(place.classname, name)
        ]
        return [self._by_path[path] for path in paths]
