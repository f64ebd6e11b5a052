"""The tests that run whatever the budget: edited, new and golden ones."""

import re
from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.frames import texts
from ciintel_analytics.model.identity import split_node_id
from ciintel_analytics.model.patterns import matching, patterns_of
from ciintel_analytics.model.settings import Golden
from ciintel_analytics.model.source_files import LOOKS_LIKE_A_TEST
from ciintel_analytics.planning.change import Change
from ciintel_analytics.planning.homes import GO_TEST, held_in

_NEW = pl.Schema(texts("classname", "name", "file", "language", "package", "declared"))
_FAMILY = pl.col("name").str.extract(r"^([^/\[]*)")


def with_forced(tests: pl.DataFrame, edited: pl.Series, golden: Golden) -> pl.DataFrame:
    """Add `edited`, and why a test is `forced`."""
    is_edited = pl.col("test_key").is_in(edited.implode())
    is_golden = pl.col("golden") | matching(patterns_of(golden))
    return tests.with_columns(
        edited=is_edited, forced=pl.when(is_edited).then(pl.lit("edited")).when(is_golden).then(pl.lit("golden"))
    )


def edited_among(tests: pl.DataFrame, paths: tuple[str, ...], checkout: Checkout) -> pl.Series:
    """The keys of the tests in changed files. Go names only the package, so there the files' own text decides."""
    held = held_in(tests, paths).join(tests.select("test_key", function=GO_TEST), on="test_key")
    root, untouched = checkout.folders[-1], [held.clear()]
    for (path,), rows in held.filter(pl.col("path").str.ends_with("_test.go")).group_by("path"):
        with suppress(OSError, ValueError):
            beside = (root / str(path)).parent.glob("*_test.go")
            others = (
                file.read_text("utf-8", "replace") for file in beside if file.relative_to(root).as_posix() not in paths
            )
            names = {name for text in others for name in re.findall(r"(?m)^func (\w+)", text)}
            untouched.append(rows.filter(pl.col("function").is_in(names)))
    return held.join(pl.concat(untouched), on=["test_key", "path"], how="anti")["test_key"]


def new_tests(known: pl.DataFrame, change: Change, checkout: Checkout) -> pl.DataFrame:
    """What the change adds in the suite's own languages: Go and pytest tests by name, and otherwise whole files."""
    paths = [path for path in change.paths or () if LOOKS_LIKE_A_TEST.search(path)]
    suffixes = set(known["file"].str.extract(r"(\.\w+)$").drop_nulls())
    suffixes |= {".go"} if known.select(GO_TEST.is_not_null().any()).item() else set()
    paths = [path for path in paths if known.is_empty() or path.endswith(tuple(suffixes))]
    rows = list(_declared([path for path in paths if path.endswith((".py", ".go"))], change, checkout))
    # pytest's root may lie below the repository's, so a class is known by its end.
    tail = pl.col("classname").str.replace(r".*[./]", "")
    named = pl.DataFrame(rows, _NEW, orient="row").join(
        known, left_on=[tail, "name"], right_on=[tail, _FAMILY], how="anti"
    )
    told = {*held_in(known, paths)["path"], *named["file"]}
    files = [
        path
        for path in paths
        if path not in told
        and not path.endswith(".go")
        and LOOKS_LIKE_A_TEST.search(path.rpartition("/")[2])
        and (change.is_given or (checkout.folders[-1] / path).exists())
    ]
    return pl.concat([named, pl.DataFrame({"file": files}, {"file": pl.String})], how="diagonal")


def _declared(paths: list[str], change: Change, checkout: Checkout) -> Iterator[tuple[str | None, ...]]:
    """The tests in these files at the head, as rows of `_NEW`."""
    if not (paths and checkout.repo and change.head):
        return
    from ciintel_analytics.planning.go import Go
    from ciintel_analytics.planning.pytest import Pytest
    from ciintel_analytics.planning.source import Tree

    tree = Tree(checkout.repo, change.head, online=False)
    for language in (Go(tree), Pytest(tree)):
        for path in paths:
            with suppress(CiintelError, SyntaxError):  # the runner will say what is wrong with the file
                if path in tree.blobs and language.is_test_file(path):
                    package, _, names = language.parse(path)
                    for test in (language.selected(package, name) for name in names):
                        is_go = test.language == "go"
                        named = (
                            (test.import_path or package, test.name, None)
                            if is_go
                            else split_node_id(f"{path}::{test.name}")
                        )
                        yield *named, test.language, package, test.name
