"""pytest."""

import re
from collections import ChainMap
from collections.abc import Sequence

from ciintel_analytics.runners.runner import Named, Runner, SkipList

_MODULE = re.compile(r"test\w*|\w+_tests?")


def _skip(skipped: Sequence[Named], others: Sequence[Named], paths: Sequence[str]) -> SkipList:
    """--deselect drops every node id that starts with its value."""
    modules = {_dotted(tail): tail for path in paths if path.endswith(".py") for tail in _tails(path)}
    ids = {node_id for test in skipped if (node_id := _node_id(test, modules))}
    rest = "\n" + "\n".join(filter(None, (_node_id(test, modules) for test in others)))
    shared = {node_id for node_id in ids if f"\n{node_id}" in rest}
    return SkipList("".join(f"--deselect={node_id}\n" for node_id in sorted(ids - shared)), shared)


def _tails(path: str) -> list[str]:
    """A path as seen from each folder that pytest's root could be."""
    return ["/".join(path.split("/")[start:]) for start in range(path.count("/") + 1)]


def _dotted(path: str) -> str:
    return path.removesuffix(".py").replace("/", ".")


def _node_id(test: Named, modules: dict[str, str]) -> str | None:
    """JUnit XML has a dot for each slash, so only the files tell where a path ends and the classes begin."""
    if "\n" in test.name or (test.file and not test.file.endswith(".py")):
        return None
    parts = test.classname.split(".")
    known = ChainMap({_dotted(test.file): test.file} if test.file else {}, modules)
    for end in range(len(parts), 0, -1):
        if path := known.get(".".join(parts[:end])):
            return "::".join([path, *parts[end:], test.name])
    end = next((end for end in range(len(parts), 0, -1) if _MODULE.fullmatch(parts[end - 1])), 0)
    if not end or not all(part[:1].isupper() for part in parts[end:]):
        return None
    guessed = re.sub(r"(?<=[0-9])/(?=[0-9])", ".", "/".join(parts[:end]))
    return "::".join([f"{guessed}.py", *parts[end:], test.name])


RUNNER = Runner("pytest", _skip)
