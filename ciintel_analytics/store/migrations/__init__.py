"""Bring a store of an older format up to date. The file whose name starts with N turns format N - 1 into N.

A released migration never changes, so it spells out its tables and does not take them from `tables`.
"""

from pathlib import Path

from ciintel_analytics.store import schema
from ciintel_analytics.store.database import Database
from ciintel_analytics.store.masking import FIRST_MASKED_FORMAT, in_need_of_masking, mask_store, masked_sql
from ciintel_analytics.store.tables import TABLES

_FILES = {int(path.name.partition("_")[0]): path for path in Path(__file__).parent.glob("*.sql")}
FORMAT = max(_FILES)


def migrate(database: Database, version: int) -> bool:
    """Inside the caller's transaction, so that the store has its old format or the new. True if it held secrets."""
    if version == FORMAT:
        return False
    for number in range(version + 1, FORMAT + 1):
        database.run(_FILES[number].read_text("utf-8"))
    held_secrets = version < FIRST_MASKED_FORMAT and mask_store(database)
    schema.create_views(database)
    database.run("UPDATE store_format SET version = $format", {"format": FORMAT})
    return held_secrets


def present_as_migrated(database: Database, version: int) -> None:
    """Let a read-only connection see the store as a migration would leave it, through views that last as long as it."""
    if version < FORMAT:
        store = database.value("SELECT current_database()")
        has, catalog = schema.stored_columns(database, store), store.replace('"', '""')
        texts = {table.name: [name for name in table.free_text if (table.name, name) in has] for table in TABLES}
        exposed = in_need_of_masking(database, texts) if version < FIRST_MASKED_FORMAT else set()
        for table in TABLES:
            stored = {name for name in table.columns if (table.name, name) in has}
            unsafe = texts[table.name] if table.name in exposed else []
            shown = {name: masked_sql(name) if name in unsafe else name for name in stored}
            columns = [
                (shown.get(name) or f"CAST({table.defaults.get(name, 'NULL')} AS {kind})") + f" AS {name}"
                for name, kind in schema.sql_types(table.columns).items()
            ]
            source = f'FROM "{catalog}".main.{table.name}' if stored else "LIMIT 0"
            if unsafe or len(stored) < len(columns):
                database.run(f"CREATE TEMP VIEW {table.name} AS SELECT {', '.join(columns)} {source}")
        schema.create_views(database, temporary=True)
