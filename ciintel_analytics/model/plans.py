"""What a plan is asked for, and how a run names the plan that it followed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import share
from ciintel_analytics.model.runs import Run

PLAN_KEY, LEFT_OUT_KEY = "plan", "plan_left_out"
"""In a run's metadata: each job's `Followed`, and how many tests the plan left out, if any."""
STRATEGY = "plan:"
"""With a plan's id, this marks its rows among the selections."""
RECORDING = "#"
"""After the id of a plan that `--record` stored, this is followed by a number. The highest for a commit counts."""
MOST_SHARDS = 1000
REPLAN = "Re-run all the shards with the same flags and history. `plan --record` pins a split."

_MS = {"ms": 1, "s": 1000, "sec": 1000, "second": 1000, "m": 60_000, "min": 60_000, "minute": 60_000}
_MS |= {"h": 3_600_000, "hr": 3_600_000, "hour": 3_600_000}
_SPAN = r"([0-9]{1,12}(?:\.[0-9]+)?) *(ms|seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h) *"

Allowance = str | float | timedelta
"""A share such as `25%` or 0.25, or a duration such as `10m`."""


class Budget(NamedTuple):
    """It has a `share` of the suite, or else so many `ms`."""

    text: str
    share: float | None = None
    ms: float | None = None

    @classmethod
    def of(cls, given: Allowance) -> Budget:
        text = f"{given.total_seconds():g}s" if isinstance(given, timedelta) else str(given).strip().lower()
        if re.fullmatch(f"(?:{_SPAN})+", text):
            ms = sum(float(size) * (_MS.get(unit) or _MS[unit[:-1]]) for size, unit in re.findall(_SPAN, text))
            if ms > 0:
                return cls(text, ms=ms)
        elif 0 < (part := share(text)) <= 1 and text != "1":
            return cls(f"{part * 100:g}%", share=part)
        raise CiintelError(f"--budget cannot be {given}. Give a share up to 100%, such as 25%, or a time such as 10m.")


class Sharding(NamedTuple):
    shards: int = 1
    by_file: bool = True
    shard: int | None = None
    """The one that is asked for, from 1."""

    @classmethod
    def of(cls, shards: int | None, by: str, shard: int | None) -> Sharding:
        if by.lower() not in ("file", "test"):
            raise CiintelError(f"--by must be file or test, not {by!r}.")
        if shards is not None and shards not in range(1, MOST_SHARDS + 1):
            raise CiintelError(f"--shards cannot be {shards!r}. Give a number from 1 to {MOST_SHARDS:,}.")
        if shard is not None and shards is None:
            raise CiintelError("--shard needs --shards, the number of jobs that share the tests.")
        if shard is not None and shards is not None and shard not in range(1, shards + 1):
            raise CiintelError(f"--shard cannot be {shard!r}. Shards count from 1 to {shards}.")
        return cls(shards or 1, by.lower() == "file", shard)


class Followed(NamedTuple):
    """One job's part in a plan."""

    runner: str
    shard: int
    shards: int
    plan_id: str

    def __str__(self) -> str:
        return f"{self.runner} {self.shard}/{self.shards} {self.plan_id}"


def followed_by(run: Run) -> list[Followed]:
    texts = (value for key, value in run.metadata if key == PLAN_KEY)
    parts = filter(None, (re.fullmatch(r"(\w+) ([0-9]{1,4})/([0-9]{1,4}) ([0-9a-f]+)", text) for text in texts))
    return [Followed(part[1], int(part[2]), int(part[3]), part[4]) for part in parts]


class Gap(NamedTuple):
    """The shards that keep a runner's plan from being whole."""

    runner: str
    shards: list[int]
    of: int
    plans_differ: bool


def gaps_in(run: Run) -> Iterator[Gap]:
    """Every shard of some one plan must have reported, since two plans may each leave a test to the other."""
    reported: defaultdict[str, defaultdict[tuple[str, int], set[int]]] = defaultdict(lambda: defaultdict(set))
    for job in followed_by(run):
        reported[job.runner][job.plan_id, job.shards].add(job.shard)
    for runner, plans in reported.items():
        lacking = [(sorted(set(range(1, shards + 1)) - have), shards) for (_, shards), have in plans.items()]
        missing, shards = min(lacking, key=lambda one: len(one[0]))
        if missing:
            yield Gap(runner, missing, shards, len(plans) > 1)
