"""Runners that write a file for each attempt. The attempts of one test join the last file's, as its retries."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from posixpath import dirname
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from ciintel_analytics.ingest.intake import LoosePart
from ciintel_analytics.ingest.records import Records, by_part
from ciintel_analytics.model.phrases import natural
from ciintel_analytics.model.runs import Run
from ciintel_analytics.readers import trx

_BAZEL = re.compile(r"(.*/|)(?:test_attempts/attempt_([0-9]{1,9})|test)\.xml")
_DOTNET = re.compile(r"(.*/|)Retries/([^/]+)/([0-9]{1,9})/[^/]+")
RETRY_FOLDER = "retry-{}"
"""Where `run` puts the reports of each retry, beside its run.json."""
_OWN = re.compile("/" + RETRY_FOLDER.format("([0-9]{1,9})") + "/")


class _Retry(NamedTuple):
    """Two parts, by code."""

    earlier: int
    later: int
    is_whole: bool
    """Everything ran again, so what only the earlier file holds, such as a crash, is over."""


def joined(runs: Sequence[Run], records: Records, parts: Sequence[LoosePart]) -> tuple[tuple[Run, ...], Records]:
    suspects = {one.part.code: one for one in parts if one.format == trx.FORMAT.name or _has_retry_path(one)}
    by_code = {one.part.code: one for one in parts} if suspects else {}
    groups = [
        [by_code[part.code] for part in run.parts if part.attempt == attempt]
        for run in runs
        if len(run.parts) > 1 and any(part.code in suspects for part in run.parts)
        for attempt in {part.attempt for part in run.parts}
    ]
    if not groups:
        return tuple(runs), records
    endings = records.endings([one.part.code for group in groups for one in group])
    ran, red = (_tests_by_part(endings.filter(column)) for column in ("ran", "red"))
    retries = [retry for group in groups for retry in _of_run(group)]
    own = {code for retry in retries for code in retry[:2]}
    groups = [[one for one in group if one.part.code not in own] for group in groups]
    retries += [retry for group in groups for retry in (*_of_bazel(group), *_of_dotnet(group, ran, red))]
    if not retries:
        return tuple(runs), records
    errors = {part.code: part.errors for run in runs for part in run.parts}
    for retry in retries:  # an error goes with its tests, since what lifts it is a re-run of those
        standing = () if retry.is_whole else errors[retry.earlier]
        errors[retry.earlier], errors[retry.later] = (), tuple(dict.fromkeys(standing + errors[retry.later]))
    runs = [replace(run, parts=tuple(replace(part, errors=errors[part.code]) for part in run.parts)) for run in runs]
    not_retried = endings.filter(~pl.col("ran"), pl.col("part").is_in([code for code in own if _level(by_code[code])]))
    return tuple(runs), _moved(records.without(not_retried.select("part", "test")), retries, endings)


def _path(loose: LoosePart) -> str:
    return loose.part.source.replace("\\", "/")


def _has_retry_path(loose: LoosePart) -> bool:
    return "test_attempts" in loose.part.source or "Retries" in loose.part.source or _level(loose) > 0


def _level(loose: LoosePart) -> int:
    """Which of `run`'s retries wrote a file. 0 for any other."""
    if loose.origin.run_file is None or "retry" not in loose.part.source:
        return 0
    beside = dirname(loose.origin.run_file.name.replace("\\", "/"))
    found = _OWN.match("/" + _path(loose).removeprefix(beside).lstrip("/"))
    return int(found[1]) if found else 0


def _of_run(group: Sequence[LoosePart]) -> Iterator[_Retry]:
    """A job's reports in one format make one chain, from the first attempt's to the last retry's."""
    jobs = defaultdict(list)
    for loose in group:
        if loose.origin.run_file and loose.origin.run_file.is_of_run:
            jobs[loose.origin.run_file.name, loose.format].append((_level(loose), loose.part.code))
    for files in (sorted(files) for files in jobs.values() if max(files)[0]):
        yield from (_Retry(earlier, later, False) for (_, earlier), (_, later) in pairwise(files))


