"""pytest."""

import re
from collections.abc import Sequence

from ciintel_analytics.runners.runner import Named, Runner, SkipList


def _skip(skipped: Sequence[Named], others: Sequence[Named]) -> SkipList:
    """--deselect drops every node id that starts with its value."""
    ids = {node_id for test in skipped if (node_id := _node_id(*test))}
    rest = "\n" + "\n".join(filter(None, (_node_id(*test) for test in others)))
    shared = {node_id for node_id in ids if f"\n{node_id}" in rest}
    return SkipList("".join(f"--deselect={node_id}\n" for node_id in sorted(ids - shared)), shared)


def _node_id(classname: str, name: str, file: str | None) -> str | None:
    parts = classname.split(".")
    classes = next((index for index, part in enumerate(parts) if part[:1].isupper()), len(parts))
    module = parts[:classes]
    is_pytest = file.endswith(".py") if file else module and re.fullmatch(r"test\w*|\w+_tests?", module[-1])
    if not is_pytest or "\n" in name:
        return None
    return "::".join([file or "/".join(module) + ".py", *parts[classes:], name])


RUNNER = Runner("pytest", _skip)
