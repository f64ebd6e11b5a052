"""How much input is accepted. Past a limit the answer is a quick refusal; docs/limits.md states each one."""

GIB = 1 << 30

REPORT_BYTES = 2 * GIB
TABLE_BYTES = 32 * GIB
ARCHIVE_BYTES = 8 * GIB
ARCHIVE_MEMBERS = 1_000_000
ARCHIVE_DEPTH = 3
NESTING = 200
TOKEN_BYTES = 32 << 20
ATTEMPTS = 1000
MESSAGE_CHARS = 2000
LOCK_SECONDS = 300.0
