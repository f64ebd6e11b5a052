"""A history in S3, on a moto server that these tests start."""

import logging
import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from stories import junit, story

import ciintel_analytics as ci
from ciintel_analytics.store.export.bucket import Bucket

pytestmark = pytest.mark.xdist_group("moto")
SECRET = "secret-key-that-must-not-leak"


@pytest.fixture(scope="module")
def endpoint():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def url(endpoint, monkeypatch):
    settings = {"ENDPOINT_URL": endpoint, "REGION": "us-east-1", "ACCESS_KEY_ID": "id", "SECRET_ACCESS_KEY": SECRET}
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    httpx.put(f"{endpoint}/{(name := uuid.uuid4().hex)}").raise_for_status()
    return f"s3://{name}/team/history"


def test_a_bucket_is_written_queried_and_merged(url, history, cli):
    history.ingest(story({"shop.Cart::a": "P~P~P"}))
    assert (cli("export", url).code, "up to date" in cli("export", f"{url}/").out) == (0, True)
    assert ci.open(url).flaky().equals(history.flaky())
    assert cli("ingest", junit("next/r.xml", {"a": "P"}), "--db", url).code == 0
    assert cli("gate", "--current", junit("r.xml", {"a": "P", "b": "F"}), "--db", url).code == 1
    assert ci.open("merged.duckdb").ingest(url).new_runs == 6


def test_the_cache_saves_downloads_and_changes_no_answer(url, monkeypatch, endpoint):
    for number in (1, 2):
        ci.open(url).ingest(story("P", first=number))
    expected = ci.open(url).runs()
    cached = sorted(Path(os.environ["CIINTEL_CACHE"]).glob("exports/*/*"))
    with monkeypatch.context() as patch:
        patch.setattr("obstore.store.S3Store.get", None)
        assert ci.open(url).runs().equals(expected)
    for path in cached:
        path.write_bytes(b"spoilt")
    assert ci.open(url).runs().equals(expected)

    Bucket(url).delete([min(Bucket(url).sizes("results"))])
    assert len(ci.open(url).runs()) == 1
    ci.open(url).compact(drop_broken=True, yes=True)
    ci.open(url).runs()
    assert len([path for path in cached if path.exists()]) == 5
    monkeypatch.setenv("CIINTEL_CACHE", str(junit("a-file", {})))
    assert len(ci.open(url).runs()) == 1


def test_sixteen_writers_beside_compactions_and_a_reader_lose_nothing(url):
    def record(number):
        ci.open(url).ingest(story({"a": "P", f"own_{number}": "T"}, first=number))
        done.add(f"run-{number}")

    def compact():
        merged = 0
        while not merged or not all(writer.done() for writer in writers):
            merged += ci.open(url).compact().segments

    def read():
        while not all(compactor.done() for compactor in compactors):
            expected = set(done)
            counts = dict(
                ci.open(url).sql("SELECT run, count(*) FROM results JOIN runs USING (run_id) GROUP BY run").rows()
            )
            assert (counts.keys() >= expected, set(counts.values())) == (True, {2})

    done = set()
    for number in (17, 18):
        record(number)
    with ThreadPoolExecutor(19) as pool:
        writers = [pool.submit(record, number) for number in range(1, 17)]
        compactors = [pool.submit(compact) for _ in range(2)]
        for job in [pool.submit(read), *writers, *compactors]:
            job.result()
    compacted = ci.open(url).compact()
    assert (compacted.runs, len(ci.open(url).sql("FROM attempts"))) == (18, 54)
    assert len(Bucket(url).sizes()) == compacted.files_after + 1 == 7


@pytest.mark.parametrize(
    ("place", "says"),
    [
        ("s3://no-such-bucket/history", "NoSuchBucket"),
        ("URL", "no finished export"),
        (f"URL?key={SECRET}", "no key or query"),
        ("ftp://127.0.0.1/history", "s3://, gs:// or az://"),
    ],
)
def test_a_wrong_place_is_named(url, cli, place, says):
    ran = cli("flaky", "--db", place.replace("URL", url))
    assert (ran.code, says in ran.err, SECRET in ran.err) == (3, True, False)


def test_a_prefix_that_holds_other_things_is_left_alone(url, history, cli):
    Bucket(url).put("photo.jpg", junit("r.xml", {"a": "P"}))
    history.ingest("r.xml")
    assert ("holds other files" in cli("export", url).err, list(Bucket(url).sizes())) == (True, ["photo.jpg"])
