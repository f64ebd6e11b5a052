"""What it takes for an eval's trial to pass, where its file does not say or the user says otherwise."""

from msgspec import Struct

FULL_MARKS = 1.0
"""Where nothing says what score passes, only this does."""
SCORE_WORDS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
"""As Inspect reads them. The letters stand for correct, partial, incorrect and no answer."""
METADATA_KEY = "grading"
"""A run's metadata has its `Grading` under this key, unless that is the default."""


class Grading(Struct, frozen=True):
    scorer: str | None = None
    """The grader whose word counts."""
    pass_score: float | None = None
    """The lowest score that passes."""

    def __str__(self) -> str:
        """As flags. It is empty for the default."""
        scorer = [] if self.scorer is None else [f"--scorer {self.scorer}"]
        return " ".join(scorer + ([] if self.pass_score is None else [f"--pass-score {self.pass_score:.15g}"]))


def in_words(flags: str | None) -> str:
    return flags or "neither --scorer nor --pass-score"


def score_in(word: str) -> float | None:
    return SCORE_WORDS.get(word, SCORE_WORDS.get(word.lower()))
