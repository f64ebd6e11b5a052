"""Which columns of each answer a person reads first, their short headings, and what an empty answer means."""

from typing import NamedTuple


class Listing(NamedTuple):
    headings: dict[str, str]
    """Most telling first: a narrow terminal drops them from the right."""
    nothing: str


def listing(nothing: str, columns: str) -> Listing:
    """`columns` is a list with commas, in which `name=heading` renames."""
    pairs = (column.partition("=") for column in columns.split(", "))
    return Listing({name: heading or name.replace("_", " ") for name, _, heading in pairs}, nothing)


_RUNS = ", ".join(f"status_{n}=run {n}" for n in range(1, 100))

LISTINGS = {
    "runs": listing(
        "No runs are stored.",
        "run, suite, variant, commit_sha=commit, pass_rate=pass, all_pass_rate=all pass, failed, tests, branch, "
        "started_at=started, flaky, run_errors=errors, run_id=id",
    ),
    "test": listing(
        "It has no results there.",
        "test, variant, commit_sha=commit, status, flaky, duration_ms=time, score, message, run, branch, "
        "started_at=started",
    ),
    "trend": listing(
        "No runs match.",
        "suite, variant, period, runs, pass_rate=pass, all_pass_rate=all pass, flake_rate=flakes, score, "
        "score_drop=drop, duration_ms=time, regressions=broke, incident, failed, tests",
    ),
    "trend_by_grader": listing(
        "No run has graders' scores. They come from an eval tool's own files.",
        "suite, variant, grader, period, runs, score, score_change=change, score_drop=drop, pass_rate=pass, tests",
    ),
    "golden": listing(
        "No test is golden. Mark some with --golden, or with `golden` in ciintel.toml.",
        "test, variant, status, failing_since_commit=since, failure_rate=fails, too_noisy=noisy, "
        "min_pass_rate=quota, last_reason=last reason, recent, false_block_rate=blocks, owner",
    ),
    "flaky": listing(
        "No test is flaky now.",
        "test, variant, flake_rate=rate, red_runs=red, trend, recent=last 20 runs, evidence, time_lost_ms=lost, "
        "since_commit=since, owner",
    ),
    "regressions": listing(
        "Nothing is broken that used to pass.",
        "test, variant, measure, before, after, first_bad_commit=first bad, last_good_commit=last good, "
        "fixed_commit=fixed, subject, suspects, author, owner, first_bad_run=run",
    ),
    "regressions_by_commit": listing(
        "Nothing is broken that used to pass.",
        "first_bad_commit=first bad, tests, still_broken=open, measures=worse, fixed_commit=fixed, subject, example, "
        "author, untested_commits=or an untested commit, first_bad_run=run",
    ),
    "incidents": listing(
        "No incidents.",
        "suite, variant, first_commit=first, healed_commit=healed, runs, peak_tests=tests, peak_share=share, "
        "ongoing, started_at=started, first_run=run",
    ),
    "slowdowns": listing(
        "No test became lastingly slower.",
        "test, variant, ratio, before_ms=before, after_ms=after, first_slow_commit=commit, subject, owner, "
        "first_slow_run=run",
    ),
    "failures": listing(
        "No failures.",
        "signature, failures, tests, last_seen_at=last seen, first_seen_at=first seen",
    ),
    "reliability": listing(
        "No trials.",
        "suite, variant, k, pass_any_k=pass@k, pass_any_k_se=± se, pass_all_k=pass^k, pass_all_k_se=± se, tasks",
    ),
    "trials_needed": listing(
        "To tell how many trials would show a drop, some tasks must pass and be repeated.",
        "suite, variant, drop=to show a drop of, trials_needed=trials of each task, runs=runs pooled",
    ),
    "reliability_by_test": listing(
        "No trials.",
        "test, suite, variant, passes, trials, pass_rate=pass, rate_low=95% from, rate_high=to, score, tokens, cost",
    ),
    "reliability_by_variant": listing(
        "No trials.",
        "suite, variant, pass_rate=pass, rate_low=95% from, rate_high=to, all_pass_rate=all pass, score, cost, tokens, "
        "trials, runs",
    ),
    "selection": listing(
        "No selection is stored. Record one with `select --record` or `plan --record`.",
        "head_sha=commit, selected, test_share=of tests, time_share=of time, caught, missed, never_ran, flaked, branch",
    ),
    "compare": listing(
        "No test differs.",
        f"test, grader, change, {_RUNS}, score_change=Δ score, duration_change_ms=Δ time, tokens_change=Δ tokens, "
        "cost_change=Δ cost",
    ),
    "compare_summary": listing(
        "The runs share no test.",
        "run, grader, measure, first, this, difference, low=95% from, high=to, tests, runs=runs pooled",
    ),
    "backtest": listing(
        "The gate would have passed every build, and none was broken.",
        "run, suite, result, broken_tests=broke, blocking_tests=blocked by, commit_sha=commit, reason",
    ),
    "backtest_summary": listing(
        "No build has an earlier one to be judged by.",
        "suite, builds, blocked, caught, false_alarms=false alarms, false_alarm_rate=rate, missed, "
        "could_not_tell=could not tell, in_incidents=incidents",
    ),
    "backtest_plans": listing(
        "No stored build broke a test, so a plan would have had nothing to catch.",
        "suite, budget, time_share=ran, builds_caught=builds caught, failing_builds=of, bar=share, "
        "failures_caught=failures caught, failures=of, missed_runs=missed",
    ),
    "plan": listing("No known test is selected.", "test, chance, expected_ms=time, shard, reason"),
    "quarantine": listing(
        "No test is quarantined.",
        "test, suite, variant, expires, expired, reason",
    ),
    "suggestions": listing(
        "Nothing to mute or release.",
        "action, test, variant, why",
    ),
}
