"""Put runs in git order. This walks a graph, which SQL does badly, so it is the one step written in Python.

Commits that descend from one root have a line: the first parents of its newest tested commit. Runs on a line
follow it, and other runs stand at the line commit that they fork from. Time interleaves separate lines, and the
runs whose ancestry is unknown.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import polars as pl
from msgspec import Struct

from ciintel_analytics.model.phrases import natural

_TRUSTED_CLOCKS = 0.8
"""The share of steps along a line in which runs' start times must go forward."""


class Placed(NamedTuple):
    run_order: pl.DataFrame
    """A row per run. It is `abandoned` if a force-push took its commit off the default branch."""
    commit_line: pl.DataFrame
    """A row per commit on a line."""


class _Run(Struct):
    run_key: int
    run_id: str
    run: str
    suite: str
    commit_sha: str | None
    fork_point: str | None
    on_default: bool
    names_branch: bool | None
    time: int
    clocked: bool


class _Graph:
    def __init__(self, commits: pl.DataFrame, runs: Sequence[_Run]) -> None:
        shas = commits["commit_sha"].to_list()
        self.parents: dict[str, list[str]] = dict(zip(shas, commits["parent_shas"].to_list(), strict=True))
        self.times: dict[str, int | None] = dict(zip(shas, commits["time"].to_list(), strict=True))
        self.generation: dict[str, int] = {}
        """One more than the highest of a commit's parents. Parents come before their children in here."""
        self.root: dict[str, str] = {}
        self.lines: list[list[str]] = []
        self.place: dict[str, tuple[int, int]] = {}
        """For commits on a line: the line's number and the depth."""
        self._visit(sha for run in runs for sha in (run.commit_sha, run.fork_point) if sha)

    def _visit(self, tips: Iterable[str]) -> None:
        generation, entered = self.generation, set()
        stack = sorted(set(tips))
        while stack:
            sha = stack[-1]
            parents = self.parents.get(sha) or ()
            if sha not in entered:
                entered.add(sha)
                stack += [parent for parent in parents if parent not in entered]
            elif stack.pop() not in generation:
                generation[sha] = 1 + max([generation.get(parent, 0) for parent in parents], default=0)
                self.root[sha] = self.root.get(parents[0], sha) if parents else sha

    def draw_lines(self, runs: Iterable[_Run]) -> None:
        """A line ends at a tested commit that no other descends from. After a force-push, that is the newest one."""
        tested = [(run.commit_sha, run) for run in runs if run.commit_sha]
        named = {sha for sha, run in tested if run.names_branch}
        behind = self.ancestors(parent for sha, _ in tested for parent in self.parents.get(sha) or ())
        started: dict[str, int] = {}
        for sha, run in tested:
            started[sha] = min(started.get(sha, run.time), run.time)
        tips: dict[str, tuple[tuple[int, int], int, tuple[int, int], str]] = {}
        for sha, start in started.items():
            time = (self.times.get(sha) or start, start)
            tip = (time if sha in named and sha not in behind else (0, 0), self.generation[sha], time, sha)
            tips[self.root[sha]] = max(tips.get(self.root[sha], tip), tip)
        for root, (*_, sha) in sorted(tips.items()):
            line = [sha]
            while line[-1] != root:
                line.append(self.parents[line[-1]][0])
            line.reverse()
            self.place.update((sha, (len(self.lines), depth)) for depth, sha in enumerate(line))
            self.lines.append(line)

    def ancestors(self, tips: Iterable[str]) -> set[str]:
        """With the tips themselves."""
        reached = set(tips)
        for sha in reversed(self.generation):
            if sha in reached:
                reached.update(self.parents.get(sha) or ())
        return reached

    def anchors(self) -> dict[str, str]:
        """For each commit, the newest line commit that it descends from."""
        anchors: dict[str, str] = {}
        for sha in self.generation:
            if sha in self.place:
                anchors[sha] = sha
            elif found := [anchors[parent] for parent in self.parents.get(sha) or () if parent in anchors]:
                anchors[sha] = max(found, key=self.generation.__getitem__)
        return anchors


