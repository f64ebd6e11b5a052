"""Who owns a test, by the repository's CODEOWNERS."""

from functools import cache
from pathlib import Path

import polars as pl

from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.model.source_files import SourceFiles

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")


def with_owner(tests: pl.DataFrame, checkout: Checkout, wanted: str | None) -> pl.DataFrame:
    """Add `owner` to rows that have classname and file, and keep those of the wanted owner."""
    root = next((folder for folder in checkout.folders if any((folder / place).is_file() for place in _PLACES)), None)
    if root is None:
        if wanted:
            raise CiintelError(f"--owner needs a CODEOWNERS file, and {checkout.path} has none. Give --repo.")
        return tests.with_columns(owner=pl.lit(None, pl.String))
    from codeowners import CodeOwners

    text = next(root / place for place in _PLACES if (root / place).is_file()).read_text("utf-8-sig", "replace")
    rules, files = CodeOwners(text), SourceFiles(checkout.tracked_files())

    @cache
    def owner(classname: str, file: str | None) -> str | None:
        path = _locate(files, root, classname, file)
        return (" ".join(name for _, name in rules.of(path)) or None) if path else None

    owners = [owner(*row) for row in tests.select("classname", "file").iter_rows()]
    tests = tests.with_columns(owner=pl.Series(owners, dtype=pl.String))
    if wanted is None:
        return tests
    names = {name for rule in rules.paths for _, name in rule[2]}
    spellings = {name for name in names if wanted.lower().lstrip("@") == name.lower().lstrip("@")}
    if not spellings:
        raise CiintelError(f"CODEOWNERS does not name {wanted}. It names: {listed(names)}.")
    return tests.filter(pl.col("owner").str.split(" ").list.eval(pl.element().is_in(spellings)).list.any())


def _locate(files: SourceFiles, root: Path, classname: str, file: str | None) -> str | None:
    if file and (root / file).is_file():
        return file
    found = files.holding(classname, file)
    return found[0] if len(found) == 1 or (found and found[0].endswith("_test.go") and not file) else file
