"""Running tests."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from ciintel_analytics.history.keeping import reading_flags
from ciintel_analytics.history.planning import Paths, Planning, planned
from ciintel_analytics.ingest.inputs import Flags
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.plans import Allowance, Budget, Sharding
from ciintel_analytics.model.runs import DEFAULT_SUITE
lazy from ciintel_analytics.analysis.sides import Sides
lazy from ciintel_analytics.planning.plan import Wanted
lazy from ciintel_analytics.render.running import Ran
lazy from ciintel_analytics.runners import template
lazy from ciintel_analytics.runners.detection import runner_of
lazy from ciintel_analytics.runners.order import Order, carry_out

_MOST_RETRIES = 100


class Running(Planning):
    """The method of `History` that runs tests."""

    def run(
        self,
        command: Sequence[str],
        *,
        budget: Allowance | None = None,
        shards: int | None = None,
        shard: int | None = None,
        by: Literal["file", "test"] = "file",
        retries: int = 0,
        reports: str | Path | None = None,
        gate: bool = False,
        gate_later: bool = False,
        runner: str | None = None,
        changed: Paths | None = None,
        base: str | None = None,
        suite: str | None = None,
        variant: str | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> Ran:
        """Run the tests of a plan with a command such as ["pytest", "tests"], and then again those that failed.

        The answer's `exit_code` is 0 if every test ended up passing, and else 1. With `gate` it is the verdict's, and
        with `gate_later` failed tests are left for a later gate. A run error is never 0. Nothing is stored.
        """
        sharding = Sharding.of(shards, by, shard)
        _check(command, sharding, retries, gate and gate_later)
        chosen, words = runner_of(list(map(os.fspath, command)), runner)
        by_files, allowed = chosen is template.RUNNER, None if budget is None else Budget.of(budget)
        sharding = sharding._replace(by_file=sharding.by_file or by_files)
        wanted = Wanted(suite or DEFAULT_SUITE, variant or "", allowed, sharding, by_files)
        checkout, plan = self._place.checkout(), None
        if wanted.budget or sharding.shards > 1:
            with self._place.open_or_empty(checkout) as session:
                plan = planned(session, wanted, changed, base, checkout)
        flags = Flags.given(**reading_flags(checkout.settings, (), None, None))
        order = Order(chosen, words, wanted, plan, retries, reports, gate, gate_later, base, metadata or {})
        return Ran.of(carry_out(order, Sides(partial(self._place.open, checkout), checkout, flags)))


def _check(command: Sequence[str], sharding: Sharding, retries: int, gates_twice: bool) -> None:
    if isinstance(command, str):
        raise CiintelError('Give the command as a list of words, such as ["pytest", "tests"]. No shell reads it.')
    if (shards := sharding.shards) > 1 and sharding.shard is None:
        raise CiintelError(f"--shards {shards} needs --shard, the one from 1 to {shards} that this job runs.")
    if not 0 <= retries <= _MOST_RETRIES:
        raise CiintelError(f"--retries cannot be {retries}. Give a number from 0 to {_MOST_RETRIES}.")
    if gates_twice:
        raise CiintelError("--gate judges now, and --gate-later leaves that to another job. Give one or the other.")
