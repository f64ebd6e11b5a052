"""Short synthetic histories and reports, written as their stories."""

import hashlib
import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.sax.saxutils import quoteattr

import polars as pl

START = datetime(2026, 3, 2, tzinfo=UTC)
NAME = re.compile(r"(?:(?P<classname>[\w. ()]+)::)?(?P<name>.*)", re.DOTALL)
ATTEMPTS = {
    "P": ["passed"],
    "F": ["failed"],
    "E": ["error"],
    "S": ["skipped"],
    "~": ["failed", "passed"],
    "X": ["failed"] * 3,
    "-": [],
    **dict.fromkeys("tkna", ("failed",)),
    "T": ["failed", "passed"],
}
MESSAGES = {
    "t": "TimeoutError: no reply after {} ms",
    "T": "TimeoutError: no reply after {} ms",
    "k": "TimeoutError: the lock is still held",
    "n": "NameError: name 'total' is not defined",
    "a": "AssertionError: the basket holds {} items",
}


def sha(number):
    """A made-up commit for a number. A real one stands for itself."""
    return number if isinstance(number, str) else hashlib.sha1(str(number).encode()).hexdigest()


def story(tests, commits=None, first=1, **columns):
    """A table with a run for each letter: P passed, F failed, ~ passed on a retry, X failed thrice, - absent.

    The letters of `MESSAGES` fail with that message, and T then passes on a retry. `tests` is one story, or several by
    name, which may be `classname::name`. Run n is on commit `sha(n)`, counted from `first`.
    """
    tests = {"test_a": tests} if isinstance(tests, str) else tests
    rows = [
        {
            "run": f"run-{first + index}",
            "commit_sha": sha(commits[index] if commits else first + index),
            "started_at": START + timedelta(days=first + index),
            **NAME.fullmatch(name).groupdict(""),
            "status": status,
            "message": MESSAGES[letter].format(index) if letter in MESSAGES and status == "failed" else None,
        }
        for name, letters in tests.items()
        for index, letter in enumerate(letters)
        for status in ATTEMPTS[letter]
    ]
    table = pl.DataFrame(rows, schema_overrides={"message": pl.String})
    return table.with_columns(**{key: pl.lit(value) for key, value in columns.items()})


def one_run(tests, **columns):
    return story(tests, **columns).drop("run", "commit_sha", "started_at")


def at(length, **places):
    """Passes, but for each keyword's letter at its places: at(5, t=[1, 3]) is PtPtP."""
    letters = {place: letter for letter, some in places.items() for place in some}
    return "".join(letters.get(place, "P") for place in range(length))


def on_variants(variants, make=story, **columns):
    """One table from each variant's tests."""
    return pl.concat(make(tests, variant=variant, **columns) for variant, tests in variants.items())


def blocking(report):
    return set(report.failures.filter("blocks")["name"])


def evidence(report):
    return dict(report.failures.select("name", "evidence").rows())


def crowd(letters, size, prefix="test"):
    return {f"{prefix}_{index}": letters for index in range(size)}


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def lines(path, objects):
    return write(path, "".join(json.dumps(item) + "\n" for item in objects))


def graph(count, path="commit-metadata.jsonl"):
    """Commits 1 to `count` in a line, as bktec describes them."""
    return lines(
        path,
        (
            {"schema_version": 1, "commit_sha": sha(n), "parent_shas": [sha(n - 1)] if n > 1 else []}
            | {"author_name": "team", "message": f"change {n}\n\nbody", "diff_stat": f"1\t0\tfile{n}.py"}
            for n in range(1, count + 1)
        ),
    )


def junit(path, *content, **options):
    return write(path, junit_text(*content, **options))


def junit_text(tests, classname="shop.Cart", message="boom", **suite):
    """JUnit XML with a testcase for each test's one letter. Earlier attempts are written as Surefire does."""
    said = f"message={quoteattr(message)}"
    children = {"F": f"<failure {said}/>", "E": "<error/>", "S": "<skipped/>", "P": "", "~": f"<flakyFailure {said}/>"}
    children["X"] = f"<rerunFailure {said}/>" * 2 + children["F"]
    cases = [
        f"<testcase classname={quoteattr(classname)} name={quoteattr(name)} time='0.5'>{children[letter]}</testcase>"
        for name, letter in tests.items()
        if letter != "-"
    ]
    attributes = "".join(f" {key}={quoteattr(value)}" for key, value in suite.items())
    return f"<testsuite name='all'{attributes}>{''.join(cases)}</testsuite>"


def waza(path, tasks, golden=(), model="model-a", **top):
    """A results.json with a trial for each letter."""

    def trial(number, letter):
        grader = {"score": float(letter == "P"), "passed": letter == "P", "feedback": "off topic"}
        usage = {"usage": {"input_tokens": 10, "output_tokens": 5}}
        common = {"run_number": number, "attempts": 1, "status": ATTEMPTS[letter][0], "duration_ms": 100}
        return common | {"validations": {"judge": grader}, "session_digest": usage, "transcript": ["private words"]}

    described = [
        {"test_id": name, "display_name": name.title(), "golden": name in golden}
        | {"status": "failed" if "F" in letters else ATTEMPTS[letters[0]][0]}
        | {"runs": [trial(number, letter) for number, letter in enumerate(letters, 1)]}
        for name, letters in tasks.items()
    ]
    head = {"eval_id": "e", "eval_name": "agent", "config": {"model_id": model}, "summary": {"success_rate": 1}}
    return write(path, head | {"tasks": described} | top)


def errors(history):
    return dict(history.sql("SELECT scope, message FROM run_errors").rows())


def outcomes(history):
    """Each stored result's status by name, with `flaky` for a flaky pass."""
    kind = "CASE WHEN flaky AND status = 'passed' THEN 'flaky' ELSE status END"
    return dict(history.sql(f"SELECT name, {kind} FROM results").rows())


def trials(tasks, number=None, of=10, **columns):
    """A run in which each task passes so many of its trials. With a number, it is that run of a history."""
    rows = [(name, n, "passed" if n < passes else "failed") for name, passes in tasks.items() for n in range(of)]
    if number is not None:
        columns |= {"run": f"run-{number}", "commit_sha": sha(number), "started_at": START + timedelta(days=number)}
    table = pl.DataFrame(rows, ["name", "trial", "status"], orient="row")
    return table.with_columns(**{key: v if isinstance(v, pl.Expr) else pl.lit(v) for key, v in columns.items()})


def graded(path, scores, day=1):
    """A results.json in which ten tasks pass with these graders' scores, give or take a hundredth."""
    tasks = [
        {"test_id": f"t{n}", "status": "passed"}
        | {
            "runs": [
                {"status": "passed", "validations": {g: {"score": s + (n + day) % 2 / 100} for g, s in scores.items()}}
            ]
        }
        for n in range(10)
    ]
    return write(path, {"eval_name": "agent", "timestamp": (START + timedelta(days=day)).isoformat(), "tasks": tasks})
