"""No credential reaches a store, or comes out of an older one. Every secret here is made up."""

import json
import random
import re
import shutil
import zipfile
from pathlib import Path

import duckdb
import polars as pl
import pytest
from conftest import opened_once
from stories import junit, outcomes, story, write

import ciintel_analytics as ci
from ciintel_analytics.analysis.renames import pairs
from ciintel_analytics.model.secrets import masked
from ciintel_analytics.store.database import Database
from ciintel_analytics.store.export.checksums import checksum
from ciintel_analytics.store.masking import define_masked, masked_sql

SECRET = "hunter22x"
TOKEN = "ghp_" + "a1" * 18
SHAPES = r"""
no https://bot:§@host/x
Authorization: Bearer §
map[Authorization:[Basic §] Accept:[*/*]]
GET /x?access_token=§&page=2
{'password': '§', 'user': 'bob'}
password   = '§'
aws_secret_access_key = §
&{User:bob Password:§ Port:3}
main.Config{Password:"§"}
{\"api_key\": \"§\", \"user\": \"bob\"}
'Set-Cookie': 'sid=§', 'Server': 'x'
psql --password § now
['psql', '--password', '§']
curl -s -u bob:§ https://host
<password>§</password>
Server=db;Password=§;User=bob
['mysql', '-u', 'root', '-p§']
redis-cli -h db -a § ping
open app:§@tcp(db:3306)/shop
jdbc:oracle:thin:scott/§@db:1521
password: str = '§'
Config { password: Some("§") }
{"password_confirmation"=>"§"}
{"name": "DB_PASSWORD", "value": "§"}
get(url, auth=('bot', '§'))
Settings(db_password=SecretStr('§'))
Password: (string) (len=9) "§",
GET /next?to=password%3D§
CREATE USER bob WITH PASSWORD '§'
""".strip().splitlines()
HARMLESS = """
assert token == expected
token = get_token(user)
password = None
SyntaxError: Unexpected token: 'function'
invalid password: too short
tests/test_token.py::test_password
max_tokens=100
hf_model_loading_works npm_install_dependencies_test sk-learn-compatibility-test
the --password option is required
http://localhost:8080/a@b
def login(password: str = None):
""".strip().splitlines()
CASES = ["auth[token=expired]", "login[password=too-short]", "parse(token=NUMBER)", "CLI --password prompts for one"]


def test_secrets_are_masked_and_nothing_else(history):
    said = [shape.replace("§", SECRET) for shape in SHAPES] + HARMLESS + [f"bad {TOKEN}", "x" * 5000]
    history.ingest(pl.DataFrame({"name": [f"{n:02}" for n in range(len(said))], "status": "failed", "message": said}))
    stored = history.sql("SELECT message FROM results ORDER BY name")["message"].to_list()
    assert stored == [shape.replace("§", "***") for shape in SHAPES] + HARMLESS + ["bad ***", "x" * 2000]


@pytest.mark.parametrize("column", ["message", "name"])
def test_masking_is_the_same_in_sql_and_when_repeated(column):
    rng = random.Random(1)
    texts = pl.Series(
        column, ["\n".join(rng.sample(SHAPES + HARMLESS + CASES, 3)).replace("§", SECRET) for _ in range(200)]
    )
    with Database() as database:
        define_masked(database)
        database.put("texts", texts.to_frame())
        assert database.column(f"SELECT {masked_sql(column)} FROM texts") == masked(texts).to_list()
    assert masked(masked(texts)).equals(masked(texts))
    assert not masked(texts).str.contains(SECRET).any()


def leaks(folder):
    return [path for path in Path(folder).rglob("*.parquet") if SECRET in pl.read_parquet(path).write_json()]


def test_no_text_of_a_load_keeps_a_secret(history, repo):
    url = f"https://bot:{SECRET}@host/x"
    repo.commit({"a": "1"}, message=f"Point at {url}")
    report = junit("r.xml", {f"test_get[{url}]": "X"}, classname=url, message=url)
    history.ingest(
        report, variant=url, branch=url, run=url, metadata={"server": url, "DB_PASSWORD": SECRET, "max_tokens": "9"}
    )
    write("run.json", {"shard": url})
    history.ingest(report)
    history.export("out")
    assert leaks("out") == []
    assert ("max_tokens", "9") in history.sql("SELECT key, value FROM run_metadata").rows()
    assert history.sql("SELECT message FROM commits").item() == "Point at https://bot:***@host/x"


