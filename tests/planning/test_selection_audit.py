import subprocess
import sys

import polars as pl
from stories import sha, story, write

TESTS = """import pytest

@pytest.mark.parametrize("n", [1, 2])
def test_a(n):
    assert {}

def test_b():
    assert {}
"""


def run_pytest(*arguments):
    subprocess.run(
        [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", "--junitxml=r.xml", *arguments],
        capture_output=True,
    )
    return "r.xml"


def test_edit_select_run_ingest_and_audit(history, repo, cli):
    ignored = {".gitignore": "*.xml\n*.txt\n"}
    repo.commit(ignored | {"tests/test_shop.py": TESTS.format("n", "1"), "tests/test_more.py": "def test_c(): pass\n"})
    history.ingest(run_pytest())
    repo.git("checkout", "--quiet", "-b", "topic")
    head = repo.commit({"tests/test_shop.py": TESTS.format("n > 0", "1").replace("[1, 2]", "[3, 4]")})
    assert cli("select", "--base-sha", "main", "--record", "--out-pytest", "ids.txt").code == 0
    assert history.gate(current=run_pytest("@ids.txt"), golden=["test_b"]).exit_code == 0
    history.ingest("r.xml")
    columns = ("head_sha", "selected", "test_share", "full_run", "never_ran")
    assert history.selection().select(columns).rows() == [(head, 1, 0.5, False, 0)]


def test_a_matrix_meets_gos_import_paths_and_subtests(history):
    rows = [{"package": "./cart", "run_regex": "^(TestAdd|TestGone)(/.*)?$", "test_count": "10"}]
    history.ingest(write("matrix.json", {"include": rows}), commit=sha(1))
    cart = story(
        {"TestAdd": "F", "TestAdd/empty": "F", "TestAdded": "F"}, classname="x.test/shop/cart", duration_ms=100
    )
    other = story({"TestAdd": "P"}, classname="x.test/shop/old/cart", duration_ms=700)
    repeated = story({"TestAdd/empty": "~"}, classname="x.test/shop/cart", run="selected")
    history.ingest(pl.concat([cart, other]), repeated)
    (row,) = history.selection().to_dicts()
    assert [row[key] for key in ("selected", "test_share", "time_share", "caught", "missed")] == [2, 0.5, 0.2, 2, 1]
    assert [row[f"{key}_tests"] for key in ("missed", "never_ran", "flaked")] == [
        ["TestAdded"],
        ["TestGone"],
        ["TestAdd/empty"],
    ]
