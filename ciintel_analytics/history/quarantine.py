"""Muted tests, kept in ciintel.toml so that they are reviewed like code."""

import re
from collections.abc import Callable
from datetime import date, timedelta

import polars as pl
lazy import tomlkit
lazy from filelock import SoftFileLock, Timeout

from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model import settings
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.patterns import LABEL, covered_by, patterns_of
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.model.settings import Muted
from ciintel_analytics.runners import skip_lists

_LOCK_SECONDS = 60
_CLEAN_RUNS = 20
_HARMFUL_RUNS, _HARMFUL_RATE = 3, 0.02
_STILL_FAILS = (1 - pl.col("red_runs") / (pl.col("runs") - pl.col("quiet")).clip(1)) ** pl.col("quiet") >= 0.01
"""Its passes since its last flake could be luck, at the rate that it had until then."""
_ENTRIES = pl.Schema({**dict.fromkeys(("test", "suite", "variant", "reason"), pl.String), "expires": pl.Date})
_SUGGESTIONS = pl.Schema(dict.fromkeys(("action", "test", "variant", "why"), pl.String))


class Quarantine:
    """Call it, or `list`, for the entries. A muted test still runs, but its failure blocks no gate."""

    def __init__(self, checkout: Checkout, health: Callable[[], pl.DataFrame | None]) -> None:
        self.path = checkout.settings_file
        self._checkout = checkout
        self._health = health

    def __call__(self) -> pl.DataFrame:
        return self.list()

    def list(self) -> pl.DataFrame:
        """Which tests are muted, why, and until when? Entries that have expired mute nothing."""
        rows = [[getattr(entry, key) for key in _ENTRIES] for entry in self._entries()]
        left = (pl.col("expires") - date.today()).dt.total_days()
        entries = pl.DataFrame(rows, _ENTRIES, orient="row")
        return entries.with_columns(days_left=left, expired=left < 0).sort("expires", "test")

    def add(
        self,
        test: str,
        *,
        reason: str,
        expires: str | date = "30d",
        suite: str | None = None,
        variant: str | None = None,
    ) -> date:
        """Mute a test, or a pattern with * and ?, up to and including a date or for a span such as `14d`."""
        if not (test.strip() and reason.strip()):
            raise CiintelError("A quarantine entry needs a test and a reason.")
        entry = Muted(test.strip(), reason.strip(), _last_day(expires), suite, variant)
        self._rewrite(lambda old: (old.test, old.suite, old.variant) == (entry.test, suite, variant), entry)
        if (tests := self._health()) is not None:
            matched = tests.filter(covered_by(entry))
            if matched.is_empty():
                log.warning("No test of the default branch matches %s. Check the name with `test`.", test)
            elif matched["golden"].any():
                log.warning("Quarantine does not excuse golden tests: %s.", listed(matched.filter("golden")["name"]))
        return entry.expires

    def remove(self, test: str, *, variant: str | None = None) -> int:
        """Release a test, and return how many entries that removed."""

        def doomed(entry: Muted) -> bool:
            return entry.test == test and variant in (None, entry.variant)

        if not (found := sum(map(doomed, self._entries()))):
            raise CiintelError(f"{test} is not in {self.path}. It holds: {listed(e.test for e in self._entries())}.")
        self._rewrite(doomed)
        return found

    def suggest(self) -> pl.DataFrame:
        """Flaky tests that keep turning runs red and are not muted, and entries that are no longer needed."""
        tests = self._health()
        if tests is None:
            raise CiintelError("Suggestions need a history. Load one with `ingest`, or give --db.")
        rows: list[tuple[str, str, str | None, str]] = []
        unmuted = tests.filter(
            "flaky", ~pl.col("golden"), ~pl.col("broken").any().over("suite", "test_id"), _STILL_FAILS
        )
        for entry in self._entries():
            matched = tests.filter(covered_by(entry))
            clean = min(matched["clean_runs"], default=0)
            if entry.expired:
                rows.append(("release", entry.test, entry.variant, f"expired on {entry.expires}"))
                continue
            if clean >= _CLEAN_RUNS and not matched["flaky"].any():
                rows.append(("release", entry.test, entry.variant, f"passed the last {clean} runs"))
            unmuted = unmuted.filter(~covered_by(entry))
        harmful = unmuted.filter(pl.col("red_runs") >= (pl.col("runs") * _HARMFUL_RATE).clip(_HARMFUL_RUNS))
        mutes = [
            ("mute", test, variant, f"turned {red} of {runs} runs red")
            for test, variant, red, runs in harmful.select(LABEL, "variant", "red_runs", "runs").iter_rows()
        ]
        return pl.DataFrame(mutes + rows, _SUGGESTIONS, orient="row")

    def export(self, runner: str, *, variant: str | None = None) -> str:
        """A skip list: for `pytest`, arguments, one a line; for the others, a pattern for -skip or -t."""
        entries = [entry for entry in self._entries() if not entry.expired and entry.variant in (None, variant)]
        return skip_lists.skip_list(
            runner,
            entries,
            self._health(),
            patterns_of(settings.read(self.path).golden),
            self._checkout.tracked_files(),
        )

    def _entries(self) -> tuple[Muted, ...]:
        return settings.read(self.path).quarantine

    def _rewrite(self, doomed: Callable[[Muted], bool], added: Muted | None = None) -> None:
        """One process at a time. The lock is a file that goes again, so that it litters no checkout."""
        lock = self.path.resolve().with_name(f"{self.path.name}.lock")
        try:
            with SoftFileLock(lock, timeout=_LOCK_SECONDS):
                self._write(doomed, added)
        except Timeout:
            raise CiintelError(f"{self.path} stays locked. If nothing else is editing it, delete {lock}.") from None
        except OSError as error:
            raise CiintelError(f"{self.path} cannot be written: {error.strerror}. Check its permissions.") from None

    def _write(self, doomed: Callable[[Muted], bool], added: Muted | None) -> None:
        """Change the entries, and keep the rest of the file as people wrote it."""
        entries = self._entries()
        document = tomlkit.parse(self.path.read_text("utf-8-sig") if self.path.exists() else "")
        key = next((key for key in document if key.lower() == "quarantine"), "quarantine")
        tables = document.setdefault(key, tomlkit.aot())
        for index in reversed(range(len(entries))):
            if doomed(entries[index]):
                del tables[index]
        if added:
            tables.append({name: getattr(added, name) for name in Muted.__struct_fields__ if getattr(added, name)})
        draft = self.path.resolve().with_name(f"{self.path.name}.new")
        draft.write_text(tomlkit.dumps(document), "utf-8")
        draft.replace(self.path.resolve())


def _last_day(expires: str | date) -> date:
    if span := re.fullmatch(r"(\d{1,4})([dw])", str(expires)):
        return date.today() + timedelta(days=int(span[1]) * (7 if span[2] == "w" else 1))
    found = moment(str(expires))
    if found is None or found.date() < date.today():
        raise CiintelError(
            f"--expires {expires} is no day to come. Give a date such as {date.today()}, or a span such as 14d."
        )
    return found.date()
