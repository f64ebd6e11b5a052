"""Tell a file's format from its content. To add a format, write its file and list it here."""

import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.readers import (
    ctrf,
    cucumber,
    dart,
    deepeval,
    gotest,
    inspect_log,
    jest,
    junit,
    libtest,
    mocha,
    nunit,
    playwright,
    promptfoo,
    pytest_log,
    robot,
    rspec,
    tap,
    terminal_bench,
    testng,
    trx,
    waza,
    xunit_net,
)
from ciintel_analytics.readers.report import Format, Report
from ciintel_analytics.readers.source import Source
from ciintel_analytics.readers.xml import root_of

_EVALS = (inspect_log, promptfoo, deepeval, terminal_bench, waza)
_BEFORE_JUNIT = (pytest_log, *_EVALS, jest, playwright, rspec, ctrf, trx, testng)
_AFTER_JUNIT = (nunit, xunit_net, robot, cucumber, mocha, dart, libtest, tap)
FORMATS = tuple(reader.FORMAT for reader in (*_BEFORE_JUNIT, gotest, junit, *_AFTER_JUNIT))
"""Where a run is written in two formats, the one that comes first here counts."""
_FAULTS = (ValueError, LookupError, EOFError, OSError, zlib.error, zipfile.BadZipFile, tarfile.TarError)


class Parsed(NamedTuple):
    digest: str
    format: str
    standalone: bool
    reports: list[Report]


def parse(source: Source, format: Format) -> Parsed:
    with reading(source.name, format.name):
        return Parsed(source.digest(), format.name, format.standalone, format.read(source))


def report_format(source: Source) -> Format | None:
    if not (head := source.head_text()):
        return None
    is_xml = root_of(head) is not None  # whatever output it quotes
    claimed = (format for format in FORMATS if format.is_xml == is_xml and format.claims(head))
    named = (format for format in FORMATS if format.suffix and source.name.lower().endswith(format.suffix))
    return next(claimed, None) or next(named, None)


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file into one error that names it."""
    advice = "Mend the file or produce it again."
    try:
        yield
    except RecursionError:
        raise CiintelError(f"{name}: cannot be read as {kind}: it nests too deeply. {advice}") from None
    except UnicodeDecodeError:
        raise CiintelError(f"{name}: its text is neither UTF-8 nor UTF-16. Save it as UTF-8.") from None
    except _FAULTS as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error).rstrip(".")
        raise CiintelError(f"{name}: cannot be read as {kind}: {cause}. {advice}") from None
