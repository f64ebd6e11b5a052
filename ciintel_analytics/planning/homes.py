"""Where tests live: which files hold them, and which tests can only be run together."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

import polars as pl

from ciintel_analytics.model.shares import holder_of
from ciintel_analytics.model.source_files import LOOKS_LIKE_A_TEST, SourceFiles
from ciintel_analytics.planning.words import STEM

GO_TEST = pl.col("name").str.extract(r"^((?:Test|Fuzz|Example)\w*)(?:/|$)")
"""The function that holds a test or subtest, where the name is of Go's kind."""
_IS_SCRIPT = (pl.col("classname") == pl.col("file")) & pl.col("file").str.contains(r"\.[cm]?[jt]sx?$")
_HELD = pl.Schema({"classname": pl.String(), "file": pl.String(), "path": pl.String()})


class _Finder:
    def __init__(self, paths: Sequence[str]) -> None:
        self._files = SourceFiles(paths)
        self.test_files = list(filter(LOOKS_LIKE_A_TEST.search, paths))
        self._by_letters = defaultdict(list)
        for path in self.test_files:
            self._by_letters[_letters(PurePosixPath(path).stem)].append(path)

    def holding(self, classname: str, file: str | None) -> list[str]:
        """By a test's file or Go package, else by its module, else by its class: `TaxTest` is in tax_test.rb."""
        if file or "/" in classname:
            return self._files.holding(classname, file) or ([] if file else self._files.in_folders_like(classname))
        parts = re.split(r"[.\\]|::", re.split(r"[$+]", classname)[0])
        # A folder above the test's file may share its name with some other file.
        start = max((at for at, part in enumerate(parts) if not part[:1].isupper()), default=0)
        own = {*parts[start:], *(part for part in parts if re.fullmatch(r"test_\w+|\w+_test", part))}
        modules = [path for path in self._files.holding(classname, None) if PurePosixPath(path).stem in own]
        return modules or self._by_letters.get(_letters(parts[-1]), [])


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def held_in(tests: pl.DataFrame, paths: Iterable[str]) -> pl.DataFrame:
    """A row for each test_key and each of the paths that may be its file."""
    listed = pl.DataFrame({"path": list(paths)}, {"path": pl.String})
    finder = _Finder(listed["path"].to_list())
    places = tests.select("classname", "file").unique().iter_rows() if len(listed) else ()
    rows = [(classname, file, path) for classname, file in places for path in finder.holding(classname, file)]
    by_place = tests.join(pl.DataFrame(rows, _HELD, orient="row"), on=["classname", "file"], nulls_equal=True)
    # Where a whole file is one test, the test has the file's name or path.
    are_tests = listed.filter(pl.col("path").is_in(finder.test_files))
    parts = pl.col("path").str.split("/")
    names = pl.concat(
        [are_tests.with_columns(name=STEM.str.replace(r".*/", ""))]
        + [listed.with_columns(name=parts.list.slice(start).list.join("/")) for start in range(3)]
    )
    by_name = tests.filter(pl.col("file").is_null()).join(names, on="name")
    return pl.concat(found.select("test_key", "path") for found in (by_place, by_name)).unique()


def with_homes(tests: pl.DataFrame, tracked: Iterable[str], whole_files: bool) -> pl.DataFrame:
    """Add the `file` where git knows it, the `holder` that stands for the file, and the `unit` that runs as one.

    Go runs a function with all its subtests. Jest and Vitest can be told exactly only which files to run.
    """
    unplaced = tests.filter(pl.col("file").is_null())
    found = held_in(unplaced, tracked if len(unplaced) else ()).filter(~pl.col("path").str.ends_with("_test.go"))
    found = found.filter(pl.col("test_key").is_unique())
    classnames = tests["classname"].unique()
    holders = pl.Series([holder_of(classname) for classname in classnames], dtype=pl.String)
    tests = tests.join(found, on="test_key", how="left", maintain_order="left")
    tests = tests.with_columns(file=pl.coalesce("file", "path")).drop("path")
    holder = pl.coalesce("file", pl.col("classname").replace(classnames, holders).replace("", None), "test_id")
    function = pl.when(GO_TEST.is_not_null()).then(pl.concat_str("classname", GO_TEST, separator="\0"))
    is_whole = _IS_SCRIPT.fill_null(False) | whole_files
    return tests.with_columns(
        holder=holder, unit=pl.when(is_whole).then(holder).otherwise(function).fill_null(pl.col("test_id"))
    )


def with_times(tests: pl.DataFrame) -> pl.DataFrame:
    """Add `expected_ms`, and the `cost` that budgets and shards count, which is 1 each where no test is timed.

    An untimed test takes the usual time. A Go test's time is what remains of it beside its subtests'.
    """
    if not tests["median_ms"].count():
        return tests.with_columns(expected_ms=pl.lit(None, pl.Float64), cost=1.0)
    parent = pl.col("name").str.replace(r"/[^/]*$", "")
    subtests = tests.filter(pl.col("name") != GO_TEST).group_by("classname", name=parent)
    inner = subtests.agg(inner_ms=pl.col("median_ms").sort().sum())
    tests = tests.join(inner, on=["classname", "name"], how="left", maintain_order="left")
    own = (pl.col("median_ms") - pl.col("inner_ms").fill_null(0)).clip(0)
    expected = pl.when("skipped").then(0).otherwise(own.fill_null(own.median())).round(3)
    return tests.with_columns(expected_ms=expected, cost=expected.clip(1)).drop("inner_ms")