def _tests_by_part(rows: pl.DataFrame) -> defaultdict[int, set[int]]:
    return defaultdict(set, {part: set(tests) for part, tests in rows.group_by("part").agg("test").iter_rows()})


def _of_bazel(group: Sequence[LoosePart]) -> Iterator[_Retry]:
    targets = defaultdict(list)
    for loose in group:
        if found := _BAZEL.fullmatch(_path(loose)):
            targets[found[1]].append((int(found[2] or 10**9), loose.part.code))
    for attempts in targets.values():
        yield from (_Retry(earlier, later, True) for (_, earlier), (_, later) in pairwise(sorted(attempts)))


def _of_dotnet(group: Sequence[LoosePart], ran: dict[int, set[int]], red: dict[int, set[int]]) -> Iterator[_Retry]:
    """`--retry-failed-tests` keeps attempts in Retries/ID/N/, and moves the last one's files up beside that folder.

    A TRX file anywhere is a retry too if it holds nothing but tests that failed in an earlier, fuller one of the
    same binaries.
    """
    folders = defaultdict(list)
    for loose in group:
        folders[dirname(_path(loose)), loose.format].append(loose)
    in_time = sorted(
        (one for one in group if one.format == trx.FORMAT.name),
        key=lambda one: (one.facts.started_at.timestamp() if one.facts.started_at else 0, natural(_path(one))),
    )
    places = {one.part.code: place for place, one in enumerate(in_time)}
    followers: set[int] = set()
    for loose in [*in_time, *(one for one in group if one.part.code not in places)]:
        if not red[code := loose.part.code]:
            continue
        if found := _DOTNET.fullmatch(_path(loose)):
            following = f"{found[1]}Retries/{found[2]}/{int(found[3]) + 1}"
            later = [*folders[following, loose.format], *folders[found[1].removesuffix("/"), loose.format]]
            later = [one for one in later if ran[one.part.code] & red[code]]
        elif code in places and (ran[code] > red[code] or code in followers):
            later = [one for one in in_time[places[code] + 1 :] if one.binaries <= loose.binaries]
            later = [one for one in later if ran[one.part.code] and ran[one.part.code] <= red[code]]
        else:
            continue
        if later:
            followers.add(later[0].part.code)
            yield _Retry(code, later[0].part.code, False)


def _moved(records: Records, retries: Sequence[_Retry], endings: pl.DataFrame) -> Records:
    """Give each chain's rows to its last part, oldest first. A part keeps no row, but still says that it was loaded."""
    following = {retry.earlier: retry for retry in retries}
    chains = []
    for part in {code for retry in retries for code in retry[:2]}:
        last, steps = part, 0
        while last in following and steps <= len(following):
            last, steps = following[last].later, steps + 1
        chains.append((part, last, steps, part in following and following[part].is_whole))
    schema = {"part": pl.UInt32, "last": pl.UInt32, "steps": pl.Int32, "is_whole": pl.Boolean}
    moves = pl.DataFrame(chains, schema, orient="row")
    moving = pl.col("part").is_in(moves["part"].implode())
    rows = pl.concat([frame.filter(moving) for frame in records.frames], how="diagonal")
    rows = rows.join(moves, on="part", maintain_order="left").sort("steps", descending=True, maintain_order=True)
    final = endings.select("test", last="part", is_in_last=True)
    rows = rows.join(final, on=["last", "test"], how="left", maintain_order="left")
    rows = rows.filter(~pl.col("is_whole") | pl.col("is_in_last") | ~pl.col("last").is_in(final["last"].implode()))
    rows = rows.with_columns(part="last").drop("last", "steps", "is_whole", "is_in_last")
    return replace(records, frames=(*(frame.filter(~moving) for frame in records.frames), by_part(rows)))
