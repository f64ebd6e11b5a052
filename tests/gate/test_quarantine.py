import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path

import pytest
from stories import story, write


def test_add_list_and_remove_keep_the_rest_of_the_file(cli):
    write("ciintel.toml", "# ours\ngolden = ['a']\n\n[gate]\non_new_tasks = 'warn'  # strict\n")
    for reason in ("first", 'says "no"'):
        assert cli("quarantine", "add", "test_x[1]", "--reason", reason, "--expires", "2w").code == 0
    (entry,) = cli("quarantine", "list", "-f", "json").json
    assert (entry["test"], entry["reason"], entry["expires"]) == (
        "test_x[1]",
        'says "no"',
        str(date.today() + timedelta(14)),
    )
    assert "test_x[1]" in cli("quarantine").out
    assert cli("quarantine", "remove", "test_x[1]").code == 0
    assert Path("ciintel.toml").read_text().strip().endswith("'warn'  # strict")


@pytest.mark.parametrize(
    "arguments", [["add", "a"], ["add", "a", "--reason", "r", "--expires", "2001-01-01"], ["remove", "a"]]
)
def test_refusals(cli, arguments):
    assert cli("quarantine", *arguments).code == 3
    assert not Path("ciintel.toml").exists()


def test_suggestions(history):
    history.ingest(
        story({"harmful": "PPF" * 20, "retried": "PP~" * 20, "cured": "PF" * 10 + "P" * 40, "muted": "PFP" * 20})
    )
    for name in ("cured", "muted"):
        history.quarantine.add(name, reason="flaky")
    assert history.quarantine.suggest().select("action", "test").rows() == [("mute", "harmful"), ("release", "cured")]


def test_pytest_takes_the_skip_list_and_skips_nothing_else(history, cli):
    source = "def test_pay(): pass\ndef test_pay_twice(): pass\nclass TestCart:\n    def test_add(self): assert 0\n"
    write("tests/test_shop.py", source)
    pytest_command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    subprocess.run([*pytest_command, "--junitxml=r.xml"], capture_output=True)
    history.ingest("r.xml")
    for name in ("test_add", "test_pay"):
        history.quarantine.add(name, reason="flaky")
    ran = cli("quarantine", "export", "pytest")
    assert "test_pay" in ran.err
    write("skip.txt", ran.out)
    assert (
        "2 passed, 1 deselected"
        in subprocess.run([*pytest_command, "@skip.txt"], capture_output=True, text=True).stdout
    )


def test_the_skip_list_finds_the_files_behind_dotted_names(history, repo):
    repo.commit({"tests/v1.x/check_a.py": ""})
    tests = ["tests.v1.x.check_a.TestA::a", "tests.Api.test_b.TestB::b", "tests.v1.2.test_c::c", "shop.CartTest::d"]
    history.ingest(story(dict.fromkeys(tests, "P")))
    history.quarantine.add("*", reason="flaky")
    assert history.quarantine.export("pytest").replace("--deselect=", "").split() == [
        "tests/Api/test_b.py::TestB::b",
        "tests/v1.2/test_c.py::c",
        "tests/v1.x/check_a.py::TestA::a",
    ]


def test_entries_that_are_added_at_once_all_stay(history):
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda number: history.quarantine.add(f"test_{number}", reason="flaky"), range(16)))
    assert len(history.quarantine.list()) == 16
    assert [path.name for path in Path().iterdir()] == ["ciintel.toml"]


def test_the_go_skip_pattern(history):
    assert history.quarantine.export("go") == "^$\n"
    for name in ("x.test/cart::TestAdd", "TestPay/visa(1)"):
        history.quarantine.add(name, reason="flaky")
    assert history.quarantine.export("go") == "^TestAdd$|^TestPay$/^visa\\(1\\)$\n"
