"""A seeded, synthetic test history whose truth is known, and the scores of our answers against that truth."""

import hashlib
import json
import math
import random
import sys
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import polars as pl

VARIANTS = ("linux", "windows")
START = datetime(2026, 1, 1, tzinfo=UTC)
COLUMNS = {"name": pl.String, "status": pl.String, "duration_ms": pl.Int64, "message": pl.String}
NOISE = (
    "TimeoutError: no reply after {n} ms",
    "ConnectionResetError: peer 10.0.0.{n} closed",
    "OSError: port {n} is in use",
    "StaleElementError: row {n} is detached",
)
BUGS = ("AssertionError: {word} is {n}", "KeyError: '{word}'", "TypeError: {word} is not callable")
BREAKS = {
    "steady": "a steady test, with a new message",
    "one variant": "a steady test on one variant, with a new message",
    "flaky": "a flaky test, with a new message",
    "fixture": "a test of a flaky fixture, with a new message",
    "reverted": "a reverted break that lands again",
    "disguised": "a flaky test, with its usual message",
}
PLAYER = """
import csv, json, sys
_, attempts, folder, *names = sys.argv
nth = int(folder.rpartition("-")[2]) if names else 0
rows = [row for row in json.load(open(attempts)) if row.pop("nth") == nth and (not names or row["name"] in names)]
with open(folder + "/results.csv", "w") as file:
    csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
sys.exit(any(row["status"] == "failed" for row in rows))
"""


@dataclass
class Truth:
    name: str
    ms: float
    noise: float
    rate: float = 0.0
    flaky_during: range = range(0)
    variants: tuple = VARIANTS
    """Where it flakes."""
    always_fails_on: tuple = ()
    broken: list = field(default_factory=list)
    slow_from: int | None = None
    ratio: float = 1.0
    messages: tuple = (None,)
    """Those of its flakes."""
    bug: str | None = None
    """The message of its breakages."""
    fixture: int | None = None
    reverted: int | None = None
    """A commit that broke it, and that the next one took back."""

    def rate_at(self, commit, variant):
        return self.rate if commit in self.flaky_during and variant in self.variants else 0.0

    def is_broken(self, commit, variant):
        return variant in self.always_fails_on or any(commit in span for span in self.broken) or commit == self.reverted


