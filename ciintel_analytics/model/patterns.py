"""Match tests against the patterns of --golden and of the quarantine."""

from collections.abc import Iterable

import polars as pl

from ciintel_analytics.model.identity import split_node_id
from ciintel_analytics.model.settings import Golden, Muted, Quota

LABEL = pl.when(pl.col("classname") == "").then("name").otherwise(pl.concat_str("classname", "name", separator="::"))
"""A test's full name, as reports show it and as patterns can match it."""


def matching(patterns: Iterable[str]) -> pl.Expr:
    """Whether a row's name, classname, both, title or file is matched whole. Only * and ? are special."""
    regexes = []
    for pattern in patterns:
        regexes.append(_regex(pattern))
        if ".py::" in pattern:  # a pytest node id stands for the test with all its parameters
            classname, name, _ = split_node_id(pattern)
            regexes.append(rf"{_regex(classname)}(::{_regex(name)}(\[.*)?|\.{_regex(name)}::.*)")
    if not regexes:
        return pl.lit(False)
    spellings = [LABEL, pl.concat_str("classname", "name", separator="."), "name", "classname", "title", "file"]
    texts = pl.concat_str(spellings, separator="\0", ignore_nulls=True)
    alternatives = [regexes[start : start + 200] for start in range(0, len(regexes), 200)]
    return pl.any_horizontal(texts.str.contains(rf"(?:^|\x00)(?:{'|'.join(some)})(?:$|\x00)") for some in alternatives)


def in_modules(modules: Iterable[str]) -> pl.Expr:
    """Whether a row's classname is one of these dotted names, or lies within one."""
    return pl.any_horizontal(False, *((pl.col("classname") + ".").str.starts_with(f"{module}.") for module in modules))


def patterns_of(golden: Golden) -> list[str]:
    return [entry.test if isinstance(entry, Quota) else entry for entry in golden]


def quota_under(golden: Golden) -> pl.Expr:
    """The share of its trials that a row's test must pass: its strictest quota, else 1. Null where nothing matches."""
    quotas = [pl.when(matching([one.test])).then(one.min_pass_rate) for one in golden if isinstance(one, Quota)]
    return pl.coalesce(
        pl.max_horizontal(pl.lit(None, pl.Float64), *quotas), pl.when(matching(patterns_of(golden))).then(1.0)
    )


def covered_by(entry: Muted) -> pl.Expr:
    """Whether a quarantine entry means a row's test, on its suite and variant."""
    scope = (pl.col(key) == value for key in ("suite", "variant") if (value := getattr(entry, key)) is not None)
    return pl.all_horizontal(matching([entry.test]), *scope)


def _regex(pattern: str) -> str:
    return pl.escape_regex(pattern).replace(r"\*", r"[^\x00]*").replace(r"\?", r"[^\x00]") or r"\b\B"
