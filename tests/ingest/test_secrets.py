"""No credential reaches a store, or comes out of an older one. Every secret here is made up."""

import random
import zipfile
from pathlib import Path

import duckdb
import polars as pl
from stories import junit, outcomes, story, write

import ciintel_analytics as ci
from ciintel_analytics.model.secrets import masked
from ciintel_analytics.store.database import Database
from ciintel_analytics.store.masking import define_masked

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
""".strip().splitlines()


def test_secrets_are_masked_and_nothing_else(history):
    said = [shape.replace("§", SECRET) for shape in SHAPES] + HARMLESS + [f"bad {TOKEN}", "x" * 5000]
    history.ingest(pl.DataFrame({"name": [f"{n:02}" for n in range(len(said))], "status": "failed", "message": said}))
    stored = history.sql("SELECT message FROM results ORDER BY name")["message"].to_list()
    assert stored == [shape.replace("§", "***") for shape in SHAPES] + HARMLESS + ["bad ***", "x" * 2000]


def test_masking_is_the_same_in_sql_and_when_repeated():
    rng = random.Random(1)
    texts = pl.Series(["\n".join(rng.sample(SHAPES + HARMLESS, 3)).replace("§", SECRET) for _ in range(200)])
    with Database() as database:
        define_masked(database)
        database.put("texts", texts.to_frame("text"))
        assert database.column("SELECT masked(text) FROM texts") == masked(texts).to_list()
    assert masked(masked(texts)).equals(masked(texts))
    assert not masked(texts).str.contains(SECRET).any()


def leaks(folder):
    return [path for path in Path(folder).rglob("*.parquet") if SECRET in pl.read_parquet(path).write_json()]


def test_no_text_of_a_load_keeps_a_secret(history, repo):
    url = f"https://bot:{SECRET}@host/x"
    repo.commit({"a": "1"}, message=f"Point at {url}")
    report = junit("r.xml", {f"test_get[{url}]": "X"}, classname=url, message=url)
    history.ingest(report, variant=url, branch=url, run=url, metadata={"server": url})
    history.export("out")
    assert leaks("out") == []
    assert history.sql("SELECT message FROM commits").item() == "Point at https://bot:***@host/x"


def test_a_masked_test_is_the_same_test_when_its_secret_changes_or_the_order_does(history):
    for number, order in enumerate((1, -1)):
        tests = {f"fetch[{TOKEN}{number}]": "P", "login[password=bad]": "F", "login[password=good]": "P"}
        history.ingest(junit("r.xml", dict(list(tests.items())[::order])), run=f"r{number}")
    assert outcomes(history) == {
        "fetch[***]": "passed",
        "login[password=***]": "failed",
        "login[password=***] #2": "passed",
    }
    assert history.sql("SELECT count(DISTINCT (test_id, status)) FROM results").item() == 3


def test_what_an_older_store_or_export_holds_is_masked_on_its_way_out():
    with zipfile.ZipFile(Path(__file__).parents[1] / "store/released/format-1.zip") as archive:
        archive.extractall()
    leak = f" || ' --password {SECRET}'"
    with duckdb.connect("history.duckdb") as old:
        old.execute(f"UPDATE test_facts SET name = name {leak} WHERE name = 'breaks'")
        for table in ("result_facts", "attempt_facts", "error_facts", "commits"):
            old.execute(f"UPDATE {table} SET message = message {leak}")
    (manifest, *_) = Path("export/manifests").glob("*.json")
    for path in Path("export").rglob("*.parquet"):
        if "message" in (rows := pl.read_parquet(path, hive_partitioning=False)):
            rows.with_columns(pl.col("message") + f" --password {SECRET}").write_parquet(path)
    for other in Path("export/manifests").glob("*.json"):
        other.unlink()
    sizes = {path.relative_to("export").as_posix(): path.stat().st_size for path in Path("export").rglob("*.parquet")}
    write(manifest, {"version": 1, "files": sizes})

    for place in ("history.duckdb", "export"):
        history = ci.open(place)
        said = history.sql("SELECT message FROM results UNION FROM (SELECT message FROM commits)").write_json()
        said += history.report("r.md", since="365d").read_text()
        assert ("--password ***" in said, SECRET in said) == (True, False)
    ci.open("history.duckdb").export("again")
    ci.open("merged.duckdb").ingest("export")
    ci.open("merged.duckdb").export("merged")
    ci.open("history.duckdb").ingest(story("P"))
    ci.open("history.duckdb").export("migrated")
    assert [leaks(folder) for folder in ("again", "merged", "migrated")] == [[]] * 3
    assert leaks("export")
