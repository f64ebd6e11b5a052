"""The quarantine as arguments for test runners. A test that cannot be skipped alone is left to the gate."""

import re
from collections.abc import Sequence

import polars as pl

from ciintel_analytics.gate.verdict import covered_by
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.patterns import matching
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.model.settings import Muted
from ciintel_analytics.readers.pytest_log import split_node_id

_GO_TEST = re.compile(r"(Test|Fuzz|Example)\w*(/.*)?")
_COLUMNS = pl.Schema({**dict.fromkeys(("classname", "name", "title", "file"), pl.String), "golden": pl.Boolean})


def skip_list(runner: str, entries: Sequence[Muted], known: pl.DataFrame | None, golden: pl.Expr) -> str:
    if runner not in ("pytest", "go"):
        raise CiintelError(f"Skip lists are for pytest or go, not {runner}.")
    muted, others = _tests(entries, known, golden)
    if runner == "pytest":
        # --deselect drops every node id that starts with its value.
        ids = {node_id for test in muted if (node_id := _node_id(*test))}
        rest = "\n" + "\n".join(filter(None, (_node_id(*test) for test in others)))
        alone = _alone(ids, {node_id for node_id in ids if f"\n{node_id}" in rest})
        return "".join(f"--deselect={node_id}\n" for node_id in alone)
    # -skip goes by name, in every package.
    names = {name for _, name, _ in muted if _GO_TEST.fullmatch(name)}
    alone = _alone(names, names & {name for _, name, _ in others})
    patterns = ["/".join(f"^{pl.escape_regex(step)}$" for step in name.split("/")) for name in alone]
    return ("|".join(patterns) or "^$") + "\n"


def _tests(
    entries: Sequence[Muted], known: pl.DataFrame | None, golden: pl.Expr
) -> tuple[list[tuple[str, str, str | None]], list[tuple[str, str, str | None]]]:
    """The muted tests and the others. An entry that names no known test is taken at its word."""
    tests = _COLUMNS.to_frame() if known is None else known
    covered = pl.any_horizontal(False, *(covered_by(entry) if known is not None else False for entry in entries))
    unknown = [
        e.test for e in entries if not re.search(r"[*?]", e.test) and tests.filter(matching([e.test])).is_empty()
    ]
    spelled = [split_node_id(test) if ".py::" in test else (*test.rpartition("::")[::2], None) for test in unknown]
    literal = pl.DataFrame(
        [(classname, name, None, file, False) for classname, name, file in spelled], _COLUMNS, orient="row"
    )
    tests = pl.concat([tests.select(*_COLUMNS, muted=covered), literal.with_columns(muted=True)])
    tests = tests.group_by("classname", "name", "file").agg(
        muted=pl.col("muted").any() & ~(pl.col("golden") | golden).any()
    )
    return tests.filter("muted").drop("muted").rows(), tests.filter(~pl.col("muted")).drop("muted").rows()


def _node_id(classname: str, name: str, file: str | None) -> str | None:
    parts = classname.split(".")
    classes = next((index for index, part in enumerate(parts) if part[:1].isupper()), len(parts))
    module = parts[:classes]
    is_pytest = file.endswith(".py") if file else module and re.fullmatch(r"test\w*|\w+_tests?", module[-1])
    if not is_pytest or "\n" in name:
        return None
    return "::".join([file or "/".join(module) + ".py", *parts[classes:], name])


def _alone(names: set[str], shared: set[str]) -> list[str]:
    if shared:
        log.warning(
            "Not in the skip list, as other tests would be skipped too: %s. The gate still mutes them.", listed(shared)
        )
    return sorted(names - shared)
