"""The numbers that the failure model and the gate's completeness check rest on, each with its reason.

Those that tell a breakage from a flake in the history stand in the SQL that applies them. docs/definitions.md has them.
"""

AGREEMENT = 0.01
"""Two variants' records of a test are pooled unless records so unlike would arise less often than this."""

PRIOR_TRIES = 2
"""A test's own record outweighs the suite's habits once it has more further attempts, or variants, than this."""

FIRST_STRIKES = 3
"""A message is the suite's own noise once it has first hit a flaky test in so many builds. Two may be coincidence."""

VARIED_FLAKES = 3
"""So many flakes, each with its own message, show that a test's messages vary. Two may both be reverted breaks."""

RESTLESS_TESTS = 10
"""With fewer flaky tests, and under one flake a run, a suite is quiet: a lone failure may well be a reverted break."""

WEAK_EVIDENCE = 0.5
"""Weak evidence counts once blocking without it would take this share of the rate. The rest is a margin for error."""

MANY_VARIANTS = 3
"""Failing on one of two variants is what a break on one platform looks like. One of this many speaks for a flake."""

NOISY_FIRST_FAILURE = 0.01
"""Even in a noisy suite, tests with a clean record are steady if one of them fails less often than this."""

LEAST_SPARE = 0.2
"""The share of the false-alarm rate that remains for judging flakes, where failures with no evidence use it all."""

WHOLE_RUN_LEAST, WHOLE_RUN_MOST = 0.5, 0.8
"""The share of the spare rate for the run as a whole. The more flakes a run has, the less each one can show."""

RETRIED_SHARE = 0.1
"""The share of the rate for flaky tests that fail every retry. Retries are paid for to have few false alarms."""

FEWEST_EXCESS = 2.5
"""One or two failures more than expected are a matter for those tests, and not for the run as a whole."""

COMPANIONS = 0.75
"""Tests count as one if this share of their flakes fell in the same builds, which chance would hardly bring about."""

DISPERSION_RUNS = 10
"""Fewer runs cannot show whether flakes come in bad runs."""

LASTING_RUNS = 3
"""A streak this long is a breakage whatever it says. A shorter one excuses only a failure that says the same."""

RECENT_RUNS = 2
"""What the last so many builds of the base all lacked is no longer expected. One alone may have lost a shard."""

RETURNS, PRESENCE = 2, 0.8
"""A test or variant comes and goes if it has come back so often, and runs in less than this share of the builds."""

PARTIAL_TURNOVER, PARTIAL_RUNS = 1 / 3, 20
"""Where tests come back in this share of the runs, runs are partial. Only so long an unbroken record is expected."""

MISSING_TESTS = 2
"""So many tests that vanish for no reason, from files that still ran, look like a shard that was split by test."""

MISSING_CASES, MISSING_SHARE = 10, 0.05
"""Parameters come from data as well as from the test's file, so it takes this many, and this share of the tests."""

BROKEN_TESTS, BROKEN_SHARE = 5, 0.2
"""With so many tests already broken, and this share of those that normally pass, too little is left to judge by."""

NORMAL_RUNS = 25
"""A test no longer normally passes once it has failed for this long, and for longer than it ever passed."""

SCORE_DROP = 0.05
"""A mean score that falls by less is not worth a word, however sure the fall. Most scores run from 0 to 1."""

SCORE_SHARE = 1 / 3
"""The share of the whole run's rate that goes to its score, where it has one. Scores mostly fall with the pass rate."""

MEASURE_RUNS = 30
"""So many of the base's newest runs show how a measure stands and varies. More would add little, and age."""

GRADED_SHARE = 0.5
"""A measure has gone missing once fewer than this share of the tasks that had it still do."""

KNOWN_RUNS = 30
"""A plan knows the tests of so many runs. Where each run holds only some, fewer would lose too many."""

SETTLED_BREAK_RUNS = 5
"""A plan gives up on a test that has failed for so long. Until then a fix or a revert is likely, and worth seeing."""

NOISE_RATE = 0.05
"""Few tests are really broken by this share of unrelated changes, so a plan halves such a test's brief failures."""

CROWDING = 0.75
"""Each of n tests that fail together counts as n to minus this power: more than one failure in all, and far from n."""

LATELY_BUILDS, YOUNG_BUILDS, MEMORY_BUILDS = 3, 10, 100
"""After so many builds a plan gives half the weight to a fresh failure, to a test's being new, and to any failure."""

SETTLING_HOURS = 3
"""A build that started so long before a commit was made has been recorded by the time that commit's jobs start."""

MASS_TESTS, MASS_SHARE, MASS_ANYWAY = 10, 0.1, 100
"""So many failures, at this share of a job's tests, are no flakes to retry. Nor is the last number, at any share.

Known flakes do not count. With no history to know them by, it takes twice as many.
"""
