"""The tests that a change adds and removes, as far as its files show that without a runner."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from ciintel_analytics.gate.completeness import FAMILY
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.frames import texts
from ciintel_analytics.model.identity import split_node_id
from ciintel_analytics.model.selection import SelectedTest
from ciintel_analytics.model.source_files import LOOKS_LIKE_A_TEST
from ciintel_analytics.planning.change import Change
from ciintel_analytics.planning.homes import GO_TEST, held_in
lazy from ciintel_analytics.planning.go import Go
lazy from ciintel_analytics.planning.pytest import Pytest
lazy from ciintel_analytics.planning.source import Tree

_TESTS = pl.Schema(texts("classname", "name", "file", "language", "package", "declared"))
_TAIL = pl.col("classname").str.replace(r".*[./]", "")
"""pytest's root may lie below the repository's, so a class is known by its end."""


class Declared(NamedTuple):
    """Go and pytest tests, as rows of `_TESTS`."""

    added: pl.DataFrame
    removed: pl.DataFrame
    files: frozenset[str]
    """Those that were read at the head."""


def declared_by(change: Change, checkout: Checkout) -> Declared:
    paths = [
        path for path in change.paths or () if path.endswith((".py", "_test.go")) and LOOKS_LIKE_A_TEST.search(path)
    ]
    before, after = (dict(_read(paths, checkout, sha)) for sha in (change.base, change.head))
    readable = [path for path in before if path in after or not (checkout.folders[-1] / path).exists()]
    old, new = ({test for path in some for test in tests[path]} for tests, some in ((before, readable), (after, after)))
    return Declared(_frame(new - old), _frame(old - new), frozenset(after))


def existing(known: pl.DataFrame, declared: Declared, change: Change, checkout: Checkout) -> pl.DataFrame:
    """Less the tests that the change removes, and those that have stopped running and whose file is gone."""
    if checkout.repo is None:
        return known
    removed = _among(known, declared.removed)
    deleted = [
        path for path in change.paths or () if not change.is_given and not (checkout.folders[-1] / path).exists()
    ]
    doubtful = known.filter(pl.col("missed") | pl.col("test_key").is_in(held_in(known, deleted)["test_key"].implode()))
    staying = held_in(doubtful, set(checkout.tracked_files()) - set(deleted) if len(doubtful) else ())
    gone = pl.concat([removed["test_key"], doubtful.join(staying, on="test_key", how="anti")["test_key"]])
    return known.filter(~pl.col("test_key").is_in(gone.implode()))


def new_tests(known: pl.DataFrame, declared: Declared, change: Change, checkout: Checkout) -> pl.DataFrame:
    """What the change adds in the suite's own languages: Go and pytest tests by name, and otherwise whole files."""
    suffixes = set(known["file"].str.extract(r"(\.\w+)$").drop_nulls())
    suffixes |= {".go"} if known.select(GO_TEST.is_not_null().any()).item() else set()
    languages = [name for name, suffix in (("go", ".go"), ("pytest", ".py")) if suffix in suffixes or known.is_empty()]
    added = declared.added.filter(pl.col("language").is_in(languages))
    have_run = _among(known, added).select(tail=_TAIL, family=FAMILY)
    added = added.join(
        have_run, left_on=[_TAIL, "name"], right_on=["tail", "family"], how="anti", maintain_order="left"
    )
    files = [
        path
        for path in unmatched_files(known, change, checkout)
        if path not in declared.files and (known.is_empty() or path.endswith(tuple(suffixes)))
    ]
    return pl.concat([added, pl.DataFrame({"file": files}, {"file": pl.String})], how="diagonal")


def unmatched_files(known: pl.DataFrame, change: Change, checkout: Checkout) -> list[str]:
    """The changed files that are named as tests are, and hold none that is known."""
    named = [path for path in change.paths or () if LOOKS_LIKE_A_TEST.search(path.rpartition("/")[2])]
    there = [path for path in named if change.is_given or (checkout.folders[-1] / path).exists()]
    return sorted({path for path in there if not path.endswith(".go")} - set(held_in(known, there)["path"]))


def _among(known: pl.DataFrame, tests: pl.DataFrame) -> pl.DataFrame:
    """The known tests that these declarations mean, with their parameters and subtests."""
    if tests.is_empty():
        return known.clear()
    pairs = known.with_columns(FAMILY).join(
        tests, left_on=[_TAIL, "family"], right_on=[_TAIL, "name"], suffix="_declared"
    )
    own, theirs = ("." + pl.col(name) for name in ("classname", "classname_declared"))
    return pairs.filter(own.str.ends_with(theirs) | theirs.str.ends_with(own)).select(known.columns)


def _read(paths: Sequence[str], checkout: Checkout, sha: str | None) -> Iterator[tuple[str, list[SelectedTest]]]:
    if not (paths and checkout.repo and sha and checkout.resolve(sha)):
        return
    tree = Tree(checkout.repo, sha, online=False)
    for language in (Go(tree), Pytest(tree)):
        for path in paths:
            with suppress(CiintelError, SyntaxError):  # the runner will say what is wrong with the file
                if path in tree.blobs and language.is_test_file(path):
                    package, _, names = language.parse(path)
                    yield path, [language.selected(package, name) for name in names]


def _frame(tests: set[SelectedTest]) -> pl.DataFrame:
    def named(test: SelectedTest) -> tuple[str, str, str | None]:
        if test.language == "go":
            return test.import_path or test.package, test.name, None
        return split_node_id(f"{test.package}::{test.name}")

    rows = [(*named(test), test.language, test.package, test.name) for test in tests]
    return pl.DataFrame(rows, _TESTS, orient="row").sort("package", "declared")
