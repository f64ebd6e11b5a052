"""What a build lacks must be explained, or the gate cannot tell."""

import random

import pytest
from stories import at, crowd, junit, on_variants, one_run, sha, story, write

from ciintel_analytics import CiintelError

STEADY = crowd("P", 30, "tests.test_core::test")
BROWSER = crowd("P", 3, "tests.test_browser::test")


def times(tests, runs):
    return dict.fromkeys(tests, "P" * runs)


def source(tests):
    return "".join(f"def {name.rpartition('::')[2]}():\n    assert {name!r}\n" for name in tests)


@pytest.fixture
def propose(history, repo):
    """Judge some tests on a branch with some edits. On main, both files have always run."""
    files = {".gitignore": ".ciintel", "tests/test_core.py": source(STEADY), "tests/test_browser.py": source(BROWSER)}
    main = [repo.commit(files), repo.commit(), repo.commit()]
    history.ingest(story(times(STEADY | BROWSER, 3), main, branch="main"))
    repo.git("checkout", "--quiet", "-b", "topic")

    def judge(edits, tests, **options):
        return history.gate(current=story(tests, [repo.commit(edits)], first=9, branch="topic"), **options)

    return judge


def test_a_file_of_tests_that_vanishes_is_named(propose):
    report = propose({"app.py": "new"}, STEADY)
    assert (report.exit_code, "all of tests.test_browser" in report.errors[0]) == (3, True)
    assert report.next_steps[0].startswith("Re-run the job that holds them")
    assert propose({}, STEADY, on_removed_tasks="allow")


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (None, 0),
        ("import os\n", 0),
        (source(BROWSER) + "# edited\n", 3),
        ("".join(source(BROWSER).splitlines(True)[2:]), 3),
    ],
    ids=["deleted", "emptied", "edited", "less one test"],
)
def test_only_a_diff_that_takes_a_files_tests_out_explains_them(propose, content, code):
    assert propose({"tests/test_browser.py": content}, STEADY).exit_code == code


def test_an_edit_explains_tests_that_go_from_a_file_that_still_runs(propose):
    fewer = dict(list(STEADY.items())[10:])
    assert propose({"app.py": "new"}, fewer | BROWSER).exit_code == 3
    assert propose({"tests/test_core.py": source(fewer)}, fewer | BROWSER).exit_code == 0


def test_a_moved_file_must_run_under_its_new_name(propose):
    moved = {"tests/test_browser.py": None, "tests/ui/test_pages.py": source(BROWSER)}
    assert propose(moved, STEADY).exit_code == 3
    report = propose({}, STEADY | crowd("P", 3, "tests.ui.test_pages::test"))
    assert (report.exit_code, report.new_tasks, report.removed_tasks) == (0, [], [])


@pytest.mark.parametrize(("stat", "code"), [("0\t6\ttests/test_browser.py", 0), ("2\t6\ttests/test_browser.py", 3)])
def test_a_run_json_carries_the_diff_where_there_is_no_repository(history, stat, code):
    history.ingest(story(times(STEADY | BROWSER, 3)))
    write("pr/run.json", {"commit_sha": sha(99), "branch": "topic", "fork_point": sha(3), "diff_stat": stat})
    junit("pr/r.xml", crowd("P", 30), "tests.test_core")
    assert history.gate(current="pr").exit_code == code


@pytest.mark.parametrize(("gone", "come", "code"), [(1, 0, 0), (2, 0, 3), (2, 1, 0), (30, 30, 0)])
def test_tests_that_vanish_from_a_running_file_count_less_those_that_arrive(history, gone, come, code):
    history.ingest(story(times(STEADY | BROWSER, 3)))
    now = dict(list(STEADY.items())[gone:]) | crowd("P", come, "tests.test_core::check") | BROWSER
    assert history.gate(current=one_run(now)).exit_code == code


