"""From paths to a `Load`: find the files, read them, name their tests and group them into runs."""
