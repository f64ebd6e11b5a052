"""Files that no reader claims: pass over what is plainly something else, and refuse what might be a report."""

import re
from pathlib import Path

from ciintel_analytics.ingest.discovery import Found
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.readers import formats
from ciintel_analytics.readers.source import HEAD_BYTES
from ciintel_analytics.readers.unread import shows_a_failed_test, unread_format
from ciintel_analytics.readers.xml import root_of

_REPORT_NAME = re.compile(r"\.(xml|trx|json|jsonl|ndjson|tap|parquet)(\.gz)?$", re.IGNORECASE)


def refuse_unless_foreign(found: Found) -> None:
    source, head = found.source, found.source.head_text().strip("\0")
    ignoring = "If it does not count, pass it over with --ignore, or with `ignore` in ciintel.toml."
    if format := unread_format(source.name, head):
        raise CiintelError(
            f"{source.name}: this is a test report in a format that is not read: {format.name}. "
            f"{format.remedy}. {ignoring}"
        )
    if not found.named and not _REPORT_NAME.search(source.name):
        return
    if not head:
        raise CiintelError(f"{source.name}: the file is empty. Check that the test run finished.")
    unfinished_json = head.startswith("{") and len(source.head) < HEAD_BYTES and not head.rstrip().endswith("}")
    unfinished_xml = head.startswith("<") and (root_of(head) is None or ">" not in head.rpartition("<")[2][:4096])
    if unfinished_json or (unfinished_xml and len(head) < 200):
        raise CiintelError(f"{source.name}: the file is truncated. Check that the test run finished.")
    start = None if found.named else re.search(r"^[<{[]", head, re.MULTILINE)
    if start and (hidden := next((kind for kind in formats.FORMATS if kind.claims(head[start.start() :])), None)):
        raise CiintelError(f"{source.name}: other text stands before its {hidden.name}. Write the report by itself.")
    if not found.named and not Path(source.name).name.startswith(".") and shows_a_failed_test(head):
        raise CiintelError(
            f"{source.name}: this seems to tell of a failed test, in no format that we know. "
            f"Have its tool write JUnit XML. {ignoring}"
        )
    if found.named:
        what = f"its root element is <{root_of(head)}>" if root_of(head) else "its content is in no known format"
        known = ", ".join(format.name for format in formats.FORMATS)
        raise CiintelError(
            f"{source.name}: not a test report: {what}. Give one of {known}, "
            "or a CSV or Parquet table with a name column, and a status or a score."
        )
