"""Who owns a test, by the repository's CODEOWNERS."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import polars as pl

from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import listed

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
    rules, files = CodeOwners(text), _Files(root, checkout)

    @cache
    def owner(classname: str, file: str | None) -> str | None:
        path = files.locate(classname, file)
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


class _Files:
    """Finds a test's file among the tracked ones, from the end of its path or from its class or package."""

    def __init__(self, root: Path, checkout: Checkout) -> None:
        self._root = root
        self._by_stem: defaultdict[str, list[str]] = defaultdict(list)
        self._go_folders: dict[str, str] = {}
        for path in checkout.tracked_files():
            folder, _, name = path.rpartition("/")
            self._by_stem[name.rpartition(".")[0]].append(path)
            if name.endswith("_test.go"):
                self._go_folders.setdefault(folder, path)

    def locate(self, classname: str, file: str | None) -> str | None:
        if file:
            return file if (self._root / file).is_file() else self._ending(file.rpartition(".")[0]) or file
        if not classname:
            return None
        if "/" in classname:
            folders = classname.split("/")
            tails = ("/".join(folders[start:]) for start in range(len(folders) + 1))
            return next((self._go_folders[tail] for tail in tails if tail in self._go_folders), None)
        parts = re.split(r"[.\\]", classname.partition("$")[0])
        return next(filter(None, (self._ending("/".join(parts[:end])) for end in range(len(parts), 0, -1))), None)

    def _ending(self, tail: str) -> str | None:
        found = [
            path
            for path in self._by_stem[tail.rpartition("/")[2]]
            if f"/{path.rpartition('.')[0]}".endswith(f"/{tail}")
        ]
        return found[0] if len(found) == 1 else None