class Simulation:
    """About 420 runs of 1,500 tests by default. `retries` is how often CI retries a failed test.

    A `plain` history has no messages, shared fixtures or reverts.
    """

    def __init__(self, seed, commits=240, tests=1500, retries=0, plain=False):
        self.random = rng = random.Random(seed)
        self.commits, self.retries = commits, retries
        self.shas = [hashlib.sha1(f"{seed}-{index}".encode()).hexdigest() for index in range(commits)]
        self.tests = [
            Truth(f"test_{index}", math.exp(rng.gauss(4.5, 1.5)), rng.uniform(0.05, 0.2)) for index in range(tests)
        ]
        self._plant()
        self.tested = [index for index in range(commits) if index in (0, commits - 1) or rng.random() > 0.25]
        self.extras, self.plain, self.fixtures = random.Random(f"extras {seed}"), plain, []
        if not plain:
            self._plant_extras()
        self.seen = Counter()
        self.graph = [(sha, self.shas[index - 1 : index], index) for index, sha in enumerate(self.shas)]
        self.frame = pl.concat(self._runs())

    def _plant(self):
        rng, commits, some = self.random, self.commits, self._some
        for test in some(0.06):
            test.rate = math.exp(rng.uniform(math.log(0.003), math.log(0.4)))
            turns, cured = int(commits * rng.uniform(0.4, 0.9)), int(commits * rng.uniform(0.2, 0.7))
            test.flaky_during = rng.choices([range(2 * commits), range(turns, 2 * commits), range(cured)], [6, 2, 2])[0]
            test.variants = rng.choices([VARIANTS, VARIANTS[1:]], [4, 1])[0]
        for test in some(0.01):
            test.always_fails_on = rng.choice([VARIANTS, VARIANTS[1:]])
        for crowd in [some(0.03), *([test] for test in some(0.05))]:
            first = rng.randrange(5, commits - 3)
            span = range(first, first + rng.randint(3, 40))
            for test in crowd:
                test.broken.append(span)
        for test in some(0.05):
            test.slow_from, test.ratio = rng.randrange(commits // 10, commits * 9 // 10), rng.uniform(1.5, 3)

    def _plant_extras(self):
        rng = self.extras
        for test in self.tests:
            own = rng.choice([rng.choice(NOISE), self._bug(), "AssertionError: assert {n} < {n}"])
            test.messages, test.bug = (*[own] * 4, rng.choice([own, own, own, rng.choice(NOISE)])), self._bug()
        steady = [test for test in self.tests if not test.rate and not test.broken and not test.always_fails_on]
        rng.shuffle(steady)
        for number in range(3):
            self.fixtures.append(rng.uniform(0.02, 0.15))
            for test in (steady.pop() for _ in range(rng.randint(4, 8))):
                test.fixture, test.messages = number, (NOISE[number],)
        for test in steady[:8]:
            test.reverted = rng.choice(self.tested[3:-3])

    def _bug(self):
        """A message that no other failure has had."""
        return self.extras.choice(BUGS).replace("{word}", "".join(self.extras.choices("ghklmnprstvw", k=9)))

    def _some(self, share):
        return self.random.sample(self.tests, math.ceil(share * len(self.tests)))

    def _runs(self):
        rng = self.random
        outages = {}
        for _ in range(5):
            first, variant = rng.randrange(3, len(self.tested) - 8), rng.choice(VARIANTS)
            for commit in self.tested[first : first + rng.choice([1, 1, 2, 4])]:
                outages[commit, variant] = rng.uniform(0.1, 0.7)
        for commit in self.tested:
            for variant in VARIANTS:
                for again in range(1 + (rng.random() < 0.04)):
                    outage = 0 if again else outages.get((commit, variant), 0)
                    yield self.run(f"main-{commit}-{again}", commit, variant, outage=outage, counts=not outage)
            if rng.random() < 0.25:
                sha = hashlib.sha1(f"pull-{self.shas[commit]}".encode()).hexdigest()
                self.graph.append((sha, [self.shas[commit]], commit))
                bugs = {test.name: test.bug for test in rng.sample(self.tests, rng.choice([0, 0, 1, 3]))}
                yield self.run(
                    f"pull-{commit}", commit, rng.choice(VARIANTS), sha=sha, branch=f"topic-{commit}", bugs=bugs
                )

    def run(self, label, commit, variant, *, sha=None, branch="main", outage=0, bugs=None, counts=False):
        rng, bugs = self.random, bugs or {}
        speed = math.exp(rng.gauss(0, 0.2))
        down = {number for number, rate in enumerate(self.fixtures) if self.extras.random() < rate}
        rows = []
        for test in self.tests:
            slower = test.ratio if test.slow_from is not None and commit >= test.slow_from else 1
            ms = round(
                test.ms * slower * speed * math.exp(rng.gauss(0, test.noise)) * (5 if rng.random() < 0.01 else 1)
            )
            doomed = test.is_broken(commit, variant) or test.name in bugs or (outage and rng.random() < outage)
            for attempt in range(1 + self.retries):
                failed = doomed or rng.random() < test.rate_at(commit, variant) or test.fixture in down
                message = self._message(test, commit, variant, bugs, doomed) if failed and not self.plain else None
                rows.append((test.name, "failed" if failed else "passed", ms, message))
                if not failed:
                    break
                self.seen[test.name, variant] += counts and not doomed and not attempt
        wrong_clock = timedelta(days=rng.uniform(-30, 30)) if rng.random() < 0.1 else timedelta()
        return pl.DataFrame(rows, COLUMNS, orient="row").with_columns(
            run=pl.lit(label),
            variant=pl.lit(variant),
            commit_sha=pl.lit(sha or self.shas[commit]),
            branch=pl.lit(branch),
            started_at=pl.lit(START + timedelta(hours=6 * commit + rng.random()) + wrong_clock),
        )

    def _message(self, test, commit, variant, bugs, doomed):
        text = "OSError: no space left on device" if doomed else self.extras.choice(test.messages)
        text = bugs.get(test.name) or (test.bug if test.is_broken(commit, variant) else text)
        return text.replace("{n}", str(self.extras.randrange(200)))

    def load(self, history, folder):
        lines = [
            {"schema_version": 1, "commit_sha": sha, "parent_shas": parents, "message": f"Synthetic change {index}"}
            | {"committer_date": (START + timedelta(hours=6 * index)).isoformat()}
            for sha, parents, index in self.graph
        ]
        graph = folder / "commit-metadata.jsonl"
        graph.write_text("".join(json.dumps(line) + "\n" for line in lines))
        history.ingest(self.frame, graph)
        return history

    def score_flaky(self, flaky):
        """Counts of hits, false reports and misses. A flake seen fewer than three times counts for neither side."""
        reported = set(flaky.select("name", "variant").rows())
        score = Counter()
        for test in self.tests:
            for variant in VARIANTS:
                key = (test.name, variant)
                shares = test.fixture is not None
                if (shares or (test.rate and variant in test.variants)) and self.seen[key] < 3:
                    continue
                truth = shares or test.rate_at(self.commits - 1, variant) > 0
                score["hit" if truth and key in reported else "miss" if truth else "false"] += truth or key in reported
        return score

    def score_regressions(self, regressions):
        position = {sha: index for index, sha in enumerate(self.shas)}
        tests = {test.name: test for test in self.tests}
        found = {
            (n, v, position[sha]) for n, v, sha in regressions.select("name", "variant", "first_bad_commit").rows()
        }
        score = Counter(reported=len(found))
        score["false"] = sum(
            commit != tests[name].reverted
            and not any(span.start - 5 <= commit < span.stop for span in tests[name].broken)
            for name, _, commit in found
        )
        for test in self.tests:
            for span in test.broken:
                commits = [commit for commit in self.tested if commit in span]
                hidden = any(other is not span and span.start - 1 in other for other in test.broken)
                for variant in set(VARIANTS) - set(test.always_fails_on) if len(commits) >= 3 and not hidden else ():
                    score["planted"] += 1
                    score["exact"] += (test.name, variant, commits[0]) in found
        return score

    def score_slowdowns(self, slowdowns):
        position = {self.shas[commit]: index for index, commit in enumerate(self.tested)}
        tests = {test.name: test for test in self.tests}
        found = {}
        score = Counter(reported=len(slowdowns))
        for name, variant, sha in slowdowns.select("name", "variant", "first_slow_commit").rows():
            score["false"] += tests[name].slow_from is None or (name, variant) in found
            found[name, variant] = position[sha]
        for test in self.tests:
            for variant in set(VARIANTS) - set(test.always_fails_on) if test.slow_from and test.ms >= 200 else ():
                first = sum(commit < test.slow_from for commit in self.tested)
                score["planted"] += 1
                score["placed"] += abs(found.get((test.name, variant), -9) - first) <= 2
        return score

    def pull_request(self, breaking=None, variants=VARIANTS):
        """A build on top of the newest commit: clean, or with one test broken in a way that `BREAKS` names."""
        last, bugs = self.commits - 1, {}
        sound = [test for test in self.tests if not any(test.is_broken(last, variant) for variant in variants)]
        if breaking:
            test = self.random.choice([test for test in sound if _suits(test, breaking, last)])
            bugs = {test.name: {"reverted": test.bug, "disguised": test.messages[0]}.get(breaking) or self._bug()}
        hit = variants[-1:] if breaking == "one variant" else variants
        return pl.concat(
            self.run("judged", last, variant, branch="topic", bugs=bugs if variant in hit else {})
            for variant in variants
        )

    def played(self, history, folder, breaking, variant):
        """Such a build under `run`, whose runner plays back the attempts of the tests that it is asked for."""
        attempts = self.pull_request(breaking, (variant,)).select(*COLUMNS)
        attempts.with_columns(nth=pl.int_range(pl.len()).over("name")).write_json(folder / "attempts.json")
        command = [sys.executable, "-IS", "-c", PLAYER, str(folder / "attempts.json"), "{reports}", "{name}"]
        facts = {"commit_sha": self.shas[-1], "branch": "topic", "run": "judged"}
        return history.run(
            command, retries=self.retries, gate=True, variant=variant, reports=folder / "out", metadata=facts
        )


def _suits(test, breaking, commit):
    if breaking in ("flaky", "disguised"):
        return test.rate_at(commit, VARIANTS[-1]) >= 0.02
    if breaking in ("fixture", "reverted"):
        return getattr(test, breaking) is not None
    return not test.rate and test.fixture is None and test.reverted is None
