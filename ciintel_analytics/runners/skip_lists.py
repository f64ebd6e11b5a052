"""The quarantine as arguments for a test runner. A test that cannot be skipped alone is left to the gate."""

import re
from collections.abc import Sequence

import polars as pl

from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.frames import texts
from ciintel_analytics.model.identity import split_node_id
from ciintel_analytics.model.patterns import covered_by, matching
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.model.settings import Muted
from ciintel_analytics.runners.detection import RUNNERS
from ciintel_analytics.runners.runner import Named

_SKIPPING = {runner.name: runner.skip for runner in RUNNERS if runner.skip}
_COLUMNS = pl.Schema({**texts("classname", "name", "title", "file"), "golden": pl.Boolean()})


def skip_list(
    runner: str, entries: Sequence[Muted], known: pl.DataFrame | None, golden: Sequence[str], paths: Sequence[str]
) -> str:
    if runner not in _SKIPPING:
        raise CiintelError(f"Skip lists are for {listed(_SKIPPING)}, and not {runner}.")
    tests = _tests(entries, known, matching(golden))
    muted, others = ([Named(*row) for row in tests.filter(muted=side).drop("muted").rows()] for side in (True, False))
    spelled_out = [split_node_id(entry.test)[2] for entry in entries if ".py::" in entry.test and "*" not in entry.test]
    text, left_out = _SKIPPING[runner](muted, others, [*paths, *spelled_out])
    if left_out:
        log.warning(
            "Not in the skip list, as other tests would be skipped too: %s. The gate still mutes them.",
            listed(left_out),
        )
    return text


def _tests(entries: Sequence[Muted], known: pl.DataFrame | None, golden: pl.Expr) -> pl.DataFrame:
    """Each test, and whether it is `muted`. An entry that names no known test is taken at its word."""
    tests = _COLUMNS.to_frame() if known is None else known
    covered = pl.any_horizontal(False, *(covered_by(entry) if known is not None else False for entry in entries))
    unknown = [
        e.test for e in entries if not re.search(r"[*?]", e.test) and tests.filter(matching([e.test])).is_empty()
    ]
    spelled = [split_node_id(test) if ".py::" in test else (*test.rpartition("::")[::2], None) for test in unknown]
    literal = pl.DataFrame(
        [(classname, name, None, file, False) for classname, name, file in spelled], _COLUMNS, orient="row"
    )
    tests = pl.concat([tests.select(*_COLUMNS, muted=covered), literal.with_columns(muted=True)])
    return tests.group_by("classname", "name", "file").agg(
        muted=pl.col("muted").any() & ~(pl.col("golden") | golden).any()
    )