def test_what_goes_from_every_variant_counts_once(history):
    cases = [f"tests.test_data::test_parse[{n}]" for n in range(40)]
    history.ingest(on_variants(dict.fromkeys(("linux", "macos"), times([*STEADY, *cases], 3))))
    for gone, code in (([*STEADY][:1] + cases[:8], 0), ([*STEADY][:2], 3), (cases[:10], 3)):
        now = times([name for name in (*STEADY, *cases) if name not in gone], 1)
        assert history.gate(current=on_variants(dict.fromkeys(("linux", "macos"), now), one_run)).exit_code == code


def test_the_bases_own_edit_explains_only_tests_that_its_last_build_lacks_too(history, repo):
    main = [repo.commit({".gitignore": ".ciintel", "tests/test_core.py": source(STEADY) + "#" * n}) for n in range(3)]
    history.ingest(story(times(STEADY, 3), main, branch="main"))
    repo.git("checkout", "--quiet", "-b", "topic")
    now = story(dict(list(STEADY.items())[10:]), [repo.commit({"app.py": "new"})], first=9, branch="topic")
    report = history.gate(current=now)
    assert (report.exit_code, report.history[0]["ordered_by"]) == (3, "ancestry")


@pytest.mark.parametrize(("cases", "gone", "code"), [(40, 9, 0), (40, 10, 3), (400, 19, 0), (400, 20, 3)])
def test_a_few_parameters_may_go(history, cases, gone, code):
    names = [f"tests.test_core::test_parse[{n}]" for n in range(cases)]
    history.ingest(story(times(names, 3)))
    assert history.gate(current=one_run(times(names[gone:], 1))).exit_code == code


@pytest.mark.parametrize(
    ("browser", "code"),
    [
        ("P" * 29 + "-", 3),
        ("P" * 28 + "--", 0),
        (at(30, **{"-": range(5, 15)}), 3),
        (at(30, **{"-": [5, 6, 7, 15, 16, 17, 18]}), 0),
        (at(30, **{"-": [5, 9, 13, 17, 21, 25]}), 3),
    ],
    ids=["lost once", "dropped", "one gap", "comes and goes", "nearly always there"],
)
@pytest.mark.parametrize("as_variant", [False, True], ids=["file", "variant"])
def test_the_history_says_what_to_expect(history, browser, code, as_variant):
    steady, some = crowd("P" * len(browser), 100), dict.fromkeys(BROWSER, browser)
    history.ingest(on_variants({"linux": steady, "windows": some} if as_variant else {"linux": steady | some}))
    report = history.gate(current=one_run(crowd("P", 100), variant="linux"))
    assert report.exit_code == code
    if browser[-1] == "P":
        assert ("windows" if as_variant else "test_browser") in " ".join(report.errors or report.warnings)


@pytest.mark.parametrize(("core_runs", "code"), [(19, 0), (20, 3)])
def test_where_every_run_is_partial_only_a_long_unbroken_record_is_expected(history, core_runs, code):
    rng = random.Random(1)
    past = {f"tests.test_{n}::test": "".join(rng.choices("P--", k=30)) for n in range(30)}
    history.ingest(story(past | dict.fromkeys(BROWSER, "-" * (30 - core_runs) + "P" * core_runs)))
    assert history.gate(current=one_run(times(list(past)[:5], 1))).exit_code == code


def test_a_missing_variant_is_named_unless_it_is_not_asked_for(history, cli):
    history.ingest(on_variants(dict.fromkeys(("linux", "windows", "macos"), times(STEADY, 3))))
    linux = one_run(STEADY, variant="linux")
    report = history.gate(current=linux, on_removed_tasks="allow")
    assert (report.exit_code, report.errors[0].endswith("macos, windows.")) == (3, True)
    assert history.gate(current=linux, variant="linux")
    write("ciintel.toml", "[gate]\nvariants = ['linux', 'macos']")
    assert history.gate(current=linux).errors[0].endswith("ciintel.toml lists: macos.")
    assert history.gate(current=on_variants(dict.fromkeys(("linux", "macos"), STEADY), one_run))