def test_a_masked_test_is_the_same_test_when_its_secret_changes_or_the_order_does(history):
    for number, order in enumerate((1, -1)):
        tests = {f"fetch[{TOKEN}{number}]": "P", "get[token=wrong123]": "F", "get[token=zebra123]": "P"}
        history.ingest(junit("r.xml", dict(list(tests.items())[::order])), run=f"r{number}")
    assert outcomes(history) == {
        "fetch[***]": "passed",
        "get[token=***]": "failed",
        "get[token=***] #2": "passed",
    }
    assert history.sql("SELECT count(DISTINCT (test_id, status)) FROM results").item() == 3


def test_tests_that_differ_in_a_password_stay_apart_in_any_shard_or_re_run(history):
    history.ingest(
        junit("a.xml", {"login[password=Abc12345]": "F"}), junit("b.xml", {"login[password=Xyz98765]": "P"}), run="r"
    )
    history.ingest("b.xml", run="r", attempt=2)
    assert sorted(outcomes(history).values()) == ["failed", "passed"]
    assert all(re.fullmatch(r"login\[password=\*\*\*\] ~[0-9a-f]{3}", name) for name in outcomes(history))


def test_a_word_that_tells_one_case_from_another_stays_in_its_name(history):
    assert masked(pl.Series("name", ["get[api_key=key-3ax6xnjp29]"])).item() == "get[api_key=***]"
    history.ingest(junit("r.xml", dict.fromkeys(CASES, "F"), message="password=swordfish"))
    assert history.sql("SELECT name, message FROM results ORDER BY ALL").rows() == [
        (name, "password=***") for name in sorted(CASES)
    ]


def test_an_older_test_lends_no_history_to_one_that_only_masks_alike():
    def tests(**names):
        return pl.DataFrame({"test_id": names.keys(), "classname": "c", "name": names.values(), "file": "f"})

    older = tests(a="get[***]", b="put[***]", c="put[***]")
    for newer in (
        tests(x="get[***]", y="put[***]", z="put[***] #2"),
        tests(x="get[***] ~abc", y="put[***] ~123", z="put[***] ~456"),
    ):
        assert pairs(older, newer, []).rows() == [("a", "x")]


def test_what_an_older_store_or_export_holds_is_masked_on_its_way_out():
    with zipfile.ZipFile(Path(__file__).parents[1] / "store/released/format-1.zip") as archive:
        archive.extractall()
    leak = f" || ' --password {SECRET}'"
    with duckdb.connect("history.duckdb") as old:
        old.execute(f"UPDATE test_facts SET name = name {leak} WHERE name = 'breaks'")
        old.execute(f"INSERT INTO metadata_facts SELECT min(run_key), 'NPM_TOKEN', '{SECRET}' FROM run_facts")
        for table in ("result_facts", "attempt_facts", "error_facts", "commits"):
            old.execute(f"UPDATE {table} SET message = message {leak}")
    shutil.copy("history.duckdb", "pruned.duckdb")
    for path in list(Path("export").rglob("*.parquet")):
        if "message" in (rows := pl.read_parquet(path, hive_partitioning=False)):
            rows.with_columns(pl.col("message") + f" --password {SECRET}").write_parquet(path)
        elif "value" in rows:
            rows.with_columns(key=pl.lit("NPM_TOKEN"), value=pl.lit(SECRET)).write_parquet(path)
        path.rename(path.with_stem(checksum(path.read_bytes())))
    for other in Path("export/manifests").glob("*.json"):
        other.unlink()
    sizes = {path.relative_to("export").as_posix(): path.stat().st_size for path in Path("export").rglob("*.parquet")}
    manifest = json.dumps({"version": 1, "files": sizes}).encode()
    write(f"export/manifests/{checksum(manifest)}.json", manifest)

    for place in ("history.duckdb", "export"):
        with opened_once(ci.open(place)) as history:
            said = history.sql("SELECT message FROM results UNION FROM (SELECT message FROM commits)").write_json()
            said += history.sql("FROM run_metadata").write_json()
            said += history.report("r.md", since="365d").read_text()
        assert ("--password ***" in said, SECRET in said) == (True, False)
    ci.open("history.duckdb").export("again")
    ci.open("merged.duckdb").ingest("export")
    ci.open("merged.duckdb").export("merged")
    ci.open("history.duckdb").ingest(story("P"))
    ci.open("history.duckdb").export("migrated")
    assert [leaks(folder) for folder in ("again", "merged", "migrated")] == [[]] * 3
    assert leaks("export")
    assert SECRET.encode() in Path("pruned.duckdb").read_bytes()
    ci.open("pruned.duckdb").prune(run=ci.open("pruned.duckdb").runs()["run_id"][0], yes=True)
    assert [SECRET.encode() in Path(f"{name}.duckdb").read_bytes() for name in ("history", "pruned")] == [False] * 2
