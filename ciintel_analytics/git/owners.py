"""Who owns a test, by the repository's CODEOWNERS."""

from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import polars as pl

from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.git.codeowners import CodeOwners, has_sections
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.model.source_files import SourceFiles
lazy from ciintel_analytics.git.repository import forge_url

_GITHUB_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
_GITLAB_PLACES = ("CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_PLACES = (*_GITHUB_PLACES, _GITLAB_PLACES[-1])


def with_owner(tests: pl.DataFrame, checkout: Checkout, wanted: str | None) -> pl.DataFrame:
    """Add `owner` to rows that have classname and file, and keep those of the wanted owner."""
    root = next((folder for folder in checkout.folders if any((folder / place).is_file() for place in _PLACES)), None)
    if root is None:
        if wanted:
            raise CiintelError(f"--owner needs a CODEOWNERS file, and {checkout.path} has none. Give --repo.")
        return tests.with_columns(owner=pl.lit(None, pl.String))
    rules, files = _rules(root, checkout), SourceFiles(checkout.tracked_files())

    @cache
    def owner(classname: str, file: str | None) -> str | None:
        return " ".join(rules.of(_locate(files, root, classname, file))) or None

    owners = [owner(*row) for row in tests.select("classname", "file").iter_rows()]
    tests = tests.with_columns(owner=pl.Series(owners, dtype=pl.String))
    if wanted is None:
        return tests
    names = rules.names
    spellings = {name for name in names if wanted.lower().lstrip("@") == name.lower().lstrip("@")}
    if not spellings:
        raise CiintelError(f"CODEOWNERS does not name {wanted}. It names: {listed(names)}.")
    return tests.filter(pl.col("owner").str.split(" ").list.eval(pl.element().is_in(spellings)).list.any())


def _rules(root: Path, checkout: Checkout) -> CodeOwners:
    """The forge shows in the remote's name, else in where the file lies or how it is written, else in the CI file."""
    host = ""
    if checkout.repo:
        host = urlsplit(forge_url(checkout.repo) or "").netloc
    places = (*_GITLAB_PLACES, *_PLACES) if "gitlab" in host else _PLACES
    place = next(place for place in places if (root / place).is_file())
    try:
        text = (root / place).read_text("utf-8-sig", "replace")
    except OSError as error:
        raise CiintelError(f"{root / place} cannot be read: {error.strerror}. Check its permissions.") from None
    signs = "gitlab" in host or has_sections(text) or (root / ".gitlab-ci.yml").exists()
    is_github = place not in _GITLAB_PLACES or "github" in host
    return CodeOwners(text, place not in _GITHUB_PLACES or (signs and not is_github))


def _locate(files: SourceFiles, root: Path, classname: str, file: str | None) -> str | None:
    if file and (root / file).is_file():
        return file
    found = files.holding(classname, file)
    if not (found or file):
        guesses = files.in_folders_like(classname) if "/" in classname else files.named_after(classname, "")
        return guesses[0] if len(guesses) == 1 else None
    return found[0] if len(found) == 1 or (found and found[0].endswith("_test.go") and not file) else file