def place(frame: pl.DataFrame, commits: pl.DataFrame) -> Placed:
    runs = [_Run(*row) for row in frame.iter_rows()]
    _number_unclocked(runs)
    graph = _Graph(commits, runs)
    graph.draw_lines(run for run in runs if run.on_default)
    kept, anchors = graph.ancestors(line[-1] for line in graph.lines), graph.anchors()
    abandoned = {
        run.run_key
        for run in runs
        if run.on_default and run.names_branch and run.commit_sha and run.commit_sha not in kept
    }
    if loose := [run for run in runs if run.commit_sha and not {run.commit_sha, run.fork_point} & anchors.keys()]:
        graph.draw_lines(loose)
        anchors = graph.anchors()

    started: dict[str | None, int] = {}
    for run in runs:
        started[run.commit_sha] = min(started.get(run.commit_sha, run.time), run.time)
    tested = [[sha for sha in line if sha in started] for line in graph.lines]
    times = _line_times(graph, tested, started, all(graph.times.get(r.commit_sha or "") for r in runs if r.on_default))

    def key(run: _Run) -> tuple[object, ...]:
        sha = run.commit_sha
        ties = (run.time, natural(run.run), run.run_id)
        if sha is None:
            return (run.time, run.time, "", 0, 0, 0, "", *ties)
        anchor = anchors.get(sha) or anchors[run.fork_point or ""]
        line, depth = graph.place[anchor]
        away = 0 if anchor == sha else graph.generation[sha]
        return (times[anchor], started[tested[line][0]], graph.lines[line][0], depth, away, started[sha], sha, *ties)

    rows: list[tuple[int, str, int, bool, str, bool]] = []
    for run in sorted(runs, key=key):
        sha = run.commit_sha or ""
        anchor = anchors.get(sha) or (sha and anchors[run.fork_point or ""])
        line = graph.place[anchor][0] if anchor else None
        by_ancestry = line is not None and (len(tested[line]) > 1 or len(graph.lines) == 1)
        ordered_by, is_abandoned = "ancestry" if by_ancestry else "time", run.run_key in abandoned
        rows.append(
            (run.run_key, run.run_id, len(rows) + 1, run.on_default and not is_abandoned, ordered_by, is_abandoned)
        )
    schema = {
        "run_key": pl.Int32,
        "run_id": pl.String,
        "run_order": pl.Int32,
        "mainline": pl.Boolean,
        "ordered_by": pl.String,
        "abandoned": pl.Boolean,
    }
    line_rows = [(sha, *where) for sha, where in graph.place.items()]
    return Placed(
        pl.DataFrame(rows, schema, orient="row"),
        pl.DataFrame(line_rows, {"commit_sha": pl.String, "lineage": pl.Int32, "depth": pl.Int32}, orient="row"),
    )


def _line_times(
    graph: _Graph, tested: list[list[str]], started: dict[str | None, int], all_dated: bool
) -> dict[str, int]:
    """A time for every line commit that never goes backwards along its line."""
    steps = [started[earlier] <= started[later] for line in tested for earlier, later in pairwise(line)]
    by_commit_date = all_dated or sum(steps) < _TRUSTED_CLOCKS * len(steps)
    times = {}
    for line, shas in zip(graph.lines, tested, strict=True):
        known = sorted((by_commit_date and graph.times.get(sha)) or started[sha] for sha in shas)
        own, time = dict(zip(shas, known, strict=True)), known[0]
        for sha in line:
            times[sha] = time = own.get(sha, time)
    return times


def _number_unclocked(runs: Sequence[_Run]) -> None:
    """Where files give no time and the runs' names differ only in a number, that number orders them."""
    suites = defaultdict(list)
    for run in runs:
        if not run.clocked:
            suites[run.suite].append(run)
    for group in suites.values():
        if len({re.sub(r"@[0-9a-f]{8}$|[0-9]+", "", run.run) for run in group}) == 1:
            first = min(run.time for run in group)
            for index, run in enumerate(sorted(group, key=lambda run: natural(run.run))):
                run.time = first + index
