"""Which tests are one test under two names: its file was moved, or another reporter or release spelled it otherwise."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import polars as pl

from ciintel_analytics.model.frames import texts
from ciintel_analytics.model.identity import BROWSER, place
from ciintel_analytics.model.runs import ChangedFile
from ciintel_analytics.model.secrets import MASK, NAME_MARK
from ciintel_analytics.model.source_files import SourceFiles

PAIRS = pl.Schema(texts("old_test_id", "new_test_id"))
SCRIPT = r"^[^ ]*\.[cm]?[jt]sx?$"
_NAMING = ["test_id", "classname", "name", "file"]


class _Held(NamedTuple):
    test_id: str
    classname: str
    name: str


def pairs(old: pl.DataFrame, new: pl.DataFrame, changes: Iterable[ChangedFile]) -> pl.DataFrame:
    """Each of the `old` tests with any of the `new` that it may have become."""
    if old.is_empty() or new.is_empty():
        return PAIRS.to_frame()
    moves = {(change.old_path, change.path) for change in changes if change.old_path}
    found = {*_moved(old, new, moves), *_respelled(old, new), *_other_reporter(old, new)}
    return pl.DataFrame(sorted(pair for pair in found if pair[0] != pair[1]), PAIRS, orient="row")


def under_new_names(before: pl.DataFrame, now: pl.DataFrame, changes: Iterable[ChangedFile]) -> pl.DataFrame:
    """The rows of `before`, in which a test that `now` has only under another name has that name and id."""
    gone, come = (
        one.join(other, on="test_id", how="anti").unique("test_id") for one, other in ((before, now), (now, before))
    )
    found = pairs(gone, come, changes).unique("old_test_id", keep="first").unique("new_test_id", keep="first")
    if found.is_empty():
        return before
    names = found.join(come.select(_NAMING), left_on="new_test_id", right_on="test_id").rename(
        {"new_test_id": "test_id"}
    )
    joined = before.join(
        names, left_on="test_id", right_on="old_test_id", how="left", suffix="_new", maintain_order="left"
    )
    renamed = pl.col("test_id_new").is_not_null()
    return joined.with_columns(
        pl.when(renamed).then(f"{column}_new").otherwise(column).alias(column) for column in _NAMING
    ).select(before.columns)


def _moved(old: pl.DataFrame, new: pl.DataFrame, moves: set[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    if not moves:
        return
    before, after = _by_path(old, {source for source, _ in moves}), _by_path(new, {target for _, target in moves})
    for source, target in moves:
        paths = _words(source) | _words(target)
        arrived = defaultdict(list)
        for test_id, classname, name in after[target]:
            arrived[name.replace(target, ""), _words(classname) - paths].append(test_id)
        for test_id, classname, name in before[source]:
            yield from (
                (test_id, other) for other in arrived.get((name.replace(source, ""), _words(classname) - paths), ())
            )


def _by_path(tests: pl.DataFrame, paths: set[str]) -> defaultdict[str, list[_Held]]:
    files = SourceFiles(paths)
    held: defaultdict[str, list[_Held]] = defaultdict(list)
    for classname, file, ids, names in tests.group_by("classname", "file").agg("test_id", "name").iter_rows():
        for path in files.holding(classname, file) or (files.named_after(classname, "") if classname else ()):
            held[path] += [_Held(test_id, classname, name) for test_id, name in zip(ids, names, strict=True)]
    return held


@cache
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.lower()))


def _respelled(old: pl.DataFrame, new: pl.DataFrame) -> Iterator[tuple[str, str]]:
    """Format 1 kept a browser's version and any secret in a test's identity."""
    older = old.filter(pl.col("classname").str.contains(BROWSER) | pl.col("name").str.contains(MASK, literal=True))
    if len(older):
        plain = older.with_columns(classname=pl.Series([place(classname) for classname in older["classname"]]))
        is_masked = pl.col("name").str.contains(MASK, literal=True)
        bare = pl.when(is_masked).then(pl.col("name").str.replace(NAME_MARK, "")).otherwise("name")
        # Where masking made several tests alike, nothing says which of them an older one was.
        marked = pl.col("name").filter(pl.col("name") != pl.col("bare"))
        is_alone = (marked.n_unique() <= 1) & ~marked.str.contains(" #[0-9]+$").any()
        newer = new.with_columns(bare=bare).filter(is_alone.over("classname", "bare")).with_columns(name="bare")
        yield from plain.join(newer, on=["classname", "name"]).select("test_id", "test_id_right").iter_rows()


def _other_reporter(old: pl.DataFrame, new: pl.DataFrame) -> Iterator[tuple[str, str]]:
    """A JSON report's absolute path is cut where the project seems to begin, and JUnit XML's starts where it does."""
    before, after = (
        tests.filter(pl.col("classname").str.contains(SCRIPT)).select(
            "test_id",
            path="/" + pl.col("classname"),
            last=pl.col("classname").str.extract("([^/]*)$"),
            title=pl.col("name").str.replace_all(" > ", " ", literal=True),
        )
        for tests in (old, new)
    )
    path, other = pl.col("path"), pl.col("path_right")
    alike = before.join(after, on=["last", "title"]).filter(pl.col("test_id") != pl.col("test_id_right"))
    yield from (
        alike.filter(path.str.ends_with(other) | other.str.ends_with(path))
        .select("test_id", "test_id_right")
        .iter_rows()
    )
