"""The settings that a gate applies, and what the change itself has done to them."""

from collections.abc import Iterator, Sequence
from math import inf
from pathlib import PurePosixPath
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ciintel_analytics.analysis import thresholds
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model import settings as settings_file
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.patterns import patterns_of
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.model.runs import Run
from ciintel_analytics.model.settings import Golden, Policy, Quota, Settings

_STRICTNESS = ("allow", "warn", "fail")


class Rules(Struct, frozen=True):
    settings: Settings
    loosened: tuple[str, ...] = ()
    """What the change's own ciintel.toml tolerates that its fork point's did not."""
    inherited: Golden = ()
    """The golden patterns and quotas of the fork point, which count too."""
    demanded: frozenset[str] = frozenset()
    """The limits on measures that flags have set."""
    golden_is_given: bool = False
    """Flags have replaced the golden patterns."""
    unread: Literal["edited", "unknown"] | None = None
    """Where the clone lacks the fork point's ciintel.toml: whether the change has edited that file."""

    @property
    def golden_patterns(self) -> list[str]:
        return list(dict.fromkeys(patterns_of([*self.settings.golden, *self.inherited])))


def since_fork(rules: Rules, checkout: Checkout, fork: str | None, runs: Sequence[Run]) -> Rules:
    """A change cannot drop the golden patterns that it is judged by, or lower their quotas."""
    path = checkout.settings_file.relative_to(checkout.folders[-1]).as_posix()
    if not (fork and checkout.resolve(fork)):
        changed = {
            PurePosixPath(path).name for run in runs for one in run.changes for path in (one.path, one.old_path or "")
        }
        if rules.golden_is_given:
            return rules
        if settings_file.FILE_NAME in changed:
            return replace(rules, unread="edited")
        is_blind = checkout.repo is not None and not changed and any(run.fork_point for run in runs)
        return replace(rules, unread="unknown" if is_blind else None)
    candidates = (folder.relative_to(checkout.folders[-1]) / settings_file.FILE_NAME for folder in checkout.folders)
    text = next((text for path in candidates if (text := checkout.read(fork, path.as_posix())) is not None), "")
    try:
        before = settings_file.parse(text, f"{path} at {fork[:8]}")
    except CiintelError:  # the change may be the one that mends it
        return rules
    inherited = () if rules.golden_is_given else before.golden
    return replace(rules, inherited=inherited, loosened=tuple(_loosened(before, checkout.settings)))


def _loosened(before: Settings, now: Settings) -> Iterator[str]:
    if dropped := set(patterns_of(before.golden)) - set(patterns_of(now.golden)):
        yield f"drops the golden pattern {listed(dropped)}, which still counts until it has merged"
    for quota in (entry for entry in now.golden if isinstance(entry, Quota)):
        old = (one for one in before.golden if isinstance(one, Quota) and one.test == quota.test)
        if quota.min_pass_rate < max((one.min_pass_rate for one in old), default=1):
            yield f"lets {quota.test} pass with {quota.min_pass_rate * 100:g}% of its trials"
    if ignored := set(now.ignore) - set(before.ignore):
        yield f"ignores the files {listed(ignored)}"
    for entry in now.quarantine:
        covering = (old for old in before.quarantine if old.test == entry.test and old.expires >= entry.expires)
        if not entry.expired and not any(
            old.suite in (None, entry.suite) and old.variant in (None, entry.variant) for old in covering
        ):
            yield f"quarantines {entry.test} until {entry.expires}"
    for key in Policy.__struct_fields__:
        was, value = getattr(before.gate, key), getattr(now.gate, key)
        if was != value and _is_looser(key, before.gate, now.gate):
            yield f"changes {key} from {_spelled(was)} to {_spelled(value)}"
    for key in ("default_branch", "scorer", "pass_score"):
        if (was := getattr(before, key)) != (value := getattr(now, key)):
            yield f"changes {key} from {_spelled(was)} to {_spelled(value)}"


def _is_looser(key: str, before: Policy, now: Policy) -> bool:
    if key.startswith("on_"):
        return _STRICTNESS.index(getattr(now, key)) < _STRICTNESS.index(getattr(before, key))
    if key == "variants":
        return before.variants is None or not set(before.variants) <= set(now.variants or ())
    if key.startswith("max_"):  # with none, one of the gates tolerates anything
        strictest = {"max_regression_pct": 0, "max_score_drop": thresholds.SCORE_DROP}.get(key, inf)
        was, limit = getattr(before, key), getattr(now, key)
        return bool(limit is None or limit > (strictest if was is None else was))
    return bool(getattr(now, key) < getattr(before, key))


def _spelled(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(value)}]"
    return (
        "unset" if value is None else str(value).lower() if isinstance(value, bool) else f"{value}".removesuffix(".0")
    )