def test_variant_chooses_among_reports_that_name_theirs(history):
    history.ingest(on_variants(dict.fromkeys(("linux", "windows"), times(STEADY, 3))))
    both = on_variants({"linux": STEADY, "windows": dict.fromkeys(STEADY, "n")}, one_run)
    assert [history.gate(current=both, variant=name).exit_code for name in ("linux", "windows")] == [0, 1]
    shard("linux", STEADY, variant="linux")
    with pytest.raises(CiintelError, match="these reports are of linux"):
        history.gate(current="pr", variant="windows")
    assert history.gate(current=one_run(STEADY), variant="windows")


def test_a_change_may_add_a_variant_but_nothing_excuses_a_failure_on_it(history):
    history.ingest(story({"a": at(12, t=[2, 5, 9]), "b": "P" * 12}, variant="linux"))
    builds = [{"linux": {"a": "t", "b": "P"}, "macos": {"a": letter, "b": "P"}} for letter in "Pt"]
    green, red = (history.gate(current=on_variants(build, one_run)) for build in builds)
    assert (green.exit_code, red.exit_code) == (0, 1)
    assert "The variant macos has no history, so any failure on it blocks." in green.warnings


def test_another_suite_of_the_same_builds_is_named(history):
    history.ingest(story("P" * 10, suite="unit"), story("P" * 10, suite="e2e"))
    now = one_run("P", suite="unit")
    assert history.gate(current=now).warnings == ["The base's builds also run e2e, which this gate was not given."]
    assert history.gate(current=now, suite="unit").warnings == []


def test_a_file_that_no_longer_loads_is_a_failure_and_no_doubt(history):
    history.ingest(story(times(STEADY | BROWSER, 3)))
    said = "collection failure\n    import shop\nE   ModuleNotFoundError: No module named 'shop'"
    report = history.gate(current=one_run({"tests.test_browser": "E"}, message=said))
    assert (report.exit_code, report.failures["headline"][0]) == (1, "ModuleNotFoundError: No module named 'shop'")


def shard(folder, tests=None, **facts):
    write(f"pr/{folder}/run.json", {"run": "7", "branch": "topic", "commit_sha": sha(99), **facts})
    if tests:
        junit(f"pr/{folder}/r.xml", crowd("P", len(tests)), next(iter(tests)).partition("::")[0])


@pytest.mark.parametrize("named", [False, True])
def test_only_its_own_rerun_makes_up_for_a_shard_with_no_report(history, named):
    history.ingest(story(times(STEADY | BROWSER, 3)))
    core, browser = ({"shard": name} if named else {} for name in ("core", "browser"))
    shard("core", STEADY, **core), shard("browser", **browser), shard("core-again", STEADY, attempt=2, **core)
    report = history.gate(current="pr", on_removed_tasks="allow", variant="")
    assert (report.exit_code, "browser" in report.errors[0]) == (3, True)
    shard("browser-again", BROWSER, attempt=3, **browser)
    assert history.gate(current="pr")


@pytest.mark.parametrize(
    ("broken", "sound", "streak", "code"),
    [(4, 6, 5, 0), (5, 20, 5, 3), (5, 21, 5, 0), (5, 20, 24, 3), (5, 20, 25, 0), (2, 2, 5, 3), (1, 1, 5, 0)],
)
def test_a_largely_broken_base_can_show_nothing(history, broken, sound, streak, code):
    past = crowd("P" * 20 + "n" * streak, broken, "broken") | crowd("P" * (20 + streak), sound)
    history.ingest(story(past))
    assert history.gate(current=one_run({name: letters[-1] for name, letters in past.items()})).exit_code == code


def test_a_run_error_is_known_only_to_its_own_variant(history):
    def build(folder, failing, **facts):
        for variant in ("linux", "windows"):
            error = "<error message='ImportError: no module named shop'/>" * (variant in failing)
            write(f"{folder}/{variant}/r.xml", f"<testsuite name='all'>{error}<testcase name='a'/></testsuite>")
            write(f"{folder}/{variant}/run.json", {"run": folder, "variant": variant, **facts})
        return folder

    history.ingest(build("base", ["linux"], branch="main"))
    for baseline in (None, "base"):
        codes = [
            history.gate(baseline=baseline, current=build(f"pr-{variant}", [variant], branch="topic")).exit_code
            for variant in ("linux", "windows")
        ]
        assert codes == [0, 1]
