"""A seeded, synthetic eval whose truth is known."""

import math
import random
from dataclasses import dataclass
from datetime import timedelta

import polars as pl
from stories import START, sha

WORDS = "refund order parcel address card agent policy date tone reply stock limit".split()  # noqa: SIM905


@dataclass
class Eval:
    """`kind` says what a score is: `steady` tasks always pass, `binary` is pass or fail, `judged` is a mixture."""

    seed: int
    kind: str = "judged"
    tasks: int = 20
    trials: int = 3
    shared_noise: float = 0.0
    """How much a whole run's scores vary, as when the judge has moods."""
    feedback: bool = False
    """Each failure has a message of its own, as a model's judgements do."""

    def __post_init__(self):
        self.random = rng = random.Random(self.seed)
        steady = self.kind == "steady"
        self.chances = [1 if steady or rng.random() < 0.3 else rng.betavariate(2.5, 1) for _ in range(self.tasks)]
        self.scores = [rng.uniform(0.75, 0.95) for _ in range(self.tasks)]
        self.noises = [rng.uniform(0.02, 0.2 if steady else 0.08) for _ in range(self.tasks)]
        self.tokens = [rng.lognormvariate(8, 1) for _ in range(self.tasks)]

    def run(self, number, score_drop=0.0, pass_drop=0.0, token_growth=0.0, broken=None):
        rng, rows = self.random, []
        mood = rng.gauss(0, self.shared_noise)
        for task in range(self.tasks):
            for trial in range(self.trials):
                passed = rng.random() < self.chances[task] - pass_drop and task != broken
                score = rng.gauss(self.scores[task] if passed else 0.3, self.noises[task]) + mood - score_drop
                tokens = self.tokens[task] * (1 + token_growth) * math.exp(rng.gauss(0, 0.4))
                said = f"judge: {' '.join(rng.sample(WORDS, 5))}" if self.feedback and not passed else None
                score = float(passed) if self.kind == "binary" else score
                rows.append((f"task-{task}", trial, "passed" if passed else "failed", score, round(tokens), said))
        columns = {"name": str, "trial": int, "status": str, "score": float, "tokens": int, "message": str}
        return pl.DataFrame(rows, columns, orient="row").with_columns(
            run=pl.lit(f"run-{number}"),
            commit_sha=pl.lit(sha(number)),
            started_at=pl.lit(START + timedelta(days=number)),
        )

    def runs(self, numbers, **change):
        return pl.concat(self.run(number, **change) for number in numbers)

    def change(self, **change):
        return self.run(0, **change).drop("run", "commit_sha", "started_at")
