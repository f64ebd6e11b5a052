"""A test keeps its history when its file moves, or its browser is upgraded."""

import polars as pl
import pytest
from stories import at, junit, one_run, story

NAMES = {
    "pytest": ("tests/test_{}.py", "tests.test_{}.TestFetch"),
    "java": ("src/test/java/shop/{}/FetchTest.java", "shop.{}.FetchTest"),
    "go": ("{}/fetch_test.go", "example.com/shop/{}"),
}


def move(repo, path):
    repo.git("mv", "-k", "--", path.format("old"), _made(repo, path.format("new")))
    return repo.commit()


def _made(repo, path):
    (repo.path / path).parent.mkdir(parents=True, exist_ok=True)
    return path


@pytest.mark.parametrize(("path", "classname"), NAMES.values(), ids=NAMES)
def test_a_change_that_moves_a_file_is_judged_by_its_old_record(history, repo, path, classname):
    main = repo.commit({".gitignore": ".ciintel", path.format("old"): "fetch\nsend\n"})
    past = story({"fetch": at(12, t=[2, 5, 9]), "send": "P" * 12}, [main] * 12, classname=classname.format("old"))
    history.ingest(past.with_columns(branch=pl.lit("main")))
    repo.git("checkout", "--quiet", "-b", "topic")
    now = story(
        {"fetch": "t", "send": "n"}, [move(repo, path)], first=20, classname=classname.format("new"), branch="topic"
    )
    report = history.gate(current=now)
    assert report.failures.select("name", "evidence").rows() == [
        ("send", "passed all 12 runs"),
        ("fetch", "flaked in 3 of the last 12 runs with this message"),
    ]
    assert (report.new_tasks, report.removed_tasks) == ([], [])
    golden = [f"{classname.format('old')}::fetch"]
    assert [history.gate(baseline=run, current=now, golden=golden).exit_code for run in (None, "run-3")] == [2, 2]
    report = history.gate(baseline="run-3", current=now)
    assert (report.new_tasks, report.failures["label"].to_list()) == ([], ["new failure", "already broken on the base"])


def test_listings_follow_a_move_on_the_base(history, repo):
    path, classname = NAMES["pytest"]
    before = [repo.commit({".gitignore": ".ciintel", path.format("old"): "fetch\nsend\n"})]
    before += [repo.commit() for _ in range(9)]
    after = [move(repo, path), repo.commit()]
    history.ingest(
        story({"fetch": at(10, T=[2, 5]), "send": "P" * 8 + "nn"}, before, classname=classname.format("old")),
        story({"fetch": "PT", "send": "nn"}, after, first=11, classname=classname.format("new")),
    )
    new = classname.format("new")
    assert history.flaky().select("classname", "flakes", "runs").rows() == [(new, 3, 12)]
    assert history.regressions().select("classname", "name", "first_bad_commit").rows() == [(new, "send", before[8])]
    assert len(history.test("fetch")) == 12
    assert set(history.compare("run-10", "run-11")["change"]) == {"same"}


def test_a_test_in_a_file_that_only_shares_its_name_starts_afresh(history, repo):
    path, classname = NAMES["pytest"]
    first = repo.commit({".gitignore": ".ciintel", path.format("old"): "fetch\n"})
    second = repo.commit({path.format("old"): None, path.format("new"): "something else entirely\n"})
    history.ingest(
        story({"fetch": "TTT"}, [first] * 3, classname=classname.format("old")),
        story({"fetch": "P"}, [second], first=4, classname=classname.format("new")),
    )
    assert history.flaky().filter(classname=classname.format("new")).is_empty()


def test_a_browsers_version_is_no_part_of_a_test(history):
    for number, (version, letter) in enumerate([("119.0.6045.105", "~"), ("120.0.1.7", "P"), ("120.0.2.9", "~")]):
        history.ingest(
            junit("r.xml", {"adds": letter}, f"Chrome Headless {version} (Linux x86_64).Cart"), run=f"r{number}"
        )
    assert history.flaky().select("flakes", "runs").rows() == [(2, 3)]
    report = history.gate(current=junit("r.xml", {"adds": "P"}, "Chrome Headless 121.0.1.1 (Linux x86_64).Cart"))
    assert (report.exit_code, report.new_tasks) == (0, [])
    other = history.gate(current=one_run({"Firefox 121.0 (Linux x86_64).Cart::adds": "P"}))
    assert other.exit_code == 3
